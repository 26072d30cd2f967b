package hetzner

import (
	"errors"
	"os"
	"slices"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
)

// ClusterConfig is a checked configuration, together with where it came from,
// so that the provider can read it again when a file changes.
type ClusterConfig struct {
	source config.Source
	loaded *model.Config
}

// LoadClusterConfig reads the values of --nodes, the HCLOUD_* variables and the
// files that they name. A nil getenv reads the process's environment.
//
// It fails only for problems that stop every pool, and names them all. A
// problem of one pool stops that pool, and shows in the log and the status.
func LoadClusterConfig(nodes []string, getenv func(string) string) (*ClusterConfig, error) {
	if getenv == nil {
		getenv = os.Getenv
	}
	source := config.Source{Nodes: slices.Clone(nodes), Getenv: getenv}
	loaded := config.Load(source)
	err := config.Fatal(loaded)
	if loaded.Token == "" {
		err = errors.Join(err, config.ErrNoToken)
	}
	if err != nil {
		return nil, err
	}
	return &ClusterConfig{source: source, loaded: loaded}, nil
}
