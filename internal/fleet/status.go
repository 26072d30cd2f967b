package fleet

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/ownership"
)

// Status describes the whole state, but for the request budget.
func (v *View) Status(now time.Time) status.Report {
	report := status.Report{
		Time: now, Active: v.Active(), ListedAt: v.listedAt, APIError: v.listProblem, ReloadError: v.reloadProblem,
		Currency: v.project.Catalog.Prices.Currency, Identity: v.identity.String(), Findings: append(model.Findings{}, v.project.Config.Findings...), Pools: []status.Pool{},
		Autoscaler: v.project.Flags.Status(), Notes: v.project.Notes(v.Active() && v.identity.String() == ""),
	}
	if note := v.expander.Note(); note != "" && slices.ContainsFunc(v.pools, func(p *pool) bool { return len(p.Offers) > 1 && !p.removed }) {
		report.Notes = append(report.Notes, note)
	}
	stuck := offering.StuckPods(v.offeringPools(), v.totals(), now)
	var total cost.Rate
	for _, p := range v.pools {
		if !p.removed || p.occupied() > 0 {
			pool, rate := v.poolStatus(p, now)
			pool.StuckPods = stuck[pool.Name]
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

func (v *View) poolStatus(p *pool, now time.Time) (out status.Pool, rate cost.Rate) {
	out = p.Status(now)
	out.Removed, out.TargetSize, out.ScheduledMinSize, out.Disruption = p.removed, p.size(), p.scheduled, p.queue.Waiting
	out.Note(p.queue.Note)
	if out.Disruption != nil {
		out.Note(out.Disruption.InWords(v.project.Catalog.Prices.Currency, now))
	}
	if p.belowMinimum() {
		out.Note(p.Health.MinimumNote(p.size(), p.Spec.MinSize))
	}
	out.Note(v.client.Ignores(p.Spec.Autoscaling))
	templates := p.Templates()
	for _, g := range p.groups {
		limit := v.limit(g, now)
		out.Groups = append(out.Groups, status.Group{
			ID: g.ID, ServerType: g.offering.ServerType, Location: g.offering.Location,
			MinSize: v.MinSize(g, now), MaxSize: g.Target() + limit.Headroom, TargetSize: g.Target(), Gate: limit.Gate(),
			Buyable: p.Limit(g.offer, now).Headroom > 0 && limit.Reason != status.Fallback, Offered: g.offer != nil, Template: templates(g.offer),
		})
	}
	for s := range p.servers() {
		if s.ID != 0 || s.Phase().Ordering() {
			described, own := p.ServerStatus(&s.Server, now)
			described.Group, described.Outlook = s.group.ID, p.queue.Outlook(s.ID)
			out.Servers = append(out.Servers, described)
			rate.Add(own)
		}
	}
	out.Cost = rate.Status(p.Spec.MaxMonthlyCost)
	out.Finish()
	return out, rate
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
