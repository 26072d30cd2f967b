package fleet

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

// expanderState says whether the autoscaler lets us choose among a pool's offerings.
type expanderState uint8

const (
	noExpander expanderState = iota
	expanderWorks
	// expanderBypassed was set up, and yet a scale-up came without it.
	expanderBypassed
)

// leastWorth keeps a pod with no requests from being worth nothing.
const leastWorth = 1e-6

// Option is the autoscaler's estimate that so many nodes of a group take these pods.
type Option struct {
	Group string
	Nodes int
	Pods  []*corev1.Pod
}

// ExpectExpander records that the autoscaler has been set up to call BestOptions.
func (f *Fleet) ExpectExpander() { f.expander = expanderWorks }

// BestOptions returns the group of the best option of each pool.
func (f *Fleet) BestOptions(options []Option, now time.Time) (groups []string) {
	f.expander = expanderWorks
	rates, pods := f.LowestRates(), map[string]*offering.Pod{}
	byPool, offers := map[*Pool][]offering.Option{}, map[*Pool][]*offer{}
	for _, option := range options {
		g := f.groups[option.Group]
		if g == nil || g.offer == nil || len(g.pool.offers) == 1 {
			groups = append(groups, option.Group)
			continue
		}
		own := offering.Option{Rank: f.rank(g.pool, g.offer), Location: g.offering.Location, Nodes: option.Nodes, Capped: option.Nodes >= f.Limit(g, now).Headroom}
		own.Bought = f.alreadyBought(g.pool, g.offer, now)
		for _, pod := range option.Pods {
			name := pod.Namespace + "/" + pod.Name
			if pods[name] == nil {
				pods[name] = &offering.Pod{Name: name, Created: pod.CreationTimestamp.Time, Worth: rates.Pod(pod) + leastWorth}
			}
			own.Pods = append(own.Pods, pods[name])
		}
		byPool[g.pool], offers[g.pool] = append(byPool[g.pool], own), append(offers[g.pool], g.offer)
	}
	clear(f.chosen)
	for _, p := range f.pools {
		if len(byPool[p]) > 0 {
			choice := offering.Choose(byPool[p])
			g := offers[p][choice.Option].group
			groups, f.chosen[g] = append(groups, g.ID), choice
		}
	}
	return groups
}

// expanderMissed goes back to asking again, until the expander is next called.
func (f *Fleet) expanderMissed() {
	if f.expander == expanderWorks && len(f.chosen) == 0 {
		f.expander = expanderBypassed
		f.emit(Notice{Topic: ExpanderBypassed})
	}
}
