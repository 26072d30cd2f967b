package fleet

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/health"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/nodetemplate"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

// A Node can be Ready and still not take the pods that it was bought for. The autoscaler
// then asks for another, until the pool is full. These rules stop that after one purchase.

const (
	// schedulingTakes is three times the longest that the scheduler backs a pod off.
	schedulingTakes = 30 * time.Second
	// useCheckInterval keeps the reads of pods few, however fast the autoscaler loops.
	useCheckInterval = 5 * time.Second
	// taintPatience is how long a Ready Node may keep pods away before its user is told.
	taintPatience = time.Minute
)

// use is whether a new server does what it was bought for.
type use struct {
	// boughtFor is the count of arrivals of pods when it was ordered for them, and otherwise 0.
	boughtFor int
	used      bool
	// emptyAt is when its Node was last seen without a pod.
	emptyAt     time.Time
	toldOfTaint bool
}

// unusedNodes closes an offering to the pods that its new nodes did not take.
type unusedNodes struct {
	servers []*Server
	// arrivals marks the newest of those pods.
	arrivals int
	message  string
}

// blockingTaints returns the taints for which a new Node that is Ready does not count as having come.
func (v *View) blockingTaints(s *Server, now time.Time) []corev1.Taint {
	if s.Phase() != server.Registered {
		return nil
	}
	node, _ := v.nodes.Watched(s.ID)
	if node.Readiness == model.NeverReady {
		return nil
	}
	isNew := s.join != unobserved || !s.overdue(now)
	// Any other taint may be meant to stay, and blocks only if it keeps the node's own pods away.
	keepsItsPodsAway := !s.used && v.demand.AnyFrom(s.boughtFor)
	return slices.DeleteFunc(nodetemplate.ForeignTaints(s.pool.spec, node.Taints), func(t corev1.Taint) bool {
		return !keepsItsPodsAway && t.Key != model.UninitializedTaint && (!isNew || !nodetemplate.AwaitsAgent(t))
	})
}

// taintProblem is empty unless the server's Node has blocking taints.
func (v *View) taintProblem(s *Server, now time.Time) string {
	taints := v.blockingTaints(s, now)
	if len(taints) == 0 {
		return ""
	}
	node, _ := v.nodes.Watched(s.ID)
	return health.TaintProblem(node, taints)
}

// watchTaints follows a pending server whose Node may be kept from working by a taint.
func (f *Fleet) watchTaints(s *Server, now time.Time) {
	problem := f.taintProblem(s, now)
	if problem == "" {
		return
	}
	f.emit(Run{Job: CheckUse, After: useCheckInterval})
	if node, _ := f.nodes.Watched(s.ID); !s.toldOfTaint && now.Sub(s.RegisteredAt) >= taintPatience && now.Sub(node.Since) >= taintPatience {
		s.toldOfTaint = true
		f.notifyNode(NodeUnused, s, problem)
	}
}

// taintTimedOut closes the server's offering to its pods if a taint is why it has not
// come. The cloud controller manager serves every offering, so its taint closes them all.
func (f *Fleet) taintTimedOut(s *Server, now time.Time) {
	problem := f.taintProblem(s, now)
	if problem == "" || !f.demand.AnyFrom(s.boughtFor) {
		return
	}
	node, _ := f.nodes.Watched(s.ID)
	unused := &unusedNodes{servers: []*Server{s}, arrivals: s.boughtFor, message: problem}
	for _, o := range s.pool.offers {
		if node.Uninitialized() || o == s.pool.offerOf(s.Offering) {
			o.unused = unused
		}
	}
}

// unprovenNodes returns the Ready nodes of the offer's last purchase, if its pods still
// wait and none of its nodes is known to have taken a pod.
func (v *View) unprovenNodes(o *offer) (servers []*Server) {
	if !v.demand.AllFrom(o.last.arrivals) || o.unused != nil {
		return nil
	}
	for _, s := range o.last.servers {
		if s.used {
			return nil
		}
		if node, _ := v.nodes.Watched(s.ID); s.Phase() == server.Ready && node.Readiness == model.Ready && len(nodetemplate.ForeignTaints(s.pool.spec, node.Taints)) == 0 {
			servers = append(servers, s)
		}
	}
	return servers
}

// NodesToCheck returns the name of each Node for which it matters now whether it has a pod.
func (v *View) NodesToCheck(now time.Time) map[*Server]string {
	nodes := map[*Server]string{}
	add := func(servers ...*Server) {
		for _, s := range servers {
			if node, watched := v.nodes.Watched(s.ID); watched && !s.used && s.Phase().InTarget() {
				nodes[s] = node.Name
			}
		}
	}
	for _, p := range v.pools {
		for s := range p.pending {
			if v.demand.AnyFrom(s.boughtFor) && len(v.blockingTaints(s, now)) > 0 {
				add(s)
			}
		}
		if p.askedAgain != nil {
			add(v.unprovenNodes(p.askedAgain)...)
		}
		for _, o := range p.offers {
			if o.unused != nil {
				add(o.unused.servers...)
			}
		}
	}
	return nodes
}

// UseChecked takes in whether a pod has landed on the server's Node.
func (f *Fleet) UseChecked(s *Server, used bool, now time.Time) {
	if s.used = used; used {
		f.matchNode(s, now)
		return
	}
	s.emptyAt = now
	o := s.pool.askedAgain
	if o == nil {
		return
	}
	servers := f.unprovenNodes(o)
	if slices.Contains(servers, s) && !slices.ContainsFunc(servers, func(s *Server) bool { return s.emptyAt.Sub(s.ReadyAt) < schedulingTakes }) {
		node, _ := f.nodes.Watched(s.ID)
		o.unused = &unusedNodes{servers: servers, arrivals: o.last.arrivals, message: fmt.Sprintf(
			"Node %s is Ready and empty, yet the pods that it was bought for still wait; `kubectl describe pod` gives the scheduler's reason", node.Name)}
		f.notifyNode(NodeUnused, s, o.unused.message)
	}
}

// reopenUnused ends each closure whose pods have gone, or whose node has taken a pod after all.
func (f *Fleet) reopenUnused(p *Pool) {
	for _, o := range p.offers {
		if u := o.unused; u != nil &&
			(!f.demand.AnyFrom(u.arrivals) || slices.ContainsFunc(u.servers, func(s *Server) bool { return s.used && s.Phase() == server.Ready })) {
			o.unused = nil
		}
	}
}

// reopenAfterJoin ends the closure of an offering that has made a working node.
func (p *Pool) reopenAfterJoin(joined *offer) {
	ended := joined.unused
	for _, o := range p.offers {
		if o.unused == ended {
			o.unused = nil
		}
	}
}

// notUsed is a limiter. Once the unused nodes have gone, newer pods get one server as a test.
func (v *View) notUsed(_ *Pool, o *offer, now time.Time) (offering.Limit, bool) {
	u := o.unused
	if u == nil {
		return offering.Limit{}, false
	}
	stillThere := slices.ContainsFunc(u.servers, func(s *Server) bool { return s.Phase().InTarget() })
	return offering.Probe(status.Unused, u.message, stillThere || v.demand.AllFrom(u.arrivals) || o.group.expectsServers(now)), true
}
