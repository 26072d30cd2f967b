package nodetemplate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// MissingLabels returns, as key=value, the pool's labels that a Node lacks.
func MissingLabels(spec model.Pool, labels map[string]string) (missing []string) {
	if _, own := spec.Labels[model.PoolLabel]; !own && labels[model.PoolLabel] != spec.Name {
		missing = append(missing, model.PoolLabel+"="+spec.Name)
	}
	for key, want := range spec.Labels {
		if got, ok := labels[key]; !ok || got != want {
			missing = append(missing, key+"="+want)
		}
	}
	slices.Sort(missing)
	return missing
}

// MissingTaints returns the pool's taints that a Node lacks.
func MissingTaints(spec model.Pool, taints []corev1.Taint) (missing []string) {
	for _, want := range spec.Taints {
		if !HasTaint(taints, want) {
			missing = append(missing, want.ToString())
		}
	}
	return missing
}

// HasTaint compares the key, the value and the effect.
func HasTaint(taints []corev1.Taint, want corev1.Taint) bool {
	return slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.MatchTaint(&want) && t.Value == want.Value })
}

// ExtraTaints reports whether a Node has a lasting taint that its pool does not.
func ExtraTaints(spec model.Pool, taints []corev1.Taint) bool {
	return slices.ContainsFunc(taints, func(t corev1.Taint) bool {
		passing := strings.Contains(t.Key, "kubernetes.io/") || strings.HasSuffix(t.Key, "ClusterAutoscaler") || strings.HasSuffix(t.Key, "not-ready")
		return !passing && !HasTaint(spec.Taints, t)
	})
}

// ForeignTaints returns the taints with which a Node keeps pods away, and that its pool does not have.
func ForeignTaints(spec model.Pool, taints []corev1.Taint) (foreign []corev1.Taint) {
	for _, t := range taints {
		if t.Effect != corev1.TaintEffectPreferNoSchedule && !HasTaint(spec.Taints, t) {
			foreign = append(foreign, t)
		}
	}
	return foreign
}

// AwaitsAgent reports whether a taint is one that a network plugin or a storage driver lifts once it runs.
func AwaitsAgent(t corev1.Taint) bool {
	return strings.HasSuffix(t.Key, "not-ready") && t.Key != corev1.TaintNodeNotReady
}

// MayKeepPodsAway reports whether a Node has a taint that neither its pool, Kubernetes nor the autoscaler has set.
func MayKeepPodsAway(spec model.Pool, taints []corev1.Taint) bool {
	return ExtraTaints(spec, taints) || slices.ContainsFunc(ForeignTaints(spec, taints), AwaitsAgent)
}

// LacksZone reports whether the cloud controller manager has labelled a Node, and left out the zone that the template has.
func LacksZone(cfg *model.Config, labels map[string]string) bool {
	return cfg.ZoneLabel && labels[corev1.LabelTopologyRegion] != "" && labels[corev1.LabelTopologyZone] == ""
}

// Mismatch is how a Node falls short of its pool's template.
type Mismatch struct {
	Labels, Taints []string
	NoZone         bool
	Short          model.Size
}

// Shortfall is how much less than promised a Node can allocate.
func Shortfall(spec model.Pool, t *model.ServerType, has model.Size) model.Size {
	promised := model.SizeOf(allocatableOf(capacityOf(t, spec.MaxPods), spec.Reserved))
	short := func(promised, has int64) int64 {
		if has == 0 || has >= promised {
			return 0
		}
		return promised - has
	}
	return model.Size{Millicores: short(promised.Millicores, has.Millicores), MiB: short(promised.MiB, has.MiB)}
}

// None is true for a Node that is as promised.
func (m Mismatch) None() bool {
	return len(m.Labels)+len(m.Taints) == 0 && !m.NoZone && m.Short == model.Size{}
}

// LacksOwnLabel is true if a label that the user has listed is missing.
func (m Mismatch) LacksOwnLabel() bool {
	return slices.ContainsFunc(m.Labels, func(pair string) bool { return !strings.HasPrefix(pair, model.PoolLabel+"=") })
}

func (m Mismatch) String() string {
	const fromUserData = " (the user data sets these, and cloudInitTemplate can fill them in from the pool)"
	var parts []string
	if len(m.Labels) > 0 {
		parts = append(parts, fmt.Sprintf("lacks the labels %q, so nothing is bought for pods that select them", m.Labels)+fromUserData)
	}
	if len(m.Taints) > 0 {
		parts = append(parts, fmt.Sprintf("lacks the taints %q, so any pod can run there", m.Taints)+fromUserData)
	}
	if m.NoZone {
		parts = append(parts, "lacks the label "+corev1.LabelTopologyZone+", so nothing is bought for pods that select a zone "+
			"(the cloud controller manager does not set it; select "+corev1.LabelTopologyRegion+" instead, and set HCLOUD_INSTANCES_ZONE_LABEL_ENABLED=false)")
	}
	if m.Short != (model.Size{}) {
		parts = append(parts, fmt.Sprintf("has %dm of CPU and %dMi of memory less than its template, so nothing is bought for pods that need that room "+
			"(add the difference to the pool's `reserved`)", m.Short.Millicores, m.Short.MiB))
	}
	return strings.Join(parts, ", and ")
}

// Apply takes back what a template promises in vain. Its taints stay, to keep other pods from buying servers.
func (m Mismatch) Apply(template *corev1.Node) *corev1.Node {
	for _, pair := range m.Labels {
		key, _, _ := strings.Cut(pair, "=")
		delete(template.Labels, key)
	}
	if m.NoZone {
		delete(template.Labels, corev1.LabelTopologyZone)
		delete(template.Labels, corev1.LabelFailureDomainBetaZone)
	}
	if allocatable := template.Status.Allocatable; m.Short != (model.Size{}) {
		size := model.SizeOf(allocatable)
		allocatable[corev1.ResourceCPU] = *resource.NewMilliQuantity(max(0, size.Millicores-m.Short.Millicores), resource.DecimalSI)
		allocatable[corev1.ResourceMemory] = *resource.NewQuantity(max(0, size.MiB-m.Short.MiB)*mebibyte, resource.BinarySI)
	}
	return template
}

// FormerLabels updates the keys of the labels that a pool once had, for a change of its settings.
func FormerLabels(former []string, old, spec model.Pool) []string {
	return slices.DeleteFunc(slices.AppendSeq(former, maps.Keys(old.Labels)), func(key string) bool {
		_, kept := spec.Labels[key]
		return kept
	})
}
