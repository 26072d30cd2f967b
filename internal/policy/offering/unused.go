package offering

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/podview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/health"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/nodetemplate"
)

// A Node can be Ready and still not take the pods that it was bought for. The autoscaler
// then asks for another, until the pool is full. These rules stop that after one purchase.

const (
	// schedulingTakes is three times the longest that the scheduler backs a pod off.
	schedulingTakes = 30 * time.Second
	// refusalMemory outlasts the gap between a pod and the one that its controller makes next.
	refusalMemory = 5 * time.Minute
	// newNodeAge is the age up to which a node may have been bought by an earlier process for pods that still wait.
	newNodeAge = time.Hour
)

// refusal records that an offering's new node did not take one kind of pod.
type refusal struct {
	why string
	// forTaint is set if the node never came into use at all.
	forTaint bool
	// newestPod is the number of the newest pod that it was bought for.
	newestPod int
	// rounds counts the purchases that have failed so.
	rounds int
	// at is the time of the latest, and seenAt when such a pod last waited.
	at, seenAt time.Time
}

// probeAt is when one more server may show whether the fault has passed. The pauses
// grow fourfold. A newer pod is a sign that the user has changed something.
func (r *refusal) probeAt(kind *podview.Kind) time.Time {
	doublings := 2 * (min(r.rounds, 3) - 1)
	switch {
	case kind.Newest().Number <= r.newestPod:
		return r.at.Add(6 * time.Hour << doublings)
	case r.rounds > 1:
		return r.at.Add(15 * time.Minute << doublings)
	}
	return r.at
}

// refuse records one failed purchase for a kind of pod. It returns nil if that purchase has been counted.
func (o *Offer) refuse(kind *podview.Kind, s *server.Server, newestPod int, why string, now time.Time) *refusal {
	r := o.refusals[kind.Hash]
	if r != nil && !s.OrderedAt.After(r.at) {
		return nil
	}
	if o.refusals == nil {
		o.refusals = map[uint64]*refusal{}
	}
	next := &refusal{why: why, newestPod: newestPod, rounds: 1, at: now, seenAt: now}
	if r != nil {
		next.rounds += r.rounds
	}
	o.refusals[kind.Hash] = next
	return next
}

func (p *Pool) reviewUse(o *Offer, now time.Time) (unused []notice.Notice) {
	o.unproven, o.unusedLimit = false, Limit{}
	if len(o.last.servers)+len(o.refusals) == 0 || !p.Project.PodsKnown(now) {
		return nil
	}
	kinds := p.waitingFor(o)
	unused = p.findRefusals(o, kinds, now)
	maps.DeleteFunc(o.refusals, func(hash uint64, r *refusal) bool {
		kind := p.Project.Pods.Kind(hash)
		if kind == nil {
			return now.Sub(r.seenAt) > refusalMemory
		}
		r.seenAt = now
		return kind.PlacedAt.After(r.at)
	})

	// Each other pod needs one server at most.
	others, probeDue := max(0, p.Servers.Shortfall()), false
	for _, kind := range kinds {
		r := o.refusals[kind.Hash]
		_, suspected := o.roomSince[kind.Hash]
		switch {
		case suspected:
		case r == nil:
			others += kind.Count()
		default:
			o.unusedLimit = Limit{Reason: status.Unused, Message: r.why, Until: r.probeAt(kind)}
			probeDue = probeDue || !now.Before(r.probeAt(kind))
		}
	}
	if p.Project.Pods.HasMoreKinds() {
		others = p.Project.Pods.Waiting()
	}
	o.unproven = len(o.roomSince) > 0 && others == 0
	o.unusedLimit.Headroom = others
	if probeDue && others == 0 && !p.Expects(o, now) {
		o.unusedLimit.Headroom = 1
	}
	return unused
}

