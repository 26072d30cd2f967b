package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/health"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/nodetemplate"
)

// Status describes the whole state, but for the request budget.
func (v *View) Status(now time.Time) status.Report {
	report := status.Report{
		Time: now, Active: v.Active(), ListedAt: v.listedAt, APIError: v.listProblem, ReloadError: v.reloadProblem,
		Currency: v.prices.Currency, Identity: v.identity.String(), Unclaimed: v.unclaimedStatus(), Findings: append(model.Findings{}, v.cfg.Findings...), Pools: []status.Pool{},
	}
	if report.Identity == "" && v.Active() {
		report.Notes = append(report.Notes, "the cluster has no identity, so after a restart only its Nodes show which servers are its own; set HCLOUD_CLUSTER_NAME")
	}
	if problem := v.nodes.Problem(); problem != "" {
		report.Notes = append(report.Notes, "a Node counts as Ready once it is registered, because "+problem)
	}
	if v.expander == expanderBypassed {
		report.Notes = append(report.Notes, "the latest scale-up came without the expander, so the cheapest total may be missed")
	}
	var total rate
	for _, p := range v.pools {
		if !p.removed || p.occupied() > 0 {
			pool, own := v.poolStatus(p, now)
			report.Pools, total = append(report.Pools, pool), total.plus(own)
		}
		for _, o := range p.offers {
			for _, f := range o.check.Findings {
				if !slices.Contains(report.Findings, f) {
					report.Findings = append(report.Findings, f)
				}
			}
		}
	}
	report.Cost = total.status(v.cfg.MaxMonthlyCost)
	return report
}

// rate is what servers cost, and how much of that is a surcharge.
type rate struct{ price, surcharge model.Price }

func (r rate) plus(other rate) rate {
	return rate{r.price.Plus(other.price), r.surcharge.Plus(other.surcharge)}
}

func (r rate) status(most *model.Money) status.Cost {
	cost := status.Cost{
		HourlyCost: r.price.Hourly.Float(), MonthlyCost: r.price.Monthly.Float(),
		HourlySurcharge: r.surcharge.Hourly.Float(), MonthlySurcharge: r.surcharge.Monthly.Float(),
	}
	if most != nil {
		cost.MaxMonthlyCost = new(most.Float())
	}
	return cost
}

func (v *View) poolStatus(p *Pool, now time.Time) (status.Pool, rate) {
	out := status.Pool{
		Name: p.spec.Name, Phase: p.phase, Since: p.since, Removed: p.removed, Mismatch: p.mismatchNote,
		MinSize: p.spec.MinSize, MaxSize: p.spec.MaxSize, TargetSize: p.size(), ScheduledMinSize: p.scheduled,
		Capped: p.capped, BilledHours: p.billedHours, BilledCost: p.billed.Float(),
		Failures: append([]status.Failure{}, p.failures...), Servers: make([]status.Server, 0, p.occupied()),
		Notes: slices.DeleteFunc([]string{p.mismatchNote, p.belowMinimumNote(), p.replacementNote}, func(note string) bool { return note == "" }),
	}
	if p.spec.Autoscaling.MaxNodeProvisionTime != nil && v.askedForOptions && !v.takesAllOptions {
		out.Notes = append(out.Notes, "maxNodeProvisionTime has no effect over gRPC from 1.35; use readyTimeout")
	}
	if p.problems.minimumUnknown {
		out.Notes = append(out.Notes, "the pool does not shrink while a mistake in its settings may hide its minimum")
	}
	if p.phase != status.Ready && p.clock.Phase(p.spec.ReadyTimeout, now) == status.Ready && len(p.pending) == 0 {
		out.Phase, out.Since = status.Ready, now // Ahead of the next tick.
	} else if p.phase == status.Unhealthy {
		out.Reason = v.diagnose(p, now)
	}
	cost, spec := rate{}, p.spec
	for _, g := range p.groups {
		limit := v.Limit(g, now)
		out.Groups = append(out.Groups, status.Group{
			ID: g.ID, ServerType: g.offering.ServerType, Location: g.offering.Location,
			MinSize: v.MinSize(g, now), MaxSize: v.MaxSize(g, now), TargetSize: g.Target(), Gate: status.Gate(limit),
			Buyable: v.ownLimit(p, g.offer, now).Headroom > 0, Offered: g.offer != nil, Template: v.templateStatus(g, &spec),
		})
		for _, s := range g.servers() {
			if s.ID != 0 {
				price, _ := v.price(s.Offering, s.IPv4.IsValid())
				cost = cost.plus(rate{price, v.surcharge(s)})
			} else if !s.Phase().Ordering() {
				continue
			}
			out.Servers = append(out.Servers, v.serverStatus(s, now))
		}
	}
	slices.SortFunc(out.Servers, func(a, b status.Server) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Name, b.Name))
	})
	condition, reason := status.ConditionOf(out)
	out.Condition, out.Reason, out.Cost = condition, cmp.Or(out.Reason, reason), cost.status(p.spec.MaxMonthlyCost)
	return out, cost
}

