package offering

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"
)

// Pod is a waiting pod.
type Pod struct {
	Name    string
	Created time.Time
	// Worth weighs its requests against those of other pods. It is above zero.
	Worth float64
}

// Option is the autoscaler's estimate for one offering: so many nodes take these pods.
type Option struct {
	Rank     Rank
	Location string
	Nodes    int
	Pods     []*Pod
	// Capped means that the pool's room cut the estimate short, so more pods may fit.
	Capped bool
}

// Choose returns the best of a pool's options, and how many of its nodes to buy.
// The autoscaler asks again for the pods that are left.
//
// Only options that take the oldest pod compete, so that a stream of pods for one
// offering cannot starve a pod that needs another.
func Choose(options []Option) (best, nodes int) {
	oldest := oldestPod(options)
	best = -1
	for i, o := range options {
		if (o.Capped || oldest == nil || slices.Contains(o.Pods, oldest)) && (best < 0 || compare(o, options[best]) < 0) {
			best = i
		}
	}
	chosen := options[best]

	var cheaperType bool
	elsewhere := map[string]int{}
	takenEarlier := map[*Pod]bool{}
	for _, o := range options {
		switch {
		case o.Rank.Tier < chosen.Rank.Tier:
			for _, pod := range o.Pods {
				takenEarlier[pod] = true
			}
		case o.Rank.Tier > chosen.Rank.Tier:
		case o.Location == chosen.Location:
			cheaperType = cheaperType || o.Rank.Price < chosen.Rank.Price
		case oldest == nil || slices.Contains(o.Pods, oldest):
			elsewhere[o.Location] = o.Rank.Servers
		}
	}

	nodes = chosen.Nodes
	if len(takenEarlier) > 0 { // A fallback is only for the pods that need it.
		needy := slices.DeleteFunc(slices.Clone(chosen.Pods), func(pod *Pod) bool { return takenEarlier[pod] })
		nodes = int(math.Ceil(float64(nodes)*worth(needy)/worth(chosen.Pods) - 1e-9))
	}
	share := EvenShare(nodes, chosen.Rank.Servers, slices.Collect(maps.Values(elsewhere)))
	if cheaperType { // The last node may be half empty, so its pods are priced anew.
		nodes--
	}
	return best, max(1, min(nodes, share))
}

func compare(a, b Option) int {
	return cmp.Or(
		cmp.Compare(a.Rank.Tier, b.Rank.Tier), cmp.Compare(a.Rank.Servers, b.Rank.Servers),
		cmp.Compare(a.costPerWorth(), b.costPerWorth()), cmp.Compare(a.Rank.Price, b.Rank.Price),
	)
}

// costPerWorth has single precision, so that rounding does not decide between equals.
func (o Option) costPerWorth() float32 {
	return float32(float64(o.Rank.Price) * float64(o.Nodes) / worth(o.Pods))
}

func worth(pods []*Pod) (sum float64) {
	for _, pod := range pods {
		sum += pod.Worth
	}
	return sum
}

func oldestPod(options []Option) (oldest *Pod) {
	for _, o := range options {
		for _, pod := range o.Pods {
			if oldest == nil || cmp.Or(pod.Created.Compare(oldest.Created), cmp.Compare(pod.Name, oldest.Name)) < 0 {
				oldest = pod
			}
		}
	}
	return oldest
}
