// Package config turns flags, variables and the cluster config file into one
// checked model.Config. It never uses the network.
package config

import (
	"crypto/sha256"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/clusterfile"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/document"
)

// Source is everything that a configuration is read from.
type Source struct {
	// Nodes holds the values of --nodes.
	Nodes []string
	// Getenv looks a variable up. An empty value counts as unset.
	Getenv func(string) string
	// Parsed is a cluster config that wins over those in the variables.
	Parsed *document.Value
	// SecretsElsewhere leaves the files of a template unread, for a check away from the cluster.
	SecretsElsewhere bool
}

// Load reads and checks a configuration. It never returns nil: every problem is
// in the Findings. There are no pools when the cluster config is unreadable.
func Load(src Source) *model.Config {
	l := &loader{
		src: src, cfg: &model.Config{}, reported: map[model.Finding]bool{},
		linted: map[[sha256.Size]byte][]cloudinit.Finding{}, zones: map[clusterfile.Zone]*time.Location{},
	}
	l.readVariables()
	l.checkVariableNames()
	l.readToken()
	flags := l.readNodes()
	source, ok := l.readSource()
	if ok {
		source, ok = l.applyOverlay(source)
	}
	if ok {
		l.buildPools(source, flags)
		l.checkImageVariable(source)
		l.checkPlacementGroups()
	}
	return l.cfg
}

// LoadAccess reads only the token and the variables that need no cluster config.
func LoadAccess(getenv func(string) string) (*model.Config, error) {
	l := &loader{src: Source{Getenv: getenv}, cfg: &model.Config{}, reported: map[model.Finding]bool{}}
	l.readVariables()
	if l.readToken(); l.cfg.Token == "" {
		return nil, errors.Join(Fatal(l.cfg), ErrNoToken)
	}
	return l.cfg, Fatal(l.cfg)
}

// ErrNoToken says how to give one.
var ErrNoToken = errors.New("no API token: set HCLOUD_TOKEN, or HCLOUD_TOKEN_FILE to a file that holds one")

// Fatal returns the errors that concern every pool, or nil. A malformed --nodes
// value counts only if no usable pool is left beside it.
func Fatal(c *model.Config) error {
	anyUsable := slices.ContainsFunc(c.Pools, func(p model.Pool) bool {
		return !slices.ContainsFunc(c.Findings, func(f model.Finding) bool {
			return f.Severity == model.Error && f.Pool == p.Name && !f.AboutUserData()
		})
	})
	var errs []error
	for _, f := range c.Findings {
		if f.Severity == model.Error && f.Pool == "" && (f.Code != model.NodesInvalid || !anyUsable) {
			errs = append(errs, errors.New(f.Message))
		}
	}
	return errors.Join(errs...)
}

// loader holds the state of one Load.
type loader struct {
	src          Source
	cfg          *model.Config
	readyTimeout time.Duration
	linter       cloudinit.Linter
	linted       map[[sha256.Size]byte][]cloudinit.Finding
	zones        map[clusterfile.Zone]*time.Location
	// reported holds the kinds of finding so far, as findings without a message.
	reported map[model.Finding]bool
	// filled counts the bytes that placeholders have come to.
	filled int
	// imageVariableUsed is set once a pool falls back to HCLOUD_IMAGE.
	imageVariableUsed bool
	// malformed holds the last field of each --nodes value that was refused.
	malformed []string
}

func (l *loader) raw(name string) string {
	if l.src.Getenv == nil {
		return ""
	}
	return l.src.Getenv(name)
}

// env trims, since a value from a Secret often ends in a line break.
func (l *loader) env(name string) string { return strings.TrimSpace(l.raw(name)) }
