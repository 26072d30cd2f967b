package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/health"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/ownership"
)

// Status describes the whole state, but for the request budget.
func (v *View) Status(now time.Time) status.Report {
	report := status.Report{
		Time: now, Active: v.Active(), ListedAt: v.listedAt, APIError: v.listProblem, ReloadError: v.reloadProblem,
		Currency: v.project.Catalog.Prices.Currency, Identity: v.identity.String(), Findings: append(model.Findings{}, v.project.Config.Findings...), Pools: []status.Pool{},
	}
	if report.Identity == "" && v.Active() {
		report.Notes = append(report.Notes, "the cluster has no identity, so after a restart only its Nodes show which servers are its own; set HCLOUD_CLUSTER_NAME")
	}
	if problem := v.nodes.Problem(); problem != "" {
		report.Notes = append(report.Notes, "a Node counts as Ready once it is registered, and no node is replaced or kept for its paid hour, because "+problem)
	}
	if note := v.expander.Note(); note != "" && slices.ContainsFunc(v.pools, func(p *pool) bool { return len(p.Offers) > 1 && !p.removed }) {
		report.Notes = append(report.Notes, note)
	}
	var total cost.Rate
	for _, p := range v.pools {
		if !p.removed || p.occupied() > 0 {
			pool, rate := v.poolStatus(p, now)
			report.Pools = append(report.Pools, pool)
			total.Add(rate)
		}
		for _, s := range p.unclaimed {
			if unclaimed, worthIt := ownership.Report(v.identity, &s.Server.Server, &v.project.Catalog); worthIt {
				report.Unclaimed = append(report.Unclaimed, unclaimed)
			}
		}
		for _, o := range p.Offers {
			report.Findings = report.Findings.With(o.Resolved.Findings)
		}
	}
	report.Cost = total.Status(v.project.Config.MaxMonthlyCost)
	return report
}

func (v *View) poolStatus(p *pool, now time.Time) (status.Pool, cost.Rate) {
	out := status.Pool{
		Name: p.Spec.Name, Phase: p.Health.Phase, Since: p.Health.Since, Removed: p.removed, Mismatch: p.Observed.Note,
		MinSize: p.Spec.MinSize, MaxSize: p.Spec.MaxSize, TargetSize: p.size(), ScheduledMinSize: p.scheduled,
		Capped: p.capped, BilledHours: p.bill.Hours, BilledCost: p.bill.Total.Float(), Notes: v.poolNotes(p),
		Failures: append([]status.Failure{}, p.Health.Failures...), Servers: make([]status.Server, 0, p.occupied()),
	}
	if out.Phase != status.Ready && p.Health.Clock.Phase(p.Spec.ReadyTimeout, now) == status.Ready && len(p.pending) == 0 {
		out.Phase, out.Since = status.Ready, now // This is ahead of the next tick.
	} else if out.Phase == status.Unhealthy {
		out.Reason = v.diagnose(p, now)
	}
	templates := p.Templates()
	for _, g := range p.groups {
		limit := v.limit(g, now)
		out.Groups = append(out.Groups, status.Group{
			ID: g.ID, ServerType: g.offering.ServerType, Location: g.offering.Location,
			MinSize: v.MinSize(g, now), MaxSize: g.Target() + limit.Headroom, TargetSize: g.Target(), Gate: limit.Gate(),
			Buyable: p.Limit(g.offer, now).Headroom > 0 && limit.Reason != status.Fallback, Offered: g.offer != nil, Template: templates(g.offer),
		})
	}
	var rate cost.Rate
	for s := range p.servers() {
		if s.ID != 0 {
			price, _ := v.project.Catalog.Price(s.Offering, s.IPv4.IsValid())
			rate.Add(cost.Rate{Price: price, Surcharge: p.Surcharge(&s.Server.Server, s.meter.Price)})
		}
		if s.ID != 0 || s.Phase().Ordering() {
			out.Servers = append(out.Servers, v.serverStatus(s, now))
		}
	}
	out.Cost = rate.Status(p.Spec.MaxMonthlyCost)
	out.Finish()
	return out, rate
}

