package offering

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
)

// leastWorth keeps a pod with no requests from being worth nothing.
const leastWorth = 1e-6

// Estimate is the autoscaler's estimate that so many nodes of an offer take these pods.
type Estimate struct {
	Offer *Offer
	Nodes int
	Pods  []*corev1.Pod
	// Headroom is how much its group could grow.
	Headroom int
}

// Choose returns the best of the pool's estimates. The rates weigh the pods against each other.
func (p *Pool) Choose(estimates []Estimate, rates cost.Rates, now time.Time) Choice {
	pods := map[string]*Pod{}
	options := make([]Option, len(estimates))
	for i, e := range estimates {
		options[i] = Option{
			Rank: p.Rank(e.Offer), Location: e.Offer.Location, Nodes: e.Nodes, Capped: e.Nodes >= e.Headroom, Bought: p.AlreadyBought(e.Offer, now),
			Cores: int(p.Project.Catalog.Type(e.Offer.Offering).Size().Millicores / 1000), Room: p.Allocatable(e.Offer).Minus(p.Daemons),
		}
		for _, pod := range e.Pods {
			name := pod.Namespace + "/" + pod.Name
			if pods[name] == nil {
				pods[name] = &Pod{Name: name, Created: pod.CreationTimestamp.Time, Worth: rates.Pod(pod) + leastWorth, Size: fit.SizeOf(pod)}
			}
			options[i].Pods = append(options[i].Pods, pods[name])
		}
	}
	bounds := Bounds{Nodes: p.Servers.Room()}
	if !p.Spec.Replace.Consolidate { // That merges small nodes later, and would shrink a large one that was bought for one pod.
		// Near the maximum, the slots that are left must still be able to double the pool.
		bounds.Cores = max(smallestShare, 1/float64(max(1, bounds.Nodes))) * float64(p.Servers.Cores())
	}
	return Choose(options, bounds)
}
