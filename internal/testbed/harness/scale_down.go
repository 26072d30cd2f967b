package harness

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
)

// ScaleDownDisabled is the annotation that keeps the autoscaler from removing a Node.
const ScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

// candidate is a node that may be removed after it has been unneeded for so long.
type candidate struct {
	member
	group *view
	after time.Duration
}

func sizes(views []*view) map[*view]int {
	sizes := make(map[*view]int, len(views))
	for _, v := range views {
		sizes[v] = v.TargetSize()
	}
	return sizes
}

func (a *Autoscaler) scaleDown(views []*view, paused bool) {
	var underused []candidate
	candidates, size := 0, sizes(views)
	for _, v := range slices.Backward(views) {
		for _, m := range v.nodes {
			if size[v] <= m.min || a.isDeleting(m.host) {
				continue
			}
			candidates++
			if time.Now().Before(a.unremovable[m.host]) || m.node.Annotations[ScaleDownDisabled] == "true" {
				continue
			}
			switch options, _ := a.options(v); {
			case m.utilization() > options.ScaleDownUtilizationThreshold:
			case m.dead:
				underused = append(underused, candidate{m, v, options.ScaleDownUnreadyTime})
			default:
				underused = append(underused, candidate{m, v, options.ScaleDownUnneededTime})
			}
		}
	}
	unneeded := a.simulateRemovals(underused)
	if candidates > 0 && !paused && time.Since(a.scaledUpAt) >= max(a.DelayAfterAdd, time.Second) {
		a.remove(unneeded, sizes(views))
	}
	a.markUnneeded()
}

// utilization counts the pods of DaemonSets, but not those that are long overdue.
func (h *host) utilization() float64 {
	counted := h.space
	for _, s := range h.stopping {
		if s.overdue() {
			counted.take(s.Pod, -1)
		}
	}
	cpu, memory := counted.shares()
	return max(cpu, memory)
}

// markUnneeded keeps the soft taint on exactly the unneeded Nodes.
func (a *Autoscaler) markUnneeded() {
	for _, h := range a.hosts {
		switch since, unneeded := a.unneeded[h]; {
		case unneeded == hasTaint(h.node, candidateTaint), hasTaint(h.node, DeletionTaint):
		case unneeded:
			a.editNode(h, func(node *corev1.Node) {
				setTaint(node, taintSince(candidateTaint, corev1.TaintEffectPreferNoSchedule, since))
			})
		default:
			a.editNode(h, func(node *corev1.Node) { removeTaint(node, candidateTaint) })
		}
	}
}

// simulateRemovals keeps the nodes whose pods can move, and runs their timers. The timer of
// any other node is lost, and one whose simulation fails is not tried again for RecheckTime.
func (a *Autoscaler) simulateRemovals(underused []candidate) []candidate {
	before := a.unneeded
	if a.unneeded = map[*host]time.Time{}; len(underused) == 0 {
		return nil
	}
	// Empty nodes come first, and then those that were unneeded in the last loop.
	rank := func(c candidate) int {
		rank := 0
		if !c.empty() {
			rank += 2
		}
		if before[c.host].IsZero() {
			rank++
		}
		return rank
	}
	slices.SortStableFunc(underused, func(a, b candidate) int { return cmp.Compare(rank(a), rank(b)) })
	s := a.newSimulation()
	return slices.DeleteFunc(underused, func(c candidate) bool {
		if !s.remove(c.name) {
			a.unremovable[c.host] = time.Now().Add(a.RecheckTime)
			return true
		}
		a.unneeded[c.host] = cmp.Or(before[c.host], time.Now())
		return false
	})
}

// simulation is the cluster as it would be without the nodes that were found unneeded so far.
// Every other node is a destination, whether or not the autoscaler may remove it.
type simulation struct {
	layout
	// allowed is what is left of each budget.
	allowed map[*policyv1.PodDisruptionBudget]int32
}

// newSimulation first finds room for the pods of the drains that are under way.
func (a *Autoscaler) newSimulation() *simulation {
	s := &simulation{allowed: map[*policyv1.PodDisruptionBudget]int32{}}
	for _, budget := range a.api.currentBudgets() {
		s.allowed[budget] = budget.Status.DisruptionsAllowed
	}
	for _, h := range a.hosts {
		if a.isDeleting(h) || !h.takesPods() {
			s.layout = append(s.layout, h.drained())
		} else {
			s.layout = append(s.layout, h.clone())
		}
	}
	for _, d := range a.deletions {
		s.place(d.pods)
	}
	return s
}

// drained returns the node with no pods and no room. It still counts towards the skew of a spread.
func (s *space) drained() *space {
	return &space{name: s.name, labels: s.labels, millicores: -1, closed: true}
}

// remove takes a node out if all its pods can move, those that the simulation put there included.
func (s *simulation) remove(name string) bool {
	at := slices.IndexFunc(s.layout, func(node *space) bool { return node.name == name })
	moving := s.layout[at].pods
	if slices.ContainsFunc(moving, s.blocks) {
		return false
	}
	trial := slices.Clone(s.layout)
	if len(moving) > 0 {
		trial = trial.clone()
	}
	trial[at] = trial[at].drained()
	if !trial.place(moving) {
		return false
	}
	s.layout = slices.Delete(trial, at, at+1)
	for budget := range s.allowed {
		for _, p := range moving {
			if covers(budget, p.Workload) {
				s.allowed[budget]--
			}
		}
	}
	return true
}

// blocks applies the eviction rules under the default flags.
func (s *simulation) blocks(p *Pod) bool {
	if p.Annotations[SafeToEvict] == "true" {
		return false
	}
	for budget, allowed := range s.allowed {
		if covers(budget, p.Workload) && allowed < 1 {
			return true
		}
	}
	return p.Pinned || p.Annotations[SafeToEvict] == "false" || p.EmptyDir || p.Owner == Operator || p.Owner == NoOwner
}

// place puts each pod on the first node that takes it, and reports whether all found one.
func (l layout) place(moving []*Pod) bool {
	for _, p := range moving {
		at := slices.IndexFunc(l, func(s *space) bool { return l.fits(s, p) })
		if at < 0 {
			return false
		}
		l[at].add(p)
	}
	return true
}

func (a *Autoscaler) remove(unneeded []candidate, size map[*view]int) {
	for v := range size {
		size[v] -= a.deleting(v.ID())
	}
	before := len(a.deletions)
	for _, c := range unneeded {
		if time.Since(a.unneeded[c.host]) >= c.after && size[c.group] > c.min && a.startDeletion(c) {
			size[c.group]--
		}
	}
	if len(a.deletions) > before {
		a.advanceDeletions()
	}
}
