package fleet

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/nodetemplate"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

// Settings is an offering of a pool, as it was configured at one moment.
type Settings struct {
	Config   *model.Config
	Pool     model.Pool
	Offering model.Offering
	Hash     string
}

// KnowsTypes reports whether the list of server types has been read.
func (v *View) KnowsTypes() bool { return v.project.Catalog.Types != nil }

// TypesInUse holds the types of listed servers by name. The caller adds to it.
func (f *Fleet) TypesInUse() map[string]*model.ServerType { return f.project.Catalog.InUse }

// TypesRead takes in Hetzner's server types.
func (f *Fleet) TypesRead(types map[string]*model.ServerType) {
	f.project.Catalog.Types = types
	f.repriceAll()
}

// PricesRead takes in Hetzner's price list.
func (f *Fleet) PricesRead(prices model.PriceList) {
	f.project.Catalog.Prices = prices
	f.repriceAll()
}

func (f *Fleet) repriceAll() {
	for _, s := range f.byID {
		s.reprice()
	}
}

// DueLookups returns the offerings whose names are to be looked up, so that one that leads
// nowhere is closed before a pod waits on it. It also returns the time until the next of the others is due.
func (v *View) DueLookups(now time.Time) (due []Settings, next time.Duration) {
	next = offering.ResolveInterval
	for _, p := range v.pools {
		if p.removed || p.Problems.Errors != "" {
			continue
		}
		for _, o := range p.Offers {
			next = min(next, max(time.Second, o.ResolveAt.Sub(now)))
			if !now.Before(o.ResolveAt) {
				due = append(due, Settings{v.project.Config, p.Spec, o.Offering, o.Hash})
			}
		}
	}
	return due, next
}

// offerWith returns nil if the settings have changed meanwhile.
func (v *View) offerWith(settings Settings) (*pool, *offering.Offer) {
	if p := v.byPool[settings.Pool.Name]; p != nil {
		if o := p.Offers.Of(settings.Offering); o != nil && o.Hash == settings.Hash {
			return p, o
		}
	}
	return nil, nil
}

// Resolved takes in the result of a look-up.
func (f *Fleet) Resolved(settings Settings, resolved offering.Resolved, now time.Time) {
	p, o := f.offerWith(settings)
	if o == nil {
		return
	}
	f.logFindings(resolved.Findings)
	if resolved.Offering != o.Offering && resolved.Offering != o.Resolved.Offering {
		p.regroup = true
	}
	next, changed := o.Resolve(resolved, p.Spec.Replace.Outdated, now)
	if changed {
		p.ForgetFailures(o)
	}
	f.emit(Run{Job: ReadCatalog, After: next})
}

// LookupFailed records that Hetzner did not answer a look-up. The pause lets the other offerings have their turn.
func (f *Fleet) LookupFailed(settings Settings, now time.Time) {
	if _, o := f.offerWith(settings); o != nil {
		o.ResolveAt = now.Add(5 * time.Minute)
	}
}

// CatalogRead ends a round of look-ups, and returns the time until the next. Even
// one that failed ends the autoscaler's wait, since the servers are what it needs.
func (f *Fleet) CatalogRead(problem string, now time.Time) time.Duration {
	if problem != "" && !f.catalogFailing {
		f.emit(Notice{Topic: notice.CatalogFailed, Detail: problem})
	}
	f.catalogFailing = problem != ""
	if f.mode == loading && !f.listedAt.Before(f.activatedAt) {
		f.mode = active
	}
	_, next := f.DueLookups(now)
	return next
}

// NodePrice prices a node by its server, or else by its labels.
func (v *View) NodePrice(node *corev1.Node) (model.Price, error) {
	offering, ipv4 := nodetemplate.OfferingOf(node), v.project.Config.PublicIPv4
	if p := v.byPool[node.Labels[model.PoolLabel]]; p != nil {
		ipv4 = p.Spec.PublicIPv4
	}
	if s := v.byInstanceID(node.Spec.ProviderID); s != nil && s.ID != 0 {
		offering, ipv4 = s.Offering, s.IPv4.IsValid()
	}
	price, known := v.project.Catalog.Price(offering, ipv4)
	if !known {
		return price, fmt.Errorf("price node %q: Hetzner lists no price for server type %q in %q", node.Name, offering.ServerType, offering.Location)
	}
	return price, nil
}

// LowestRates returns the lowest prices of cores and memory among the pools' offerings.
func (v *View) LowestRates() (rates cost.Rates) {
	for _, g := range v.groups {
		if price, known := v.project.Catalog.Price(g.offering, g.pool.Spec.PublicIPv4); known {
			rates = rates.Lower(v.project.Catalog.Type(g.offering), price)
		}
	}
	return rates
}
