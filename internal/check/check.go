// Package check reports every problem of a configuration, and what its pools
// would cost. It only ever reads from Hetzner.
package check

import (
	"context"
	"net/http"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// Codes of the findings that only a check makes.
const (
	TokenMissing model.Code = "token-missing"
	APIFailed    model.Code = "api-failed"
)

// Options says what to check, and how.
type Options struct {
	Source  config.Source
	Offline bool
	// Transport carries the requests. Nil is the network.
	Transport http.RoundTripper
}

// Run makes the check. A failure of the API is a finding like any other.
func Run(ctx context.Context, opts Options) Report {
	if opts.Offline {
		opts.Source = withoutToken(opts.Source)
	}
	cfg := config.Load(opts.Source)
	report := Report{Pools: []Pool{}, Findings: append(model.Findings{}, cfg.Findings...)}

	offerings := make([][]Offering, len(cfg.Pools))
	for i, pool := range cfg.Pools {
		for _, o := range pool.Offerings {
			offerings[i] = append(offerings[i], Offering{ServerType: o.ServerType, Location: o.Location, Image: pool.Images[model.ArchOf(o.ServerType)]})
		}
	}

	switch {
	case opts.Offline:
	// A token that is set but unusable has its own finding.
	case strings.TrimSpace(opts.Source.Getenv(config.EnvToken)+opts.Source.Getenv(config.EnvTokenFile)) == "":
		report.add(model.Error, TokenMissing, "",
			"no API token: set "+config.EnvToken+" or "+config.EnvTokenFile+", or pass --offline to check without Hetzner")
	// A bad HCLOUD_ENDPOINT must not send the token to the default one.
	case config.Fatal(cfg) == nil:
		report.lookUp(ctx, cfg, opts.Transport, offerings)
	}

	for i, pool := range cfg.Pools {
		if described := describe(pool, offerings[i]); report.hasError(pool.Name) {
			report.faulty = append(report.faulty, described)
		} else {
			report.Pools = append(report.Pools, described)
		}
	}
	return report
}

// withoutToken lets an offline check run where the token's file is not mounted.
func withoutToken(src config.Source) config.Source {
	getenv := src.Getenv
	src.Getenv = func(name string) string {
		if name == config.EnvToken || name == config.EnvTokenFile {
			return ""
		}
		return getenv(name)
	}
	return src
}

func (r *Report) add(severity model.Severity, code model.Code, pool, message string) {
	r.Findings = append(r.Findings, model.Finding{Severity: severity, Code: code, Pool: pool, Message: message})
}
