package harness

import (
	"cmp"
	"slices"
	"time"
)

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
			if size[v] <= m.min || slices.ContainsFunc(a.deletions, func(d deletion) bool { return d.host == m.host }) {
				continue
			}
			candidates++
			options, _ := a.options(v)
			if m.dead {
				underused = append(underused, candidate{m, v, options.ScaleDownUnreadyTime})
			} else if cpu, memory := m.shares(); max(cpu, memory) < options.ScaleDownUtilizationThreshold {
				underused = append(underused, candidate{m, v, options.ScaleDownUnneededTime})
			}
		}
	}
	unneeded := a.simulateRemovals(underused)
	if candidates > 0 && !paused && time.Since(a.scaledUpAt) >= max(a.DelayAfterAdd, time.Second) {
		a.remove(unneeded, sizes(views))
	}
	for _, h := range a.hosts {
		if since := a.unneeded[h]; !since.Equal(h.markedAt) && !h.drained {
			h.markedAt = since
			a.publish(h)
		}
	}
}

// simulateRemovals keeps the nodes whose pods fit elsewhere, and runs their timers.
func (a *Autoscaler) simulateRemovals(underused []candidate) []candidate {
	slices.SortStableFunc(underused, func(a, b candidate) int { return cmp.Compare(min(1, len(a.pods)), min(1, len(b.pods))) })
	since, room := map[*host]time.Time{}, make([]space, len(a.hosts))
	for i, h := range a.hosts {
		room[i] = h.space
	}
	unneeded := slices.DeleteFunc(underused, func(c candidate) bool {
		if slices.ContainsFunc(c.pods, func(p *Pod) bool { return p.Pinned }) || room[slices.Index(a.hosts, c.host)].usedMi > c.usedMi {
			return true
		}
		trial := slices.Clone(room)
		for _, p := range c.pods {
			at := 0
			for ; at < len(a.hosts); at++ {
				if h := a.hosts[at]; h != c.host && !h.dead && !h.drained && since[h].IsZero() && trial[at].fits(p) {
					break
				}
			}
			if at == len(a.hosts) {
				return true
			}
			trial[at].add(p, 1)
		}
		room, since[c.host] = trial, cmp.Or(a.unneeded[c.host], time.Now())
		return false
	})
	a.unneeded = since
	return unneeded
}

func (a *Autoscaler) remove(unneeded []candidate, size map[*view]int) {
	for v := range size {
		size[v] -= a.deleting(v.ID())
	}
	for _, c := range unneeded {
		if time.Since(a.unneeded[c.host]) >= c.after && size[c.group] > c.min && a.startDeletion(c) {
			size[c.group]--
		}
	}
	if len(a.Waiting) > 0 {
		a.Schedule()
	}
}
