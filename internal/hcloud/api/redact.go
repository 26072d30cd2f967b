package api

import (
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// minQuote is the shortest run that counts as a quotation of a secret. Shorter
// runs match ordinary words by chance.
const minQuote = 12

// Redact hides every part of secret that err's text quotes, and keeps its cause.
func Redact(err error, secret model.Secret) error {
	return redacted{text: scrub(err.Error(), secret), cause: err}
}

type redacted struct { //nolint:errname // Never matched by callers.
	text  string
	cause error
}

func (r redacted) Error() string { return r.text }
func (r redacted) Unwrap() error { return r.cause }

func scrub(text string, secret model.Secret) string {
	var out strings.Builder
	hiddenTo := -1
	for i := range len(text) {
		if i+minQuote <= len(text) && strings.Contains(string(secret), text[i:i+minQuote]) {
			if i > hiddenTo {
				out.WriteString(secret.String())
			}
			hiddenTo = i + minQuote
		}
		if i >= hiddenTo {
			out.WriteByte(text[i])
		}
	}
	return out.String()
}
