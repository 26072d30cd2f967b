package config

import (
	"errors"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// SecretWord applies the rules for a template's file to a secret that was read elsewhere.
func SecretWord(data []byte) (model.Secret, error) {
	text := secretText(data)
	if !plainWord.MatchString(text) {
		return "", errors.New("must hold one word of letters, digits and . _ / + = : , @ -; encode any other secret in base64")
	}
	return model.Secret(text), nil
}
