package explain

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/podview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/disrupt"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// ScaleDownOff says why no node of any pool goes.
const ScaleDownOff = "the autoscaler runs with --scale-down-enabled=false"

// Node is a node of a pool, as the provider and Kubernetes show it.
type Node struct {
	Pool     status.Pool
	Server   status.Server
	Contents disrupt.Contents
}

// NodeLines says what a node costs, and names each thing that keeps it. all holds the cluster's Nodes.
func NodeLines(n Node, all []*corev1.Node, report status.Report) []string {
	s := n.Server
	lines := []string{
		fmt.Sprintf("The node %s is a %s in %s, in the pool %s.", s.NodeName, s.ServerType, s.Location, n.Pool.Name),
		fmt.Sprintf("It costs %.4f %s an hour and %.2f a month at list prices, and is paid until %s.", s.HourlyCost, report.Currency, s.MonthlyCost, text.Clock(s.PaidUntil)),
	}
	if load := s.Load; load != nil {
		lines = append(lines, fmt.Sprintf("It runs %s besides those of DaemonSets. All its pods request %d%% of its CPU and %d%% of its memory.", text.Count(load.Pods, "pod"),
			100*load.Requested.Millicores/max(1, load.Allocatable.Millicores), 100*load.Requested.MiB/max(1, load.Allocatable.MiB)))
	}
	if s.Problem != "" {
		lines = append(lines, "It has a problem: "+s.Problem+".")
	}
	if s.Replacement != "" {
		lines = append(lines, "It is "+s.Replacement+".")
	}
	switch {
	case s.Stage != "" && s.Replacement != "":
		return lines
	case s.Stage != "" || s.State == status.Deleting:
		return append(lines, "It is being removed.")
	case autoscaler.Draining(model.Node{Taints: n.Contents.From.Spec.Taints}):
		return append(lines, "The autoscaler is removing it.")
	}

	reasons := slices.Concat(n.keptBySettings(report), n.Blockers(report), n.keptByLoad(all, report))
	if len(reasons) == 0 {
		lines = append(lines, n.whenItGoes())
		if least := report.Autoscaler.MinReplicas; least > 1 { // The status does not say how many pods each workload has.
			lines = append(lines, fmt.Sprintf("It stays if one of its pods belongs to a ReplicaSet with fewer than %d replicas (--min-replica-count), which was not checked.", least))
		}
		return lines
	}
	lines = append(lines, "It stays, because:")
	for _, reason := range reasons {
		lines = append(lines, "  - "+reason)
	}
	return lines
}

func (n Node) whenItGoes() string {
	if n.Server.Node != status.NodeReady {
		return "Nothing is known to keep it. It is not Ready, so it goes after the pool's replace.notReadyFor or the autoscaler's --scale-down-unready-time."
	}
	return fmt.Sprintf("Nothing is known to keep it. The autoscaler removes it once all its pods have had room on other nodes for %s, and not soon after a scale-up (--scale-down-delay-after-add).",
		text.Duration(time.Duration(n.Pool.UnneededSeconds)*time.Second))
}

func (n Node) keptBySettings(report status.Report) (reasons []string) {
	pool := n.Pool
	if !report.Autoscaler.ScaleDownEnabled {
		reasons = append(reasons, ScaleDownOff)
	}
	if pool.Removed {
		return append(reasons, "its pool is no longer in the configuration, so its servers are left as they are")
	}
	if n.Server.Stays != "" {
		reasons = append(reasons, n.Server.Stays)
	}
	if n.Server.Kept {
		reasons = append(reasons, "it is empty, and is kept until just before its paid hour ends (keepPaidHour)")
	}
	switch {
	case pool.TargetSize <= pool.MinSize:
		reasons = append(reasons, fmt.Sprintf("the pool is at its minimum of %d; lower minSize to let it go", pool.MinSize))
	case pool.TargetSize <= pool.ScheduledMinSize:
		reasons = append(reasons, fmt.Sprintf("the pool's schedule asks for %s at this time", text.Count(pool.ScheduledMinSize, "node")))
	}
	return reasons
}

