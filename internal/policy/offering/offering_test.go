package offering

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestEvenShare(t *testing.T) {
	assert.Equal(t, 3, EvenShare(9, 0, []int{0, 0}))
	assert.Equal(t, 4, EvenShare(10, 0, []int{0, 0}))
	assert.Equal(t, 5, EvenShare(5, 0, []int{7, 9}))
	assert.Equal(t, 1, EvenShare(5, 9, []int{0}))
	assert.Equal(t, 9, EvenShare(9, 4, nil))
}

func TestChoose(t *testing.T) {
	old, young, younger := &Pod{Name: "a", Worth: 1}, &Pod{Name: "b", Worth: 1, Created: time.Unix(1, 0)}, &Pod{Name: "c", Worth: 1, Created: time.Unix(2, 0)}
	all := []*Pod{old, young, younger}
	for name, c := range map[string]struct {
		options     []Option
		best, nodes int
	}{
		"no cheaper fallback":               {[]Option{{Rank: Rank{Price: 10}, Nodes: 3, Pods: all}, {Rank: Rank{Tier: 1, Price: 1}, Nodes: 1, Pods: all}}, 0, 3},
		"oldest pod's fallback":             {[]Option{{Nodes: 2, Pods: all[1:]}, {Rank: Rank{Tier: 1}, Nodes: 3, Pods: all}}, 1, 1},
		"pods with servers are passed over": {[]Option{{Nodes: 2, Pods: all[1:]}, {Rank: Rank{Tier: 1}, Nodes: 3, Pods: all, Bought: true}}, 0, 2},
		"no other fallback for them":        {[]Option{{Rank: Rank{Tier: 2}, Nodes: 1, Pods: all}, {Rank: Rank{Tier: 1}, Nodes: 3, Pods: all, Bought: true}}, 1, 0},
		"emptiest location first":           {[]Option{{Rank: Rank{Servers: 1}, Location: "x", Nodes: 3, Pods: all}, {Location: "y", Nodes: 3, Pods: all}}, 1, 2},
	} {
		choice := Choose(c.options, Bounds{Nodes: 10})
		assert.Equal(t, [2]int{c.best, c.nodes}, [2]int{choice.Option, choice.Nodes}, name)
	}
}