// templateStatus returns a function that runs without the lock, so spec must be a copy.
func (v *View) templateStatus(g *Group, spec *model.Pool) status.Template {
	cfg, offering, t, observed := v.cfg, g.offering, v.serverType(g.offering), g.pool.observed
	if g.offer == nil || t == nil {
		return nil
	}
	return func() status.Node {
		node := observed.Apply(nodetemplate.Node(cfg, *spec, offering, t))
		return status.Node{Labels: node.Labels, Taints: node.Spec.Taints, Allocatable: node.Status.Allocatable}
	}
}

func (v *View) serverStatus(s *Server, now time.Time) status.Server {
	out := status.Server{
		Name: s.Name, ID: s.ID, Group: s.group.ID, State: status.Running, Problem: cmp.Or(s.problem, missingFirewall(s)),
		Created: cmp.Or(s.CreatedAt, s.OrderedAt), AgeSeconds: int64(s.Age(now).Seconds()), Differs: s.drift(), Replacement: v.replacementStatus(s), OldPrice: cost.OldPrice(s.CreatedAt),
	}
	if out.Outdated = len(out.Differs) > 0; out.OldPrice && out.Replacement != "" {
		out.Replacement += "; that may end an older, lower price"
	}
	out.IPv4, out.IPv6, out.PrivateIP, out.Coming = s.IPv4, s.IPv6, s.PrivateIP, s.Phase().Pending() && !s.overdue(now)
	switch {
	case v.nodeDeleted(s):
		out.Problem = health.NodeDeleted
	case s.Phase() == server.Registered || v.unready(s):
		out.Node, out.Problem = status.NodeNotReady, cmp.Or(v.taintProblem(s, now), out.Problem)
	case s.HadNode() && v.nodes.Exists(s.ID):
		out.Node = status.NodeReady
	}
	if s.ID != 0 {
		out.PaidUntil, out.Kept = cost.PaidUntil(s.CreatedAt, now), s.group.keepsPaid && !s.idleSince.IsZero() && !v.unready(s)
	}
	switch {
	case s.ID == 0:
		out.State = status.Requested
	case s.launch == launchFailed:
		out.State = status.Failed
	case s.Phase().Leaving():
		out.State, out.Problem = status.Deleting, s.problem
	case s.Booting(v.cfg.CreationTimeout, now):
		out.State = status.Creating
	case s.Status == model.Off && s.launch != launching:
		out.State = status.Off
	case s.HadNode() && !v.nodeDeleted(s):
		out.State = status.Joined
	}
	if s.Phase().Pending() && s.join != unobserved && s.overdue(now) {
		out.Problem = "overdue; " + v.likelyCause(s, now)
	}
	return out
}

// missingFirewall passes over a server with no public address, which no firewall applies to.
func missingFirewall(s *Server) string {
	if len(s.pool.offers) == 0 || !s.Phase().InTarget() || s.Phase() == server.Starting || (!s.IPv4.IsValid() && !s.IPv6.IsValid()) {
		return ""
	}
	firewalls := s.pool.offers[0].check.Firewalls
	for _, id := range slices.Sorted(maps.Keys(firewalls)) {
		if !slices.Contains(s.Firewalls, id) {
			return fmt.Sprintf("it lacks the firewall %q, which its pool has", firewalls[id])
		}
	}
	return ""
}
