package autoscaler

import (
	"fmt"
	"math"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// Totals is the size of the whole cluster, on which the autoscaler's flags can set limits.
type Totals struct {
	Nodes int
	model.Size
}

// LimitsTotals reports whether the flags set any limit on the totals.
func (f *Flags) LimitsTotals() bool {
	stock := StockFlags()
	return f.MaxNodesTotal > 0 || f.CoresTotal != stock.CoresTotal || f.MemoryTotal != stock.MemoryTotal
}

// Headroom returns how many nodes of a size the cluster may gain, and the flag that allows no more.
func (f *Flags) Headroom(now Totals, node model.Size) (nodes int, flag string) {
	nodes = math.MaxInt32
	limit := func(left, each int64, name string) {
		if each > 0 && left/each < int64(nodes) {
			nodes, flag = int(max(0, left/each)), name
		}
	}
	if f.MaxNodesTotal > 0 {
		limit(int64(f.MaxNodesTotal-now.Nodes), 1, fmt.Sprintf("--max-nodes-total=%d", f.MaxNodesTotal))
	}
	limit(f.CoresTotal.Max*1000-now.Millicores, node.Millicores, "--cores-total="+f.CoresTotal.String())
	limit(f.MemoryTotal.Max*1024-now.MiB, node.MiB, "--memory-total="+f.MemoryTotal.String())
	return nodes, flag
}

// MayLose reports whether the cluster keeps its minima without a node of that size.
func (f *Flags) MayLose(now Totals, node model.Size) bool {
	left := now.Minus(node)
	return (f.CoresTotal.Min == 0 || left.Millicores >= f.CoresTotal.Min*1000) && (f.MemoryTotal.Min == 0 || left.MiB >= f.MemoryTotal.Min*1024)
}
