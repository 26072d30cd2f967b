package harness

import (
	"slices"
	"time"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
)

// deletion is the autoscaler's work on one node, which goes on between its loops.
type deletion struct {
	*host
	// group is the id under which the autoscaler counts the deletion.
	group string
	// provider is the process that named that group.
	provider *hetzner.CloudProvider
	// drains is set if the node has pods, and so takes the only drain slot.
	drains bool
	ends   time.Time
}

// startDeletion taints the node, unless it needs the drain slot and that is taken.
func (a *Autoscaler) startDeletion(c candidate) bool {
	d := deletion{host: c.host, group: c.group.ID(), provider: a.Provider, drains: len(c.pods) > 0}
	if d.drains && slices.ContainsFunc(a.deletions, func(other deletion) bool { return other.drains }) {
		return false
	}
	var stopTime time.Duration
	for _, p := range c.pods {
		stopTime = max(stopTime, p.StopTime)
	}
	d.ends = time.Now().Add(a.DeleteDelay + stopTime)
	c.drained, c.drainedAt = true, time.Now()
	a.publish(c.host)
	a.evict(c.host)
	a.deletions = append(a.deletions, d)
	a.endDeletions()
	return true
}

// endDeletions deletes the nodes whose pods have stopped. The autoscaler looks each
// node's group up again, and never frees a drain slot that it took under another id.
func (a *Autoscaler) endDeletions() {
	a.deletions = slices.DeleteFunc(a.deletions, func(d deletion) bool {
		g := a.Provider.NodeGroupForNode(d.node)
		moved := g != nil && g.ID() != d.group
		if moved && d.provider == a.Provider {
			a.FailNowf("a Node changed its group during its deletion", "%s went from %s to %s", d.node.Name, d.group, g.ID())
		}
		if time.Now().Before(d.ends) {
			return false
		}
		if g == nil || a.DeleteNodes(g, d.node) != nil {
			d.drained = false
			a.publish(d.host)
		} else if moved && a.Kubernetes != nil && a.Kubernetes.workedSince(d.drainedAt) { // Only the taint tells a new provider of the deletion.
			a.FailNowf("the autoscaler has lost its drain slot", "%s went from %s to %s", d.node.Name, d.group, g.ID())
		}
		return true
	})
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
