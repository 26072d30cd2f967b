package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/deletion"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// Preview is what the configuration would do to the servers that run now.
type Preview struct {
	// Cluster is the name or the UID whose servers were taken.
	Cluster string `json:"cluster,omitempty"`
	// Unlabelled counts the servers that were taken although they name no cluster.
	Unlabelled int `json:"unlabelled"`
	// Skipped says why there is no preview.
	Skipped string        `json:"skipped,omitempty"`
	Pools   []PoolPreview `json:"pools"`
}

// PoolPreview is that for one pool, which may have left the configuration.
type PoolPreview struct {
	Name    string `json:"name"`
	Servers int    `json:"servers"`
	// Added is how many servers are bought for the minimum, and OverMaximum how many the maximum is below those that run.
	Added       int      `json:"added"`
	OverMaximum int      `json:"overMaximum"`
	Changes     []Change `json:"changes"`
	// MonthlyCost is absent without prices.
	MonthlyCost *CostChange `json:"monthlyCost,omitempty"`
}

// CostChange is the list price of a pool's servers now, and once they have been added and replaced.
type CostChange struct {
	Before float64 `json:"before"`
	After  float64 `json:"after"`
}

// Change is what happens to some servers for one reason.
type Change struct {
	Action  Action   `json:"action"`
	Reason  string   `json:"reason"`
	Servers []string `json:"servers"`
}

// Action is what the provider does with a server.
type Action string

// The actions.
const (
	Replaced   Action = "replaced"
	Relabelled Action = "relabelled"
	// Kept is a server that differs from the settings, and stays.
	Kept Action = "kept"
	// Dropped is a server whose pool, type or location has left the configuration. It runs on, and is billed.
	Dropped Action = "dropped"
)

// previewer holds what has been looked up for the preview.
type previewer struct {
	project offering.Project
	offers  map[string]offering.Offers
	now     time.Time
}

// mayBelongTo is false only if the cluster is known, and the server names another.
func mayBelongTo(cluster string, s model.Server) bool {
	return cluster == "" || s.Cluster == "" || s.Cluster == cluster || s.ClusterUID == cluster
}

// ownServers picks the servers of a cluster, or of the project's only cluster if none is named.
func ownServers(all []model.Server, cluster string) (Preview, []model.Server) {
	preview := Preview{Pools: []PoolPreview{}}
	names, uids := map[string]bool{}, map[string]bool{}
	own := slices.DeleteFunc(slices.Clone(all), func(s model.Server) bool {
		return s.Status == model.Deleting || !mayBelongTo(cluster, s)
	})
	for _, s := range own {
		if s.Cluster == "" {
			preview.Unlabelled++
			continue
		}
		names[s.Cluster], preview.Cluster = true, s.Cluster
		if s.ClusterUID != "" {
			uids[s.ClusterUID] = true
		}
	}
	var rivals map[string]bool
	switch {
	case cluster == "" && len(names) > 1:
		rivals = names
	case len(uids) > 1:
		rivals = uids
	default:
		preview.Cluster = cmp.Or(cluster, preview.Cluster)
		return preview, own
	}
	return Preview{Pools: preview.Pools, Skipped: "the project has the servers of several clusters; pass --cluster with one of " + strings.Join(slices.Sorted(maps.Keys(rivals)), ", ")}, nil
}

// addPreview also warns of what the user may not expect, so that a strict check fails before the change is made.
func (r *Report) addPreview(p *previewer, all []model.Server, cluster string) {
	preview, own := ownServers(all, cluster)
	if r.Preview = &preview; preview.Skipped != "" {
		return
	}
	byPool := map[string][]model.Server{}
	for _, s := range own {
		byPool[s.Pool] = append(byPool[s.Pool], s)
	}
	for _, spec := range p.project.Config.Pools {
		pool, outdated := p.pool(spec, byPool[spec.Name])
		preview.Pools = append(preview.Pools, pool)
		delete(byPool, spec.Name)
		if outdated > 0 {
			r.add(model.Warning, ReplacesServers, spec.Name, "these settings replace "+text.Count(outdated, "running server")+", because replace.outdated is on")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byPool)) {
		preview.Pools = append(preview.Pools, p.removedPool(name, byPool[name]))
		if slices.ContainsFunc(byPool[name], func(s model.Server) bool { return s.Cluster != "" }) {
			r.add(model.Warning, PoolRemoved, name, "the pool is not in these settings, and still has "+text.Count(len(byPool[name]), "server")+", which would be billed and never removed")
		}
	}
}

func (p *previewer) removedPool(name string, servers []model.Server) PoolPreview {
	out := PoolPreview{Name: name, Servers: len(servers)}
	var monthly model.Money
	for _, s := range servers {
		out.add(Dropped, "the pool is not in the configuration", s.Name)
		monthly += p.monthly(s.Offering, s.IPv4.IsValid())
	}
	out.MonthlyCost = p.costChange(monthly, monthly)
	return out
}

