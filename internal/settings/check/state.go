package check

import (
	"slices"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
)

// State says what the provider will do with a pool.
type State string

// The states.
const (
	// OK means that it can buy each of the pool's offerings.
	OK State = "ok"
	// Partial means that it skips some offerings, and buys the others.
	Partial State = "partial"
	// Limited means that it buys one server at a time until one joins.
	Limited State = "limited"
	// Stopped means that it buys nothing.
	Stopped State = "error"
)

// stateOf follows the provider: an error in the configuration stops a whole
// pool, but one that Hetzner finds closes only the offering that it concerns.
func stateOf(cfg *model.Config, pool string, offerings []Offering) State {
	switch usable := len(bought(offerings)); {
	case usable == 0, config.Fatal(cfg) != nil, hasError(cfg.Findings, pool, stopsPool):
		return Stopped
	case hasError(cfg.Findings, pool, model.Finding.AboutUserData):
		return Limited
	case usable < len(offerings):
		return Partial
	}
	return OK
}

func stopsPool(f model.Finding) bool { return !f.AboutUserData() }

func hasError(findings model.Findings, pool string, match func(model.Finding) bool) bool {
	return slices.ContainsFunc(findings, func(f model.Finding) bool { return f.Severity == model.Error && f.Pool == pool && match(f) })
}

func bought(offerings []Offering) []Offering {
	return slices.DeleteFunc(slices.Clone(offerings), func(o Offering) bool { return o.Skipped })
}
