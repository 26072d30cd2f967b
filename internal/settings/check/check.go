// Package check reports every problem of a configuration, and what its pools
// would cost. It only ever reads from Hetzner.
package check

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/document"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/spelling"
)

// Codes of the findings that only a check makes.
const (
	Exposed         model.Code = "exposed"
	NoCloudProvider model.Code = "cloud-provider-missing"
	Unfilled        model.Code = "value-unfilled"
	OldPrice        model.Code = "old-price"
	ReplacesServers model.Code = "replaces-servers"
	PoolRemoved     model.Code = "pool-removed"
	TokenMissing    model.Code = "token-missing"
	APIFailed       model.Code = "api-failed"
)

// Options says what to check, and how.
type Options struct {
	Source config.Source
	// File is a cluster config or Helm values, in place of the variables that name one.
	File            string
	Offline, Strict bool
	// Cluster is the name or the UID whose servers the preview takes, in place of the configured name.
	Cluster string
	// Transport carries the requests. Nil is the network.
	Transport http.RoundTripper
}

// Run makes the check. A failure of the API is a finding like any other.
func Run(ctx context.Context, opts Options) Report {
	cfg, values := Load(opts)
	report := Report{Pools: []Pool{}, Findings: append(model.Findings{}, cfg.Findings...), MaxMonthlyCost: capOf(cfg.MaxMonthlyCost), strict: opts.Strict}
	// These are not part of Load, because a trial needs no image.
	report.addNew(unfilledValues(values))
	if len(cfg.Pools) == 0 && !report.Failed() {
		report.add(model.Warning, model.ConfigInvalid, "", "there is no pool: describe one in nodeConfigs, or pass --nodes")
	}

	offerings := make([][]Offering, len(cfg.Pools))
	for i, pool := range cfg.Pools {
		for j, o := range pool.Offerings {
			offerings[i] = append(offerings[i], Offering{ServerType: o.ServerType, Location: o.Location, Image: pool.Images[model.ArchOf(o.ServerType)], tier: pool.Tiers[j]})
		}
		if report.advise(cfg, pool); opts.Offline {
			report.guessAtNames(pool)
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
		report.lookUp(ctx, cfg, opts, offerings)
	}

	for i, pool := range cfg.Pools {
		described := describe(pool, offerings[i], stateOf(cfg, pool.Name, offerings[i]))
		if report.hasError(pool.Name) && described.State != Partial {
			report.faulty = append(report.faulty, described)
		} else {
			report.Pools = append(report.Pools, described)
		}
	}
	report.addUp(cfg)
	return report
}

// Load reads the settings as the provider would. values is null unless they are Helm values.
func Load(opts Options) (cfg *model.Config, values document.Value) {
	src := opts.Source
	if opts.Offline { // So that a check can run where the token's file is not mounted.
		src.Getenv = config.Flags{config.EnvToken: "", config.EnvTokenFile: ""}.Over(src.Getenv)
	}
	if opts.File != "" {
		src.Getenv = config.Flags{config.EnvConfig: "", config.EnvConfigFile: opts.File}.Over(src.Getenv)
	}
	cfg = config.Load(src)
	// The file is not read again, since it may be a pipe.
	text, refusal := unwrapValues([]byte(cfg.Text))
	if refusal != "" {
		return &model.Config{Findings: model.Findings{{Severity: model.Error, Code: model.ConfigInvalid, Message: refusal}}}, values
	}
	if doc, err := document.Parse(text); err == nil && isHelmValues(doc.Root) {
		values = doc.Root
		refusals := helmFindings(text, doc.Root)
		cfg = config.Load(fromHelm(src, doc.Root))
		cfg.Findings = slices.Concat(cfg.Findings, refusals, unmountedFiles(cfg, doc.Root))
	}
	cfg.Findings = append(cfg.Findings, unfilledSettings(cfg)...)
	return cfg, values
}

// UserData returns the user data of a pool's first offering, without the secrets that come from files.
func UserData(opts Options, name string) (string, error) {
	opts.Offline = true
	cfg, _ := Load(opts)
	problems := cfg.Findings.Join(func(f model.Finding) bool { return f.Severity == model.Error && (f.Pool == name || f.Pool == "") })
	var names []string
	for _, pool := range cfg.Pools {
		if names = append(names, pool.Name); pool.Name == name {
			text := string(pool.UserDataWith(pool.Offerings[0], func(secret model.Piece) string { return secret.Text.String() }))
			if problems != "" {
				return text, errors.New(problems)
			}
			return text, nil
		}
	}
	return "", errors.New(cmp.Or(problems, "there is no pool "+spelling.Quote(name)+spelling.Hint(name, names)))
}

func (r *Report) add(severity model.Severity, code model.Code, pool, message string) {
	r.Findings = append(r.Findings, model.Finding{Severity: severity, Code: code, Pool: pool, Message: message})
}