// Blockers names the annotation and the pods that keep the node from being drained, by the provider's own rules.
func (n Node) Blockers(report status.Report) (reasons []string) {
	if n.Contents.From.Annotations[model.ScaleDownDisabledAnnotation] == "true" {
		reasons = append(reasons, "the Node has the annotation "+model.ScaleDownDisabledAnnotation+"; remove that to let it go")
	}
	flags := report.Autoscaler
	rules := fit.Rules{Budgets: n.Contents.Budgets, Eviction: autoscaler.Eviction{
		SkipLocalStorage: flags.SkipLocalStorage, SkipSystemPods: flags.SkipSystemPods, SkipCustomControllerPods: flags.SkipCustomControllerPods,
		SystemPodTimeout: time.Duration(flags.SystemPodTimeoutSeconds) * time.Second,
	}}
	for _, pod := range n.Contents.From.Pods {
		if blocker := rules.Blocker([]*corev1.Pod{pod}, report.Time); blocker != "" {
			reasons = append(reasons, blocker)
		}
	}
	return reasons
}

// Utilization is the share of a node's CPU or memory that is requested, whichever is larger.
func Utilization(load *status.Load) float64 {
	return podview.Load{Requested: load.Requested}.Utilization(load.Allocatable)
}

func (n Node) keptByLoad(all []*corev1.Node, report status.Report) (reasons []string) {
	load, threshold := n.Server.Load, n.Pool.UtilizationThreshold
	switch {
	case n.Pool.Removed:
		return nil
	case threshold <= 0:
		return []string{"the pool's scaleDownUtilizationThreshold is 0, which switches its scale-down off"}
	case load != nil:
		if used := Utilization(load); used >= threshold {
			return []string{fmt.Sprintf("it is %d%% full, and the autoscaler removes only nodes below %.0f%% (scaleDownUtilizationThreshold)", int(100*used), 100*threshold)}
		}
	}
	others := n.roomElsewhere(all, report)
	for _, pod := range n.Contents.From.Pods {
		if fit.IsDaemon(pod) || pod.DeletionTimestamp != nil || expendable(pod) {
			continue
		}
		needs := fit.Pod{Pod: pod}
		for _, claim := range fit.Claims(pod) {
			if volume := n.Contents.Volumes[claim]; volume != nil {
				needs.Volumes = append(needs.Volumes, volume)
			}
		}
		if !slices.ContainsFunc(others, func(other status.Node) bool { return needs.ObstacleIn(other).None() }) {
			reasons = append(reasons, fit.Name(pod)+" fits no other node, going by their taints, labels and free room")
		}
	}
	return reasons
}

// roomElsewhere returns what the other Nodes have free. It takes a Node of no pool for
// empty, since the status lacks its load and listing all pods is costly.
func (n Node) roomElsewhere(all []*corev1.Node, report status.Report) (others []status.Node) {
	loads := map[string]*status.Load{}
	for _, pool := range report.Pools {
		for _, s := range pool.Servers {
			loads[s.NodeName] = s.Load
		}
	}
	for _, node := range all {
		if node.Name == n.Server.NodeName || node.Spec.Unschedulable {
			continue
		}
		free := corev1.ResourceList{}
		maps.Copy(free, node.Status.Allocatable)
		if load := loads[node.Name]; load != nil {
			left := load.Allocatable.Minus(load.Requested)
			free[corev1.ResourceCPU] = *resource.NewMilliQuantity(left.Millicores, resource.DecimalSI)
			free[corev1.ResourceMemory] = *resource.NewQuantity(left.MiB<<20, resource.BinarySI)
		}
		others = append(others, status.Node{Labels: node.Labels, Taints: node.Spec.Taints, Allocatable: free})
	}
	return others
}
