package offering

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// Pod is a waiting pod.
type Pod struct {
	Name    string
	Created time.Time
	// Worth weighs its requests against those of other pods. It is above zero.
	Worth float64
	Size  model.Size
}

// Option is the autoscaler's estimate for one offering: so many nodes take these pods.
type Option struct {
	Rank     Rank
	Location string
	Cores    int
	// Room is what one node has for these pods.
	Room  model.Size
	Nodes int
	Pods  []*Pod
	// Capped means that the pool's room cut the estimate short, so more pods may fit.
	Capped bool
	// Bought means that the pods which need this offering already have servers on their way.
	Bought bool
}

// Bounds is what the pool's size means for a purchase.
type Bounds struct {
	// Nodes is how many the maximum allows.
	Nodes int
	// Cores is the size below which a type is bought only if no larger one is as cheap by the core.
	Cores float64
}

// Choice is the best of a pool's options.
type Choice struct {
	// Option is its index.
	Option int
	// Nodes is how many of its nodes to buy, and Needed how many the pods need that have no better place.
	Nodes, Needed int
}

// Choose returns the best of a pool's options, and how many of its nodes to buy.
// The autoscaler asks again for the pods that are left.
//
// Only options that take the oldest pod compete, so that a stream of pods for one
// offering cannot starve a pod that needs another.
//
// The pods of an option that has been bought have their servers, so it is chosen only if no other pods are left.
func Choose(options []Option, bounds Bounds) Choice {
	served := servedPods(options)
	oldest := oldestPod(options, served)
	if bought := slices.IndexFunc(options, func(o Option) bool { return o.Bought }); bought >= 0 && oldest == nil {
		return Choice{Option: bought}
	}
	best := -1
	for i, o := range options {
		if ((o.Capped && !o.Bought) || oldest == nil || slices.Contains(o.Pods, oldest)) && (best < 0 || compare(o, options[best]) < 0) {
			best = i
		}
	}

	// A fallback is only for the pods that need it.
	takenEarlier := podsOf(options, func(o Option) bool { return o.Rank.Tier < options[best].Rank.Tier })
	leftOut := func(pod *Pod) bool { return takenEarlier[pod] || served[pod] }
	best, nodes := cheapestType(options, best, leftOut, oldest, bounds)
	chosen := options[best]

	elsewhere := map[string]int{}
	for _, o := range options {
		if o.Rank.Tier == chosen.Rank.Tier && o.Location != chosen.Location && (oldest == nil || slices.Contains(o.Pods, oldest)) {
			elsewhere[o.Location] = o.Rank.Servers
		}
	}
	share := EvenShare(chosen.nodesWithout(leftOut), chosen.Rank.Servers, slices.Collect(maps.Values(elsewhere)))
	others := podsOf(options, func(o Option) bool {
		return o.Rank.Before(chosen.Rank) || (o.Rank.Tier == chosen.Rank.Tier && o.Location != chosen.Location)
	})
	return Choice{Option: best, Nodes: max(1, min(nodes, share)), Needed: chosen.nodesWithout(func(pod *Pod) bool { return others[pod] })}
}

// nodesWithout scales the option's nodes to the pods that are left.
func (o Option) nodesWithout(leftOut func(*Pod) bool) int {
	left := slices.DeleteFunc(slices.Clone(o.Pods), leftOut)
	if len(left) == len(o.Pods) {
		return o.Nodes
	}
	return int(math.Ceil(float64(o.Nodes)*worth(left)/worth(o.Pods) - 1e-9))
}

// servedPods returns those that need an option which has been bought.
func servedPods(options []Option) map[*Pod]bool {
	served := map[*Pod]bool{}
	for _, bought := range options {
		if bought.Bought {
			better := podsOf(options, func(o Option) bool { return o.Rank.Before(bought.Rank) })
			for _, pod := range bought.Pods {
				served[pod] = served[pod] || !better[pod]
			}
		}
	}
	return served
}

func podsOf(options []Option, matches func(Option) bool) map[*Pod]bool {
	pods := map[*Pod]bool{}
	for _, o := range options {
		if matches(o) {
			for _, pod := range o.Pods {
				pods[pod] = true
			}
		}
	}
	return pods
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

func oldestPod(options []Option, served map[*Pod]bool) (oldest *Pod) {
	for _, o := range options {
		for _, pod := range o.Pods {
			if !served[pod] && (oldest == nil || cmp.Or(pod.Created.Compare(oldest.Created), cmp.Compare(pod.Name, oldest.Name)) < 0) {
				oldest = pod
			}
		}
	}
	return oldest
}
