package offering

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// maxSearched bounds the search for the cheapest mix. Beyond it, nodes are taken by their price for what they hold.
const maxSearched = 2000

// bin is a type of node that pods can be packed onto.
type bin struct {
	room model.Size
	// slots is how many pods it takes at most.
	slots int
	price model.Money
}

// item is some pods that are alike.
type item struct {
	size  model.Size
	worth float64
	// bins has a bit for each bin that takes them.
	bins  uint64
	count int
}

// packer finds the cheapest nodes for some pods. It fills each node with the largest
// pods first, as the autoscaler does, and tries every sequence of types for the last few.
type packer struct {
	bins  []bin
	items []item
	known map[string]mix
}

// mix is some nodes, as the indexes of their bins.
type mix struct {
	bins  []int
	price model.Money
}

// newPacker leaves out the pods that fit no bin.
func newPacker(bins []bin, pods []item) *packer {
	p := &packer{bins: bins, known: map[string]mix{}}
	counts := map[item]int{}
	for _, pod := range pods {
		for i, b := range bins {
			if !b.room.Holds(pod.size) || b.slots < 1 {
				pod.bins &^= 1 << i
			}
		}
		if pod.bins != 0 {
			counts[pod]++
		}
	}
	for kind, count := range counts {
		kind.count = count
		p.items = append(p.items, kind)
	}
	slices.SortFunc(p.items, func(a, b item) int {
		return cmp.Or(cmp.Compare(b.worth, a.worth), cmp.Compare(b.size.Millicores, a.size.Millicores), cmp.Compare(b.size.MiB, a.size.MiB), cmp.Compare(a.bins, b.bins))
	})
	return p
}

func (p *packer) all() []int {
	counts := make([]int, len(p.items))
	for i, kind := range p.items {
		counts[i] = kind.count
	}
	return counts
}

// fill returns the pods that are left beside one node of a bin, and the worth of those that it takes.
func (p *packer) fill(b int, counts []int) (left []int, worth float64) {
	room, slots := p.bins[b].room, p.bins[b].slots
	left = slices.Clone(counts)
	for i, kind := range p.items {
		for kind.bins&(1<<b) != 0 && left[i] > 0 && slots > 0 && room.Holds(kind.size) {
			room = room.Minus(kind.size)
			slots--
			left[i]--
			worth += kind.worth
		}
	}
	return left, worth
}

// bestNode returns the bin with the highest score for one node, and what it leaves. The bin is -1 if no pod is left.
func (p *packer) bestNode(counts []int, score func(b bin, worth float64) float64) (best int, left []int) {
	best, highest := -1, 0.0
	for i, b := range p.bins {
		rest, worth := p.fill(i, counts)
		if s := score(b, worth); worth > 0 && (best < 0 || s > highest || (s == highest && b.price < p.bins[best].price)) {
			best, highest, left = i, s, rest
		}
	}
	return best, left
}

func byValue(b bin, worth float64) float64 { return worth / float64(max(1, b.price)) }
func byWorth(_ bin, worth float64) float64 { return worth }

// greedy takes up to so many nodes, each by its score.
func (p *packer) greedy(counts []int, nodes int, score func(bin, float64) float64) (m mix, left []int) {
	for len(m.bins) < nodes {
		b, rest := p.bestNode(counts, score)
		if b < 0 {
			break
		}
		m.bins, m.price, counts = append(m.bins, b), m.price+p.bins[b].price, rest
	}
	return m, counts
}

// cheapest returns the cheapest nodes for all pods or, if those are more than room, the nodes that take the most.
func (p *packer) cheapest(room int) mix {
	const searchedNodes = 4
	fewest, _ := p.greedy(p.all(), room+1, byWorth)
	if len(fewest.bins) > room {
		fewest, _ = p.greedy(p.all(), room, byWorth)
		return fewest
	}
	// Only the last few nodes can be wasted in part, so the first ones are simply the best value.
	bulk, left := p.greedy(p.all(), len(fewest.bins)-searchedNodes, byValue)
	tail := p.search(left)
	if len(bulk.bins)+len(tail.bins) > room {
		return fewest
	}
	return mix{slices.Concat(bulk.bins, tail.bins), bulk.price + tail.price}
}

func (p *packer) search(counts []int) (best mix) {
	if len(p.known) >= maxSearched {
		best, _ = p.greedy(counts, math.MaxInt, byValue)
		return best
	}
	key := fmt.Sprint(counts)
	if found, known := p.known[key]; known {
		return found
	}
	for b := range p.bins {
		left, worth := p.fill(b, counts)
		if worth == 0 {
			continue
		}
		rest := p.search(left)
		m := mix{append([]int{b}, rest.bins...), rest.price + p.bins[b].price}
		if best.bins == nil || cmp.Or(cmp.Compare(m.price, best.price), cmp.Compare(len(m.bins), len(best.bins))) < 0 {
			best = m
		}
	}
	p.known[key] = best
	return best
}