// findRefusals looks for pods that go on waiting beside a node that was bought for them and has room.
func (p *Pool) findRefusals(o *Offer, kinds []*podview.Kind, now time.Time) (unused []notice.Notice) {
	before := o.roomSince
	o.roomSince = nil
	for _, kind := range kinds {
		at := slices.IndexFunc(o.last.servers, func(s *server.Server) bool { return p.hasRoom(s, kind) })
		if kind.Oldest().Number > o.last.newestPod || at < 0 {
			continue
		}
		s := o.last.servers[at]
		if r := o.refusals[kind.Hash]; r != nil && !s.OrderedAt.After(r.at) {
			continue
		}
		since, known := before[kind.Hash]
		if !known || kind.PlacedAt.After(since) {
			since = now
		}
		if now.Sub(since) < schedulingTakes {
			if o.roomSince == nil {
				o.roomSince = map[uint64]time.Time{}
			}
			o.roomSince[kind.Hash] = since
			continue
		}
		node, _ := p.Project.Nodes.Watched(s.ID)
		pod := kind.Oldest()
		why := fmt.Sprintf("Node %s is Ready and has room, yet pod %s/%s, for which it was bought, still waits; `kubectl describe pod` gives the scheduler's reason",
			node.Name, pod.Namespace, pod.Name)
		o.refuse(kind, s, o.last.newestPod, why, now)
		unused = append(unused, p.About(notice.NodeUnused, s, why))
	}
	return unused
}

// hasRoom reports whether nothing that we can see keeps a pod of that kind off the server's Node.
func (p *Pool) hasRoom(s *server.Server, kind *podview.Kind) bool {
	node, _ := p.Project.Nodes.Watched(s.ID)
	if s.Phase() != server.Ready || node.Readiness != model.Ready || len(nodetemplate.ForeignTaints(p.Spec, node.Taints)) > 0 {
		return false
	}
	load := p.Project.Pods.Load(node.Name)
	if !load.Used {
		return true
	}
	return !kind.Incomplete && load.All < p.Spec.MaxPods && node.Allocatable.Minus(load.Requested).Holds(kind.Requests)
}

// unused is a limiter.
func (p *Pool) unused(o *Offer, _ time.Time) (Limit, bool) {
	return o.unusedLimit, o.unusedLimit.Reason != ""
}

// BlockingTaints returns the taints for which a new Node that is Ready does not count as having come.
func (p *Pool) BlockingTaints(s *server.Server, now time.Time) []corev1.Taint {
	if s.Phase() != server.Registered {
		return nil
	}
	node, _ := p.Project.Nodes.Watched(s.ID)
	taints := nodetemplate.ForeignTaints(p.Spec, node.Taints)
	if len(taints) == 0 || node.Readiness == model.NeverReady || p.Project.Pods.Load(node.Name).Used {
		return nil
	}
	isNew := s.SeenJoining() || s.Age(now) < newNodeAge
	// Any other taint may be meant to stay, and blocks only while the node's own pods wait.
	podsWait := isNew && len(p.boughtFor(s)) > 0 && (s.BoughtFor > 0 || nodetemplate.ExtraTaints(p.Spec, node.Taints))
	return slices.DeleteFunc(taints, func(t corev1.Taint) bool {
		return !podsWait && t.Key != model.UninitializedTaint && (!isNew || !nodetemplate.AwaitsAgent(t))
	})
}

// boughtFor returns the kinds of the waiting pods that the server was bought for.
// One that an earlier process ordered may have been for any.
func (p *Pool) boughtFor(s *server.Server) []*podview.Kind {
	o := p.Offers.Of(s.Offering)
	if o == nil || s.Optional {
		return nil
	}
	return slices.DeleteFunc(p.waitingFor(o), func(kind *podview.Kind) bool {
		return s.Origin == server.Ordered && kind.Oldest().Number > s.BoughtFor
	})
}

// TaintProblem is empty unless the server's Node has blocking taints.
func (p *Pool) TaintProblem(s *server.Server, now time.Time) string {
	taints := p.BlockingTaints(s, now)
	if len(taints) == 0 {
		return ""
	}
	node, _ := p.Project.Nodes.Watched(s.ID)
	return health.TaintProblem(node, taints)
}

// refuseForTaints closes a late server's offering to its pods if a taint is why it has not
// come. The cloud controller manager serves every offering, so its taint closes them all.
func (p *Pool) refuseForTaints(s *server.Server, own *Offer, now time.Time) {
	why := p.TaintProblem(s, now)
	if why == "" {
		return
	}
	node, _ := p.Project.Nodes.Watched(s.ID)
	for _, kind := range p.boughtFor(s) {
		for _, o := range p.Offers {
			if o != own && !node.Uninitialized() {
				continue
			}
			if r := o.refuse(kind, s, cmp.Or(s.BoughtFor, p.Project.Pods.Arrivals()), why, now); r != nil {
				r.forTaint = true
			}
		}
	}
}

// forgiveTaints lifts the refusals for taints, once the pool has made a working node.
func (p *Pool) forgiveTaints() {
	for _, o := range p.Offers {
		maps.DeleteFunc(o.refusals, func(_ uint64, r *refusal) bool { return r.forTaint })
	}
}
