// Package offering chooses among the server types and locations of one pool.
package offering

import (
	"cmp"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// Rank is an offering's place among those of its pool. Lower is better, field by field.
type Rank struct {
	// Tier is 0 for the pool's own types and locations, and counts up with each fallback.
	Tier int
	// Servers is how many the pool has in the offering's location.
	Servers int
	// Price is hourly, with the address.
	Price model.Money
}

// Before reports whether r is to be bought in preference to other.
func (r Rank) Before(other Rank) bool {
	return cmp.Or(cmp.Compare(r.Tier, other.Tier), cmp.Compare(r.Servers, other.Servers), cmp.Compare(r.Price, other.Price)) < 0
}

// EvenShare returns how many of n new servers go to a location that has own
// servers, if each goes to the emptiest location. It is 1 at least.
func EvenShare(n, own int, others []int) int {
	share := 1
	for ; share < n; share++ {
		// Before it gets one more, the others must be brought up to its level.
		needed := share + 1
		for _, servers := range others {
			needed += max(0, own+share-servers)
		}
		if needed > n {
			break
		}
	}
	return share
}
