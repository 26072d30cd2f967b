package test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/sim"
)

// atEachSize runs a benchmark on 100, 1,000 and 10,000 joined servers in 50 pools.
func atEachSize(b *testing.B, bench func(b *testing.B, w *harness.World, nodes []*corev1.Node)) {
	const pools = 50
	for _, servers := range []int{100, 1000, 10000} {
		b.Run(fmt.Sprint("servers=", servers), func(b *testing.B) {
			w := harness.NewWorld(b, sim.Options{RateLimit: sim.NoRateLimit})
			for i := range pools {
				w.Flags = append(w.Flags, fmt.Sprintf("0:1000:cx23:fsn1:pool%d", i))
			}
			var nodes []*corev1.Node
			for i := range servers {
				nodes = append(nodes, harness.NodeOf(w.AddServer(sim.ServerSpec{Labels: harness.InPool(fmt.Sprint("pool", i%pools))})))
			}
			w.Start()
			for _, node := range nodes {
				w.NotNil(w.Provider.NodeGroupForNode(node))
			}
			b.ReportAllocs()
			bench(b, w, nodes)
		})
	}
}

func BenchmarkNodeGroupForNode(b *testing.B) {
	atEachSize(b, func(b *testing.B, w *harness.World, nodes []*corev1.Node) {
		for i := 0; b.Loop(); i++ {
			w.Provider.NodeGroupForNode(nodes[i%len(nodes)])
		}
	})
}

func BenchmarkTargetSize(b *testing.B) {
	atEachSize(b, func(b *testing.B, w *harness.World, _ []*corev1.Node) {
		g := w.Group("pool0")
		for b.Loop() {
			g.TargetSize()
		}
	})
}

// BenchmarkLoop makes the reads of one of the autoscaler's loops.
func BenchmarkLoop(b *testing.B) {
	atEachSize(b, func(b *testing.B, w *harness.World, nodes []*corev1.Node) {
		for b.Loop() {
			w.NoError(w.Provider.Refresh(b.Context()))
			for _, g := range w.Provider.NodeGroups() {
				g.MinSize()
				g.MaxSize()
				g.TargetSize()
				g.Nodes()
			}
			for _, node := range nodes {
				w.Provider.NodeGroupForNode(node)
				w.Provider.HasInstance(node)
			}
		}
	})
}
