package harness

import (
	"slices"
	"strconv"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
)

const (
	// DeletionTaint is the autoscaler's taint on a Node that it is about to delete.
	DeletionTaint = "ToBeDeletedByClusterAutoscaler"
	// candidateTaint is its taint on an unneeded Node.
	candidateTaint = "DeletionCandidateOfClusterAutoscaler"

	// deletionTime is how long the autoscaler leaves a Node with DeletionTaint alone.
	deletionTime = 5 * time.Minute
	// evictionTimeout is how long it retries an eviction that a budget refuses.
	evictionTimeout = 2 * time.Minute
)

func taintSince(key string, effect corev1.TaintEffect, since time.Time) corev1.Taint {
	return corev1.Taint{Key: key, Value: strconv.FormatInt(since.Unix(), 10), Effect: effect}
}

func drainTaint(since time.Time) corev1.Taint {
	return taintSince(DeletionTaint, corev1.TaintEffectNoSchedule, since)
}

// beingDeleted is false for a taint that is old, or whose value is no time.
func beingDeleted(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		if t.Key != DeletionTaint {
			return false
		}
		since, err := strconv.ParseInt(t.Value, 10, 64)
		return err == nil && time.Since(time.Unix(since, 0)) < deletionTime
	})
}

// deletion is the autoscaler's work on one node, which goes on between its loops.
type deletion struct {
	*host
	// group is the id under which the autoscaler counts the deletion.
	group string
	// provider is the process that named that group.
	provider *hetzner.CloudProvider
	// drains is set if the node has pods, and so takes the only drain slot.
	drains bool
	began  time.Time
	// unevicted holds the pods that were on the node at the start and have not been evicted.
	unevicted []*Pod
}

// startDeletion taints the node, unless it needs the drain slot and that is taken.
func (a *Autoscaler) startDeletion(c candidate) bool {
	d := &deletion{host: c.host, group: c.group.ID(), provider: a.Provider, drains: !c.empty(), began: time.Now(), unevicted: slices.Clone(c.pods)}
	if d.drains && slices.ContainsFunc(a.deletions, func(other *deletion) bool { return other.drains }) {
		return false
	}
	a.editNode(c.host, func(node *corev1.Node) { setTaint(node, drainTaint(d.began)) })
	a.deletions = append(a.deletions, d)
	return true
}

// empty ignores the pods that the autoscaler no longer waits for.
func (h *host) empty() bool { return len(h.pods) == 0 && h.stopped() }

func (h *host) stopped() bool {
	return !slices.ContainsFunc(h.stopping, func(s stoppingPod) bool { return !s.overdue() })
}

// advanceDeletions evicts pods, and deletes the nodes whose pods have stopped.
func (a *Autoscaler) advanceDeletions() {
	if len(a.deletions) == 0 {
		return
	}
	for _, d := range a.deletions {
		if time.Since(d.began) >= a.DeleteDelay {
			d.unevicted = slices.DeleteFunc(d.unevicted, func(p *Pod) bool { return p.host != d.host || a.api.evictForAutoscaler(p.Name) })
		}
	}
	a.Schedule()
	a.deletions = slices.DeleteFunc(a.deletions, a.endDeletion)
}

// endDeletion reports whether the deletion is over, for good or ill. The autoscaler looks
// the node's group up again, and never frees a drain slot that it took under another id.
func (a *Autoscaler) endDeletion(d *deletion) bool {
	g := a.Provider.NodeGroupForNode(overGRPC(d.node))
	moved := g != nil && g.ID() != d.group
	if moved && d.provider == a.Provider {
		a.FailNowf("a Node changed its group during its deletion", "%s went from %s to %s", d.name, d.group, g.ID())
	}
	refused := len(d.unevicted) > 0 && time.Since(d.began) >= a.DeleteDelay+evictionTimeout
	if !refused && (time.Since(d.began) < a.DeleteDelay || len(d.unevicted) > 0 || !d.stopped()) {
		return false
	}
	if refused || g == nil || a.DeleteNodes(g, overGRPC(d.node)) != nil {
		a.editNode(d.host, func(node *corev1.Node) { removeTaint(node, DeletionTaint) })
	} else if moved && a.Kubernetes != nil && a.Kubernetes.workedSince(d.began) { // Only the taint tells a new provider of the deletion.
		a.FailNowf("the autoscaler has lost its drain slot", "%s went from %s to %s", d.name, d.group, g.ID())
	}
	synctest.Wait()
	return true
}

// deleting counts the deletions that are under way in a group.
func (a *Autoscaler) deleting(group string) (n int) {
	for _, d := range a.deletions {
		if d.group == group {
			n++
		}
	}
	return n
}

func (a *Autoscaler) isDeleting(h *host) bool {
	return slices.ContainsFunc(a.deletions, func(d *deletion) bool { return d.host == h })
}