// pool also counts the servers that are replaced for being out of date.
func (p *previewer) pool(spec model.Pool, servers []model.Server) (out PoolPreview, outdated int) {
	pool := &offering.Pool{Project: &p.project, Spec: spec, Problems: p.project.Config.Findings.ProblemsOf(spec.Name), Offers: p.offers[spec.Name]}
	out = PoolPreview{Name: spec.Name, Servers: len(servers), OverMaximum: max(0, len(servers)-spec.MaxSize), Changes: []Change{}}
	var before, after model.Money
	for _, s := range servers {
		price := p.monthly(s.Offering, s.IPv4.IsValid())
		before += price
		f := p.fateOf(pool, &s)
		if f.successor != nil {
			price = p.monthly(f.successor.Named(), spec.PublicIPv4)
		}
		after += price
		if f.action != "" {
			out.add(f.action, f.reason, s.Name)
		}
		if f.outdated {
			outdated++
		}
	}
	if first := preferred(pool, pool.Offers); first != nil {
		out.Added = max(0, min(spec.MinSize, spec.MaxSize)-len(servers))
		after += model.Money(out.Added) * p.monthly(first.Named(), spec.PublicIPv4)
	}
	out.MonthlyCost = p.costChange(before, after)
	return out, outdated
}

// fate is what becomes of one server. The zero value is nothing.
type fate struct {
	action    Action
	reason    string
	successor *offering.Offer
	// outdated is set if it is replaced because of replace.outdated.
	outdated bool
}

// fateOf asks in the order of the provider's reasons to replace a node.
func (p *previewer) fateOf(pool *offering.Pool, s *model.Server) fate {
	if pool.Problems.Errors != "" {
		return fate{}
	}
	rules, drift := pool.Spec.Replace, pool.Offers.Drift(s)
	differs, onlyLabels := "out of date ("+strings.Join(drift, ", ")+")", slices.Equal(drift, []string{model.LabelsSetting})
	switch cheaper := pool.Cheaper(s); {
	case rules.Outdated && len(drift) > 0 && !onlyLabels:
		f := replacement(pool, s, differs, pool.Successors(s))
		f.outdated = f.action == Replaced
		return f
	case rules.MaxAge > 0 && p.now.Sub(s.CreatedAt) >= rules.MaxAge:
		return replacement(pool, s, "older than "+span(int64(rules.MaxAge.Seconds())), pool.Successors(s))
	case rules.FromFallback && len(cheaper) > 0 && !cost.OldPrice(s.CreatedAt):
		return replacement(pool, s, "on a more expensive type than the pool prefers", cheaper)
	case rules.Outdated && onlyLabels:
		return fate{action: Relabelled, reason: "serverLabels change in place"}
	case pool.Offers.Of(s.Offering) == nil:
		return fate{action: Dropped, reason: fmt.Sprintf("the pool no longer lists %s in %s, so they keep running until they are unneeded", s.Offering.ServerType, s.Offering.Location)}
	case len(drift) > 0:
		return fate{action: Kept, reason: differs + ", but replace.outdated is off"}
	}
	return fate{}
}

func replacement(pool *offering.Pool, s *model.Server, reason string, offers offering.Offers) fate {
	successor := preferred(pool, offers)
	switch keeps := deletion.KeepsDisk(&server.Server{Server: *s}, ""); {
	case keeps != "":
		return fate{action: Kept, reason: reason + ", but " + keeps}
	case successor == nil:
		return fate{action: Kept, reason: reason + ", but no replacement can be bought"}
	case pool.Spec.Disruption.Paused:
		reason += "; waits for the end of the pause"
	case len(pool.Spec.Disruption.Windows) > 0:
		reason += "; only within the pool's windows"
	}
	return fate{action: Replaced, reason: reason, successor: successor}
}

// preferred returns the offer that is bought while all are in stock, or nil if none can be.
func preferred(pool *offering.Pool, offers offering.Offers) *offering.Offer {
	usable := slices.DeleteFunc(slices.Clone(offers), func(o *offering.Offer) bool { return o.Resolved.Problem != "" })
	if len(usable) == 0 || pool.Problems.Errors != "" {
		return nil
	}
	return slices.MinFunc(usable, func(a, b *offering.Offer) int {
		return cmp.Or(cmp.Compare(a.Tier, b.Tier), cmp.Compare(pool.Price(a).Monthly, pool.Price(b).Monthly))
	})
}

func (p *previewer) monthly(o model.Offering, ipv4 bool) model.Money {
	price, _ := p.project.Catalog.Price(o, ipv4)
	return price.Monthly
}

func (p *previewer) costChange(before, after model.Money) *CostChange {
	if p.project.Catalog.Prices.Currency == "" {
		return nil
	}
	return &CostChange{before.Float(), after.Float()}
}

func (p *PoolPreview) add(action Action, reason, server string) {
	if at := slices.IndexFunc(p.Changes, func(c Change) bool { return c.Action == action && c.Reason == reason }); at >= 0 {
		p.Changes[at].Servers = append(p.Changes[at].Servers, server)
		return
	}
	p.Changes = append(p.Changes, Change{action, reason, []string{server}})
}
