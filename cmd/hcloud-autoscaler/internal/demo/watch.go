package demo

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// watchCloud tells what has changed in the simulated project.
func (t *timeline) watchCloud(cloud *sim.Cloud) {
	servers := cloud.Created()
	news := func(event string, happened func(sim.Server) bool, tell func(pool string, batch []sim.Server)) {
		batches := map[string][]sim.Server{}
		for _, server := range servers {
			if pool := server.Labels[model.PoolLabel]; happened(server) && t.first(event, server.Name) {
				batches[pool] = append(batches[pool], server)
			}
		}
		for _, pool := range slices.Sorted(maps.Keys(batches)) {
			tell(pool, batches[pool])
		}
	}
	news("created", func(s sim.Server) bool { return !s.ByHand }, func(pool string, batch []sim.Server) {
		counts := map[string]int{}
		for _, s := range batch {
			counts[fmt.Sprintf("%s, %s, %s", s.ServerType, archNames[s.Architecture], s.Location)]++
		}
		for _, offering := range slices.Sorted(maps.Keys(counts)) {
			t.say(byHetzner, "%s: creates %s (%s)", pool, text.Count(counts[offering], "server"), offering)
		}
	})
	news("failed", func(s sim.Server) bool { return s.Failed }, func(pool string, batch []sim.Server) {
		for _, s := range batch {
			t.say(byHetzner, "%s: %s fails to start", pool, s.Name)
		}
	})
	news("failed and gone", func(s sim.Server) bool { return s.Gone && s.Failed }, func(pool string, batch []sim.Server) {
		for _, s := range batch {
			t.say(byHetzner, "%s: the failed server %s is deleted", pool, s.Name)
		}
	})
	news("gone", func(s sim.Server) bool { return s.Gone && !s.Failed }, func(pool string, batch []sim.Server) {
		t.say(byHetzner, "%s: %s deleted", pool, text.Count(len(batch), "server"))
	})
}

var archNames = map[hcloud.Architecture]model.Arch{hcloud.ArchitectureX86: model.AMD64, hcloud.ArchitectureARM: model.ARM64}

// watchNodes tells which Nodes are new.
func (t *timeline) watchNodes(nodes []*pb.Node) {
	joined := map[string]int{}
	for _, node := range nodes {
		if t.first("joined", node.GetName()) {
			joined[poolOf(node)]++
		}
	}
	for _, pool := range slices.Sorted(maps.Keys(joined)) {
		t.say(byCluster, "%s: %s joined", pool, text.Count(joined[pool], "node"))
	}
}

// watchPods tells which pods are new.
func (t *timeline) watchPods(pods []*corev1.Pod) {
	for _, pod := range pods {
		if t.first("runs", pod.Name) {
			t.say(byCluster, "%s: pod %s runs on %s", wiki, pod.Name, pod.Spec.NodeName)
		}
	}
}

// watchProvider tells what is new in the provider's status, in the provider's words.
func (t *timeline) watchProvider(report status.Report) {
	for _, finding := range report.Findings {
		if t.first("finding", finding.Message) {
			t.say(byProvider, "%s: %s: %s", finding.Pool, finding.Code, finding.Message)
		}
	}
	for _, pool := range report.Pools {
		if pool.Phase == status.Unhealthy && t.first("unhealthy", pool.Name) {
			t.say(byProvider, "%s: turns %s: %s", pool.Name, pool.Phase, pool.Reason)
		}
		for _, server := range pool.Servers {
			if server.Stage != "" && t.first(server.Stage, server.Name) {
				t.say(byProvider, "%s: %s is %s", pool.Name, server.Name, server.Replacement)
			}
		}
		for _, group := range pool.Groups {
			if gate := group.Gate; gate.Reason != "" && t.first(string(gate.Reason), group.ID) {
				switch {
				case gate.Until.IsZero() && gate.Headroom == 0:
					t.say(byProvider, "%s: may add no server for now (%s)", group.ID, gate.Reason)
				case gate.Until.IsZero():
					t.say(byProvider, "%s: may add only %s for now (%s)", group.ID, text.Count(gate.Headroom, "server"), gate.Reason)
				default:
					t.say(byProvider, "%s: backs off for %s (%s)", group.ID, gate.Until.Sub(report.Time).Round(10*time.Second), gate.Reason)
				}
			}
		}
	}
}
