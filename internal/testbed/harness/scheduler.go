package harness

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// space is a node as the scheduler sees it, real or simulated.
type space struct {
	name            string
	labels          map[string]string
	millicores, mib int64
	// closed is set by a cordon, and by any taint that keeps pods off.
	closed bool

	// pods leaves out those of DaemonSets and those that are stopping, which only take room.
	pods                    []*Pod
	usedMillicores, usedMiB int64
	alone                   int
}

// describe takes all but the use of the node from its Node.
func (s *space) describe(node *corev1.Node) {
	allocatable := node.Status.Allocatable
	s.name, s.labels = node.Name, node.Labels
	s.millicores, s.mib = allocatable.Cpu().MilliValue(), allocatable.Memory().Value()>>20
	s.closed = node.Spec.Unschedulable || slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule })
}

func (s *space) clone() *space {
	other := *s
	other.pods = slices.Clip(s.pods) // A simulation only appends.
	return &other
}

func (s *space) label(key string) string {
	if key == corev1.LabelHostname {
		return s.name
	}
	return s.labels[key]
}

func (s *space) selectedBy(p *Pod) bool {
	for key, value := range p.Selector {
		if s.label(key) != value {
			return false
		}
	}
	return true
}

// fits checks all that depends on this node alone.
func (s *space) fits(p *Pod) bool {
	if s.usedMillicores+p.Millicores > s.millicores || s.usedMiB+p.MiB > s.mib || (p.Alone && s.alone > 0) || (s.closed && !p.Tolerant) {
		return false
	}
	return (p.volumeNode == "" || p.volumeNode == s.name) && s.selectedBy(p)
}

// take claims a pod's room, or gives it back if n is -1.
func (s *space) take(p *Pod, n int64) {
	s.usedMillicores, s.usedMiB = s.usedMillicores+n*p.Millicores, s.usedMiB+n*p.MiB
	if p.Alone {
		s.alone += int(n)
	}
}

func (s *space) add(p *Pod) {
	s.take(p, 1)
	s.pods = append(s.pods, p)
}

func (s *space) remove(p *Pod) {
	s.take(p, -1)
	s.pods = slices.DeleteFunc(s.pods, func(other *Pod) bool { return other == p })
}

func (s *space) shares() (cpu, memory float64) {
	return float64(s.usedMillicores) / float64(s.millicores), float64(s.usedMiB) / float64(s.mib)
}

// layout is all nodes of a cluster, real or simulated.
type layout []*space

func (l layout) clone() layout {
	other := make(layout, len(l))
	for i, s := range l {
		other[i] = s.clone()
	}
	return other
}

// fits adds the pod's spread to the check. As in Kubernetes, closed nodes count towards the skew.
func (l layout) fits(s *space, p *Pod) bool {
	if !s.fits(p) || p.Spread == "" {
		return s.fits(p)
	}
	counts := map[string]int{}
	for _, other := range l {
		if domain := other.label(p.Spread); domain != "" && other.selectedBy(p) {
			counts[domain] += len(slices.DeleteFunc(slices.Clone(other.pods), func(q *Pod) bool { return q.Workload != p.Workload }))
		}
	}
	count, labelled := counts[s.label(p.Spread)]
	return labelled && count == slices.Min(slices.Collect(maps.Values(counts)))
}

// layout returns the real nodes, in the order of the hosts.
func (c *Cluster) layout() layout {
	l := make(layout, len(c.hosts))
	for i, h := range c.hosts {
		l[i] = &h.space
	}
	return l
}

// placePods gives a node to each waiting pod that fits one.
func (c *Cluster) placePods() {
	if len(c.Waiting) == 0 {
		return
	}
	l := c.layout()
	c.Waiting = slices.DeleteFunc(c.Waiting, func(p *Pod) bool {
		if h := c.bestHost(l, p); h != nil {
			c.bind(p, h)
		}
		c.publish(p)
		return p.host != nil
	})
}

func (c *Cluster) bind(p *Pod, h *host) {
	h.add(p)
	p.host, p.ready, p.Placed = h, time.Now().Add(p.StartTime), cmp.Or(p.Placed, time.Now())
	if p.Moves > 0 {
		p.Unplaced += time.Since(p.born)
	}
	if p.LocalVolume && p.volumeNode == "" {
		p.volumeNode = h.name
		c.provision(p.claimName(), h.name)
	}
}

// takesPods is false for a Node without its server's provider id, which the model takes for unusable.
func (h *host) takesPods() bool { return h.node.Spec.ProviderID == ProviderID(h.id) }

// bestHost avoids the Nodes that the autoscaler has marked, and then takes the emptiest.
func (c *Cluster) bestHost(l layout, p *Pod) (best *host) {
	var bestScore float64
	for _, h := range c.hosts {
		if !l.fits(&h.space, p) || !h.takesPods() {
			continue
		}
		with := h.space
		with.take(p, 1)
		cpu, memory := with.shares()
		score := cpu + memory
		if c.Pack {
			score = -score
		}
		if hasTaint(h.node, candidateTaint) && !p.Tolerant {
			score += 10
		}
		if best == nil || score < bestScore {
			best, bestScore = h, score
		}
	}
	return best
}
