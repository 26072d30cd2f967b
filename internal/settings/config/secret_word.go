package config

import (
	"errors"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/document"
)

// SecretWord applies the rules for a template's file to a secret that was read elsewhere.
func SecretWord(data []byte) (model.Secret, error) {
	text := strings.TrimSpace(string(document.ToUTF8(data)))
	if !plainWord.MatchString(text) {
		return "", errors.New("must hold one word of letters, digits and . _ / + = : , @ -; encode any other secret in base64")
	}
	return model.Secret(text), nil
}
