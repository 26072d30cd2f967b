package offering

import (
	"cmp"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/health"
)

// Notes says what the provider cannot do for any pool. anonymous is set if the cluster is known to have no identity.
func (p *Project) Notes(anonymous bool) (notes []string) {
	if anonymous {
		notes = append(notes, "the cluster has no identity, so after a restart only its Nodes show which servers are its own; set HCLOUD_CLUSTER_NAME")
	}
	if problem := p.Nodes.Problem(); problem != "" {
		notes = append(notes, "a Node counts as Ready once it is registered, and no node is replaced or kept for its paid hour, because "+problem)
	}
	return notes
}

// Status describes the pool, but for its groups and servers and all that follows from them.
func (p *Pool) Status(now time.Time) status.Pool {
	timers := p.Timers()
	out := status.Pool{
		Name: p.Spec.Name, Phase: p.Health.Phase, Since: p.Health.Since, Mismatch: p.Observed.Note, MinSize: p.Spec.MinSize, MaxSize: p.Spec.MaxSize,
		Capped: p.capped, BilledHours: p.Bill.Hours, BilledCost: p.Bill.Total.Float(), Failures: append([]status.Failure{}, p.Health.Failures...),
		UtilizationThreshold: timers.UtilizationThreshold, UnneededSeconds: int64(timers.UnneededTime.Seconds()), Servers: []status.Server{},
	}
	waits := p.anyPending(func(*server.Server) bool { return true })
	if out.Phase != status.Ready && p.Health.Clock.Phase(p.Spec.ReadyTimeout, now) == status.Ready && !waits {
		out.Phase, out.Since = status.Ready, now // This is ahead of the next tick.
	} else if out.Phase == status.Unhealthy {
		out.Reason = p.Diagnose(now)
	}
	out.Note(p.Observed.Note)
	if p.Problems.MinimumUnknown {
		out.Note("the pool does not shrink while a mistake in its settings may hide its minimum")
	}
	return out
}

// ServerStatus describes a server of the pool.
func (p *Pool) ServerStatus(s *server.Server, now time.Time) (status.Server, cost.Rate) {
	out := status.Server{
		Name: s.Name, ID: s.ID, ServerType: s.Offering.ServerType, Location: s.Offering.Location, State: p.stateOf(s, now), Problem: s.Problem,
		Created: cmp.Or(s.CreatedAt, s.OrderedAt), AgeSeconds: int64(s.Age(now).Seconds()), IPv4: s.IPv4, IPv6: s.IPv6, PrivateIP: s.PrivateIP,
		Coming: s.Phase().Pending() && !p.overdue(s, now), OldPrice: cost.OldPrice(s.CreatedAt), Foreign: s.Hash == "", FailedDrains: s.FailedDrains.Count,
	}
	if s.ID == 0 {
		return out, cost.Rate{}
	}
	price, _ := p.Project.Catalog.Price(s.Offering, s.IPv4.IsValid())
	out.HourlyCost, out.MonthlyCost, out.PaidUntil = price.Hourly.Float(), price.Monthly.Float(), cost.PaidUntil(s.CreatedAt, now)
	if p.Unusable.Reason != status.Unlisted && p.Problems.Errors == "" {
		out.Differs = p.Offers.Drift(&s.Server)
		out.Outdated = len(out.Differs) > 0
	}
	if s.Phase().InTarget() && s.Phase() != server.Starting {
		out.Problem = cmp.Or(out.Problem, p.Offers.MissingFirewall(&s.Server))
	}
	p.describeNode(&out, s, now)
	if s.Phase().Pending() && s.Join != server.Unobserved && p.overdue(s, now) {
		out.Problem = "overdue; " + health.LikelyCause(s, p.Signs(s, now))
	}
	return out, cost.Rate{Price: price, Surcharge: p.Surcharge(&s.Server, p.Project.Catalog.ExactPrice(s.Offering, s.IPv4.IsValid()))}
}

func (p *Pool) stateOf(s *server.Server, now time.Time) status.State {
	switch {
	case s.ID == 0:
		return status.Requested
	case s.Launch == server.Failed:
		return status.Failed
	case s.Phase().Leaving():
		return status.Deleting
	case s.Booting(p.Project.Config.CreationTimeout, now):
		return status.Creating
	case s.Status == model.Off && s.Launch != server.Followed:
		return status.Off
	case s.HadNode() && !p.nodeDeleted(s):
		return status.Joined
	}
	return status.Running
}

func (p *Pool) describeNode(out *status.Server, s *server.Server, now time.Time) {
	nodes := &p.Project.Nodes
	node, _ := nodes.Find(&s.Server)
	_, watched := nodes.Watched(s.ID)
	out.NodeName = node.Name
	switch {
	case p.nodeDeleted(s):
		out.Problem = health.NodeDeleted
	case s.Phase() == server.Registered || (watched && node.Readiness != model.Ready):
		out.Node, out.Problem = status.NodeNotReady, cmp.Or(p.TaintProblem(s, now), out.Problem)
	case s.HadNode() && nodes.Exists(s.ID):
		out.Node = status.NodeReady
	}
	if load := p.Project.Pods.Load(node.Name); watched && p.Project.PodsKnown(now) {
		out.Load = &status.Load{Pods: load.Pods, Requested: load.Requested, Allocatable: node.Allocatable}
	}
}

// nodeDeleted reports whether the server has outlived its Node.
func (p *Pool) nodeDeleted(s *server.Server) bool {
	return s.HadNode() && s.Phase().InTarget() && !p.Project.Nodes.Exists(s.ID)
}

// Signs gathers what is known of why a server is no working node.
func (p *Pool) Signs(s *server.Server, now time.Time) health.Signs {
	signs := health.Signs{Delay: s.Problem, Network: p.Project.Config.Network, Taints: p.TaintProblem(s, now), NodeDeleted: p.nodeDeleted(s)}
	if node, exists := p.Project.Nodes.Find(&s.Server); exists {
		signs.Namesake = &node
	}
	if !p.Offers.Outdated(&s.Server) {
		signs.UserDataErrors, signs.UserDataWarnings = p.Problems.UserDataErrors, p.Problems.UserDataWarnings
	}
	return signs
}

// Diagnose says why an unhealthy pool has no new node.
func (p *Pool) Diagnose(now time.Time) string {
	var first *Offer
	if len(p.Offers) > 0 {
		first = p.Offers[0]
	}
	signs := func(s *server.Server) health.Signs { return p.Signs(s, now) }
	return p.Health.Diagnose(slices.Collect(p.Servers.Pending()), signs, p.Limit(first, now).Gate(), p.Spec.ReadyTimeout, now)
}

// StuckPods counts for each pool, by the reason, the waiting pods that may fit it while no pool can buy for them.
func StuckPods(pools []*Pool, totals autoscaler.Totals, now time.Time) map[string]map[status.Reason]int {
	stuck := map[string]map[status.Reason]int{}
	for kind, closed := range StuckKinds(pools, totals, now) {
		if stuck[closed.Pool] == nil {
			stuck[closed.Pool] = map[status.Reason]int{}
		}
		stuck[closed.Pool][closed.Reason] += kind.Count()
	}
	return stuck
}
