package offering

import (
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/nodetemplate"
)

// Configure takes in the pool's new settings. Any change in what its new servers get ends
// the back-offs that the old settings may have caused. It reports whether the pool's Nodes must be compared afresh.
func (p *Pool) Configure(spec model.Pool) (changed bool) {
	cfg, old, oldOffers := p.Project.Config, p.Spec, p.Offers
	p.Spec, p.Problems, p.Offers = spec, cfg.Findings.ProblemsOf(spec.Name), nil
	changed = len(spec.Offerings) != len(oldOffers)
	// The stored hashes leave these out, since a change of them makes no server out of date.
	unhashedChange := !slices.Equal(spec.Template, old.Template) || !slices.Equal(spec.PlacementGroups, old.PlacementGroups)
	templateChange := nodetemplate.Differ(old, spec)

	for i, offering := range spec.Offerings {
		o := oldOffers.Of(offering)
		if o == nil || o.Offering != offering {
			o = &Offer{Offering: offering}
		}
		p.Offers = append(p.Offers, o)
		o.Tier, o.ResolveAt = spec.Tiers[i], time.Time{}
		hash := model.SettingsHash(cfg, spec, offering)
		if hash != o.Hash || unhashedChange {
			p.ForgetFailures(o)
		}
		if hash != o.Hash {
			o.Hash, o.Digests = hash, model.SettingDigests(cfg, spec, offering)
			o.Resolved = Resolved{Offering: o.Resolved.Offering}
			changed = true
		}
		if templateChange {
			o.history = history{}
		}
	}
	p.Health.HasReadyNode = p.Health.HasReadyNode && !changed
	if changed || templateChange {
		p.Observed = nodetemplate.Observed{}
	}
	return changed || templateChange
}
