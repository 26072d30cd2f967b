package trial

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/nodetemplate"
)

const (
	mebibyte = 1 << 20
	// surplusPercent is how much more than its template a Node may have, since the template errs on the safe side.
	surplusPercent = 5
	csiLabel       = "csi.hetzner.cloud/location"
)

// comparison is how a Node differs from its template.
type comparison struct {
	// errors make the node useless to the pool's pods, or open it to others. Notes do not.
	errors, notes []string
	// settings holds the lines for the pool's entry that make the template match the Node.
	settings []string
	// kubeletFlags make the Node match the template.
	kubeletFlags []string
	noZone       bool
	// reserved is set if settings change the pool's reservation.
	reserved bool
}

func compare(cfg *model.Config, pool model.Pool, template, node *corev1.Node) (c comparison) {
	c.noZone = nodetemplate.LacksZone(cfg, node.Labels)
	c.compareLabels(pool, template, node)
	c.compareTaints(pool, node)
	c.compareSize(pool, template.Status.Allocatable, node.Status.Allocatable)
	return c
}

func (c *comparison) compareLabels(pool model.Pool, template, node *corev1.Node) {
	if missing := nodetemplate.MissingLabels(pool, node.Labels); len(missing) > 0 {
		problem := "it lacks the labels " + strings.Join(missing, ", ") + ", so pods that select them cannot run there"
		if (nodetemplate.Mismatch{Labels: missing}).LacksOwnLabel() {
			c.errors = append(c.errors, problem)
		} else {
			c.notes = append(c.notes, problem)
		}
		c.kubeletFlags = append(c.kubeletFlags, "--node-labels="+strings.Join(missing, ","))
	}
	for _, key := range slices.Sorted(maps.Keys(template.Labels)) {
		_, own := pool.Labels[key]
		want, got := template.Labels[key], node.Labels[key]
		switch {
		case got == want, own, key == model.PoolLabel, key == corev1.LabelHostname, strings.Contains(key, "beta.kubernetes.io/"):
		case key == csiLabel && got == "":
			c.notes = append(c.notes, "it lacks the label "+key+", so pods with a Hetzner volume cannot run there; Hetzner's CSI driver sets it")
		case got == "":
			c.notes = append(c.notes, fmt.Sprintf("it lacks the label %s=%s, which the cloud controller manager should set", key, want))
		default:
			c.notes = append(c.notes, fmt.Sprintf("its label %s is %q, and the template's is %q", key, got, want))
		}
	}

	var extra, lines []string
	for _, key := range slices.Sorted(maps.Keys(node.Labels)) {
		// A kubelet refuses to set most of Kubernetes' own labels, so they must not get into @@labels@@.
		if _, known := template.Labels[key]; !known && !strings.Contains(key, "kubernetes.io/") && !strings.Contains(key, "k8s.io/") {
			extra, lines = append(extra, key), append(lines, fmt.Sprintf("  %q: %q", key, node.Labels[key]))
		}
	}
	if len(extra) > 0 {
		c.notes = append(c.notes, "the template lacks its labels "+strings.Join(extra, ", ")+", so an empty pool does not grow for pods that select them")
		c.settings = slices.Concat(c.settings, []string{"labels:"}, lines)
	}
}

func (c *comparison) compareTaints(pool model.Pool, node *corev1.Node) {
	if missing := nodetemplate.MissingTaints(pool, node.Spec.Taints); len(missing) > 0 {
		c.errors = append(c.errors, "it lacks the taints "+strings.Join(missing, ", ")+", so any pod can run there")
		c.kubeletFlags = append(c.kubeletFlags, "--register-with-taints="+strings.Join(missing, ","))
	}
	foreign := foreignTaints(pool, node)
	if len(foreign) == 0 {
		return
	}
	c.settings = append(c.settings, "taints:")
	for _, taint := range foreign {
		c.errors = append(c.errors, "it has the taint "+taint.ToString()+", which the pool does not list, so servers would be bought for pods that cannot run there")
	}
	// A Node has one taint for each key and effect, so the Node's value replaces the pool's.
	kept := slices.DeleteFunc(slices.Clone(pool.Taints), func(own corev1.Taint) bool {
		return slices.ContainsFunc(foreign, func(other corev1.Taint) bool { return other.MatchTaint(&own) })
	})
	for _, taint := range slices.Concat(kept, foreign) {
		c.settings = append(c.settings, fmt.Sprintf("  - {key: %q, value: %q, effect: %s}", taint.Key, taint.Value, taint.Effect))
	}
}

// amount is a resource in the unit in which it is shown and corrected.
type amount struct {
	resource  corev1.ResourceName
	key, unit string
}

var amounts = []amount{
	{corev1.ResourceCPU, "cpu", "m"}, {corev1.ResourceMemory, "memory", "Mi"}, {corev1.ResourceEphemeralStorage, "ephemeralStorage", "Mi"},
}

func (a amount) of(q resource.Quantity, roundUp bool) int64 {
	switch {
	case a.resource == corev1.ResourceCPU:
		return q.MilliValue()
	case roundUp:
		return (q.Value() + mebibyte - 1) / mebibyte
	}
	return q.Value() / mebibyte
}

func (c *comparison) compareSize(pool model.Pool, promised, has corev1.ResourceList) {
	var lines []string
	for _, a := range amounts {
		gap, reserved := promised[a.resource].DeepCopy(), pool.Reserved[a.resource].DeepCopy()
		gap.Sub(has[a.resource])
		want, got := a.of(promised[a.resource], false), a.of(has[a.resource], false)
		switch {
		case got == 0:
			continue
		case gap.Sign() > 0:
			c.notes = append(c.notes, fmt.Sprintf("it has %d%s less %s than the template, so a server may be bought for a pod that does not fit", a.of(gap, true), a.unit, a.resource))
		case !reserved.IsZero() && (got-want)*100 > want*surplusPercent:
			c.notes = append(c.notes, fmt.Sprintf("it has %d%s more %s than the template, so more servers may be bought than are needed", got-want, a.unit, a.resource))
		default:
			continue
		}
		reserved.Add(gap)
		lines = append(lines, fmt.Sprintf("  %s: %d%s", a.key, max(0, a.of(reserved, true)), a.unit))
	}
	if c.reserved = len(lines) > 0; c.reserved {
		c.settings = slices.Concat(c.settings, []string{"reserved:"}, lines)
	}
	if want, got := promised.Pods().Value(), has.Pods().Value(); got != 0 && got != want {
		c.notes = append(c.notes, fmt.Sprintf("it takes %d pods, and the template %d", got, want))
		c.settings = append(c.settings, fmt.Sprintf("maxPods: %d", got))
	}
}
