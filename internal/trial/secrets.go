package trial

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
)

// secretsFolder is where the chart mounts its userDataSecret.
const secretsFolder = "/secrets/"

// Values is what Helm values leave to the cluster.
type Values struct {
	// Namespace is that of the release.
	Namespace string
	// UserDataSecret holds the files that the user data names.
	UserDataSecret string
}

// fillSecrets reads from the cluster what the provider's pod would find in its files.
func (t *Trial) fillSecrets(ctx context.Context) error {
	if t.Values == nil || t.simulated || !slices.ContainsFunc(t.pool.Template, func(p model.Piece) bool { return p.File != "" }) {
		return nil
	}
	if t.Values.UserDataSecret == "" {
		return fmt.Errorf("the user data of pool %s names a file, and the values name no userDataSecret", t.pool.Name)
	}
	name := t.Values.Namespace + "/" + t.Values.UserDataSecret
	var secret corev1.Secret
	if err := t.Cluster.Get().Namespace(t.Values.Namespace).Resource("secrets").Name(t.Values.UserDataSecret).Do(ctx).Into(&secret); err != nil {
		return fmt.Errorf("read the userDataSecret %s (--namespace names another namespace): %w", name, err)
	}
	t.pool.Template = slices.Clone(t.pool.Template)
	for i, piece := range t.pool.Template {
		if piece.File == "" {
			continue
		}
		key, mounted := strings.CutPrefix(piece.File, secretsFolder)
		data, found := secret.Data[key]
		if !mounted || !found {
			return fmt.Errorf("the user data names the file %q, and the Secret %s, which is mounted at %s, has no such key", piece.File, name, secretsFolder)
		}
		word, err := config.SecretWord(data)
		if err != nil {
			return fmt.Errorf("the key %q of the Secret %s %w", key, name, err)
		}
		t.pool.Template[i].Text = word
	}
	return nil
}

// redact hides the token, and whatever an error quotes of the user data.
func (t *Trial) redact(err error) error {
	return api.Redact(api.Redact(err, t.Config.Token), t.pool.UserDataFor(t.offering))
}
