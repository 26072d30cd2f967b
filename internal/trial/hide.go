package trial

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
)

// minValue is the length below which a value of the user data would match ordinary output by chance.
const minValue = 4

var (
	// credential finds what the server may have decoded or fetched: the join tokens of
	// Kubernetes and k3s, and the value of anything that is called a token or a password.
	credential = regexp.MustCompile(`\b[a-z0-9]{6}\.[a-z0-9]{16}\b|\bK10[0-9a-f]{64}\S*|(?i:((?:token|password|secret)["']?[=:] ?|--token )\S+)`)
	// valuePatterns find the value of a variable or a key, that of a flag, and a word with a letter and a digit.
	valuePatterns = []*regexp.Regexp{
		regexp.MustCompile(`[=:] *(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"'/][^\s"';]*))`),
		regexp.MustCompile(`\s--?\w[\w-]* +(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"'/-][^\s"';]*))`),
		regexp.MustCompile(`(\w*(?:[a-zA-Z]\d|\d[a-zA-Z])\w*)`),
	}
	// unresolved finds the host of which curl, wget or a Go program says that it has no address.
	unresolved = regexp.MustCompile(`(?:resolve host:? (?:address \W)?|lookup )([\w-]+(?:\.[\w-]+)+)`)
)

// hideSecrets spares only a host that could not be resolved, since that is the diagnosis. The host
// must be that of a URL in the user data, as curl takes a misplaced token for a host too.
func (t *Trial) hideSecrets(output string) string {
	userData := string(t.pool.UserDataFor(t.offering))
	secrets := valuesOf(userData)
	for _, piece := range t.pool.Template {
		if piece.File != "" {
			secrets = append(secrets, string(piece.Text))
		}
	}
	var shown strings.Builder
	from := 0
	for _, match := range unresolved.FindAllStringSubmatchIndex(output, -1) {
		if host := output[match[2]:match[3]]; strings.Contains(userData, "://"+host) && !slices.Contains(secrets, host) {
			shown.WriteString(t.hide(output[from:match[2]], secrets) + host)
			from = match[3]
		}
	}
	return shown.String() + t.hide(output[from:], secrets)
}

// hide hides all that a text quotes of the user data, and the secrets that are too short to count as a quotation.
func (t *Trial) hide(output string, secrets []string) string {
	output = t.redact(errors.New(output)).Error()
	output = credential.ReplaceAllString(output, "${1}[hidden]")
	var pairs []string
	// The longest come first, since one secret may begin with another.
	for _, secret := range slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		pairs = append(pairs, secret, "[hidden]")
	}
	return strings.NewReplacer(pairs...).Replace(output)
}

// valuesOf returns the parts of the user data that may be secrets.
func valuesOf(userData string) (values []string) {
	for _, pattern := range valuePatterns {
		for _, match := range pattern.FindAllStringSubmatch(userData, -1) {
			if value := cmp.Or(match[1:]...); len(value) >= minValue {
				values = append(values, value)
			}
		}
	}
	return values
}