func (v *View) poolNotes(p *pool) []string {
	notes := []string{p.Observed.Note, p.queue.Note}
	if p.belowMinimum() {
		notes = append(notes, p.Health.MinimumNote(p.size(), p.Spec.MinSize))
	}
	if p.Spec.Autoscaling.MaxNodeProvisionTime != nil && v.client == autoscaler.LossyClient {
		notes = append(notes, "maxNodeProvisionTime has no effect over gRPC from 1.35; use readyTimeout")
	}
	if p.Problems.MinimumUnknown {
		notes = append(notes, "the pool does not shrink while a mistake in its settings may hide its minimum")
	}
	return slices.DeleteFunc(notes, func(note string) bool { return note == "" })
}

func (v *View) serverStatus(s *Server, now time.Time) status.Server {
	p, facts, note := s.pool, &s.Server.Server, s.pool.queue.NoteOn(s.ID)
	out := status.Server{
		Name: s.Name, ID: s.ID, Group: s.group.ID, State: status.Running, Problem: s.problem,
		Created: cmp.Or(s.CreatedAt, s.OrderedAt), AgeSeconds: int64(s.Age(now).Seconds()), OldPrice: cost.OldPrice(s.CreatedAt),
		IPv4: s.IPv4, IPv6: s.IPv6, PrivateIP: s.PrivateIP, Coming: s.Phase().Pending() && !s.overdue(now), Foreign: s.Hash == "",
		Replacement: note.Replacement, Blocked: note.Blocked, Stays: note.Stays, Kept: note.Kept,
	}
	if !p.removed && p.Problems.Errors == "" {
		out.Differs = p.Offers.Drift(facts)
		out.Outdated = len(out.Differs) > 0
	}
	if s.Phase().InTarget() && s.Phase() != server.Starting {
		out.Problem = cmp.Or(out.Problem, p.Offers.MissingFirewall(facts))
	}
	if s.ID != 0 {
		out.PaidUntil = cost.PaidUntil(s.CreatedAt, now)
	}
	switch {
	case v.nodeDeleted(s):
		out.Problem = health.NodeDeleted
	case s.Phase() == server.Registered || v.unready(s):
		out.Node, out.Problem = status.NodeNotReady, cmp.Or(p.TaintProblem(&s.Server, now), out.Problem)
	case s.HadNode() && v.nodes.Exists(s.ID):
		out.Node = status.NodeReady
	}
	switch {
	case s.ID == 0:
		out.State = status.Requested
	case s.launch == launchFailed:
		out.State = status.Failed
	case s.Phase().Leaving():
		out.State = status.Deleting
	case s.Booting(v.project.Config.CreationTimeout, now):
		out.State = status.Creating
	case s.Status == model.Off && s.launch != launching:
		out.State = status.Off
	case s.HadNode() && !v.nodeDeleted(s):
		out.State = status.Joined
	}
	if s.Phase().Pending() && s.Join != server.Unobserved && s.overdue(now) {
		out.Problem = "overdue; " + health.LikelyCause(&s.Server, v.signs(s, now))
	}
	return out
}

// ClosedGroups changes whenever it may have changed which pods wait for a group that we closed. It is empty if none is.
func (v *View) ClosedGroups(now time.Time) string {
	var closed, others strings.Builder
	for _, g := range v.Groups() {
		if limit := v.purchaseLimit(g, now); g.offer != nil && limit.Headroom == 0 && limit.Reason != "" {
			closed.WriteString(g.ID + " ")
		}
		fmt.Fprint(&others, g.pool.Room() > 0, g.expectsServers(now))
	}
	if closed.Len() == 0 {
		return ""
	}
	return closed.String() + others.String()
}
