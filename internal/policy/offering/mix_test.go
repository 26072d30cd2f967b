package offering

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

type serverType struct {
	name  string
	cores int
	price model.Money
}

var (
	cx    = []serverType{{"cx23", 2, 96}, {"cx33", 4, 144}, {"cx43", 8, 264}, {"cx53", 16, 481}}
	cpx62 = serverType{"cpx62", 16, 2091}
)

func (t serverType) room() int64 { return int64(t.cores)*1000 - 100 }

// estimate packs the largest pods first onto up to so many nodes, as the autoscaler does. It returns the pods of each node.
func (t serverType) estimate(pods []*Pod, most int) (nodes [][]*Pod) {
	var free []int64
	for _, pod := range pods {
		at := slices.IndexFunc(free, func(left int64) bool { return left >= pod.Size.Millicores })
		if at < 0 && len(nodes) < most && pod.Size.Millicores <= t.room() {
			at, free, nodes = len(nodes), append(free, t.room()), append(nodes, nil)
		}
		if at >= 0 {
			free[at] -= pod.Size.Millicores
			nodes[at] = append(nodes[at], pod)
		}
	}
	return nodes
}

// buyAll asks Choose again and again, as the autoscaler does until no pod is left or the pool is full.
func buyAll(types []serverType, bounds Bounds, millicores ...int64) (bought []string, price model.Money) {
	var pods []*Pod
	for i, size := range slices.Backward(slices.Sorted(slices.Values(millicores))) {
		pods = append(pods, &Pod{Name: fmt.Sprint(i), Worth: float64(size), Size: model.Size{Millicores: size}})
	}
	for len(pods) > 0 && bounds.Nodes > 0 {
		usable := slices.DeleteFunc(slices.Clone(types), func(t serverType) bool { return len(t.estimate(pods, 1)) == 0 })
		options := make([]Option, len(usable))
		for i, t := range usable {
			nodes := t.estimate(pods, bounds.Nodes)
			options[i] = Option{
				Rank: Rank{Price: t.price}, Cores: t.cores, Room: model.Size{Millicores: t.room()},
				Nodes: len(nodes), Pods: slices.Concat(nodes...), Capped: len(nodes) >= bounds.Nodes,
			}
		}
		choice := Choose(options, bounds)
		chosen := usable[choice.Option]
		placed := slices.Concat(chosen.estimate(pods, choice.Nodes)...)
		pods = slices.DeleteFunc(pods, func(pod *Pod) bool { return slices.Contains(placed, pod) })
		bought = append(bought, slices.Repeat([]string{chosen.name}, choice.Nodes)...)
		price += chosen.price * model.Money(choice.Nodes)
		bounds.Nodes -= choice.Nodes
	}
	return bought, price
}

// lowestPrice tries every way to put the pods on nodes.
func lowestPrice(types []serverType, millicores []int64) model.Money {
	lowest := make([]model.Money, 1<<len(millicores))
	for set := 1; set < len(lowest); set++ {
		lowest[set] = math.MaxInt32
		for node := set; node > 0; node = (node - 1) & set {
			var sum int64
			for i, size := range millicores {
				sum += size * int64(node>>i&1)
			}
			for _, t := range types {
				if sum <= t.room() {
					lowest[set] = min(lowest[set], t.price+lowest[set&^node])
				}
			}
		}
	}
	return lowest[len(lowest)-1]
}

func TestWhichTypesAreBought(t *testing.T) {
	times := func(n int, size int64) []int64 { return slices.Repeat([]int64{size}, n) }
	for name, c := range map[string]struct {
		types  []serverType
		bounds Bounds
		pods   []int64
		want   string
	}{
		"the last node's waste counts":           {cx[1:], Bounds{Nodes: 99}, times(20, 900), "[cx53 cx33]"},
		"a small pool gets a small node":         {cx, Bounds{Nodes: 99, Cores: 1.2}, times(1, 200), "[cx23]"},
		"types grow with the pool":               {cx, Bounds{Nodes: 99, Cores: 6}, times(1, 200), "[cx43]"},
		"up to the largest":                      {cx, Bounds{Nodes: 99, Cores: 60}, times(1, 200), "[cx53]"},
		"but not to one that costs more by core": {[]serverType{cx[0], cx[1], cpx62}, Bounds{Nodes: 99, Cores: 60}, times(1, 200), "[cx33]"},
		"the last free slot takes all pods":      {cx, Bounds{Nodes: 1}, times(6, 1500), "[cx53]"},
		"or as many as it can":                   {cx, Bounds{Nodes: 1}, times(30, 1500), "[cx53]"},
		"but is no larger than they need":        {cx, Bounds{Nodes: 1}, times(2, 1500), "[cx33]"},
	} {
		bought, _ := buyAll(c.types, c.bounds, c.pods...)
		assert.Equal(t, c.want, fmt.Sprint(bought), name)
	}
}

func TestPodsThatMustStayApartGetSmallNodes(t *testing.T) {
	pods := []*Pod{{Name: "a", Worth: 1}, {Name: "b", Worth: 1}, {Name: "c", Worth: 1}}
	var options []Option
	for _, t := range cx {
		options = append(options, Option{Rank: Rank{Price: t.price}, Cores: t.cores, Room: model.Size{Millicores: t.room()}, Nodes: 3, Pods: pods})
	}
	assert.Equal(t, Choice{Option: 0, Nodes: 3, Needed: 3}, Choose(options, Bounds{Nodes: 9}))
}

func TestPriceAgainstAnExhaustiveSearch(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	const cases = 300
	excess := 0.0
	for range cases {
		types := slices.DeleteFunc(slices.Clone(cx), func(t serverType) bool { return t.cores < 16 && r.IntN(3) == 0 })
		alike := slices.Repeat([]int64{100 * (1 + r.Int64N(79))}, 1+r.IntN(8))
		_, price := buyAll(types, Bounds{Nodes: 99}, alike...)
		require.Equal(t, lowestPrice(types, alike), price, "%v on %v", alike, types)

		// The autoscaler packs the largest pods first, so for pods of mixed sizes the optimum is not always within reach.
		mixed := make([]int64, 2+r.IntN(7))
		for i := range mixed {
			mixed[i] = 100 * (1 + r.Int64N(59))
		}
		_, price = buyAll(types, Bounds{Nodes: 99}, mixed...)
		ratio := float64(price) / float64(lowestPrice(types, mixed))
		require.Less(t, ratio, 1.25, "%v on %v", mixed, types)
		excess += (ratio - 1) / cases
	}
	t.Logf("mixed pods cost %.2f %% more than the optimum on average", 100*excess)
	assert.Less(t, excess, 0.01)
}
