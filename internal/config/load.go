package config

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/cloudinit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config/spelling"
)

// Load reads and checks a configuration. It never returns nil: every problem is
// in the Findings. There are no pools when the cluster config is unreadable.
func Load(src Source) *Config {
	l := &loader{src: src, cfg: &Config{}, linted: map[Secret][]cloudinit.Finding{}, reported: map[Finding]bool{}}
	l.readVariables()
	l.readToken()
	flags := l.readNodes()
	if source, ok := l.readSource(); ok {
		l.buildPools(source, flags)
		l.checkImageVariable(source)
		l.checkPlacementGroups()
	}
	return l.cfg
}

// Fatal returns the errors that concern every pool, or nil. A malformed --nodes
// value counts only if no usable pool is left beside it.
func (c *Config) Fatal() error {
	anyUsable := slices.ContainsFunc(c.Pools, func(p Pool) bool {
		return !slices.ContainsFunc(c.Findings, func(f Finding) bool {
			return f.Severity == Error && f.Pool == p.Name && !f.AboutUserData()
		})
	})
	var errs []error
	for _, f := range c.Findings {
		if f.Severity == Error && f.Pool == "" && (f.Code != NodesInvalid || !anyUsable) {
			errs = append(errs, errors.New(f.Message))
		}
	}
	return errors.Join(errs...)
}

// Suggest returns the candidate that a mistyped word most likely means, or "".
func Suggest(word string, candidates []string) string { return spelling.Nearest(word, candidates) }

// loader holds the state of one Load.
type loader struct {
	src          Source
	cfg          *Config
	readyTimeout time.Duration
	linted       map[Secret][]cloudinit.Finding
	// reported holds the kinds of finding so far, as findings without a message.
	reported map[Finding]bool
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
