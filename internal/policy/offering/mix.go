package offering

import (
	"cmp"
	"slices"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// maxBins is the number of bits in item.bins.
const maxBins = 63

// cheapestType plans the cheapest mix of the types in the tier and the location of one option. It
// returns the type to begin with and how many of it. The autoscaler then asks again for the pods that are left.
func cheapestType(options []Option, first int, leftOut func(*Pod) bool, oldest *Pod, bounds Bounds) (option, nodes int) {
	var peers []int
	for i, o := range options {
		if o.Rank.Tier == options[first].Rank.Tier && o.Location == options[first].Location && (!o.Bought || i == first) && len(peers) < maxBins {
			peers = append(peers, i)
		}
	}
	all := slices.Clone(peers)
	peers = slices.DeleteFunc(peers, func(i int) bool {
		return float64(options[i].Cores) < bounds.Cores && slices.ContainsFunc(all, func(j int) bool { return options[j].outgrows(options[i]) })
	})
	if len(peers) == 1 {
		return peers[0], options[peers[0]].nodesWithout(leftOut)
	}

	// Of plans that cost the same, the packer takes the one that begins with the largest type.
	slices.SortStableFunc(peers, func(a, b int) int { return cmp.Compare(options[b].Cores, options[a].Cores) })
	plan := packerFor(options, peers, leftOut).cheapest(max(1, bounds.Nodes)).bins
	for at, b := range plan {
		if o := options[peers[b]]; o.Capped || oldest == nil || slices.Contains(o.Pods, oldest) {
			for at+nodes < len(plan) && plan[at+nodes] == b {
				nodes++
			}
			return peers[b], min(nodes, o.Nodes)
		}
	}
	return first, options[first].nodesWithout(leftOut)
}

// outgrows reports whether the option is larger than another, no more expensive by the core, and takes its pods.
func (o Option) outgrows(other Option) bool {
	if o.Cores <= other.Cores || o.Rank.Price*model.Money(other.Cores) > other.Rank.Price*model.Money(o.Cores) {
		return false
	}
	takes := podsOf([]Option{o}, func(Option) bool { return true })
	return o.Capped || !slices.ContainsFunc(other.Pods, func(pod *Pod) bool { return !takes[pod] })
}

func packerFor(options []Option, peers []int, leftOut func(*Pod) bool) *packer {
	bins, takenBy := make([]bin, len(peers)), map[*Pod]uint64{}
	// An estimate that was cut short does not show which other pods the type would take.
	var capped uint64
	for b, i := range peers {
		bins[b] = options[i].bin()
		if options[i].Capped {
			capped |= 1 << b
		}
		for _, pod := range options[i].Pods {
			takenBy[pod] |= 1 << b
		}
	}
	var items []item
	for pod, mask := range takenBy {
		if !leftOut(pod) {
			items = append(items, item{size: pod.Size, worth: pod.Worth, bins: mask | capped})
		}
	}
	return newPacker(bins, items)
}

// bin describes the option's nodes. If the autoscaler needs more of them than their size
// explains, as it does for pods that must stay apart, each takes only its share of the pods.
func (o Option) bin() bin {
	b := bin{room: o.Room, slots: len(o.Pods), price: o.Rank.Price}
	items := make([]item, len(o.Pods))
	for i, pod := range o.Pods {
		items[i] = item{size: pod.Size, worth: pod.Worth, bins: 1}
		b.room = model.Size{Millicores: max(b.room.Millicores, pod.Size.Millicores), MiB: max(b.room.MiB, pod.Size.MiB)}
	}
	alone := newPacker([]bin{b}, items)
	if ours, _ := alone.greedy(alone.all(), o.Nodes, byWorth); len(ours.bins) < o.Nodes {
		b.slots = (len(o.Pods) + o.Nodes - 1) / o.Nodes
	}
	return b
}
