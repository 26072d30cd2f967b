package nodetemplate

import (
	"fmt"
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

// StartingUp reports whether a Node keeps pods away with a taint that its pool does not have.
func StartingUp(spec model.Pool, taints []corev1.Taint) bool {
	return slices.ContainsFunc(taints, func(t corev1.Taint) bool {
		return t.Effect != corev1.TaintEffectPreferNoSchedule && !HasTaint(spec.Taints, t)
	})
}

// Mismatch is how a Node falls short of its pool's template.
type Mismatch struct {
	Labels, Taints []string
	Short          model.Size
}

// Shortfall is how much less than promised a Node can allocate, where that is over a tenth.
func Shortfall(spec model.Pool, t *model.ServerType, has model.Size) model.Size {
	promised := model.SizeOf(allocatableOf(capacityOf(t, spec.MaxPods), spec.Reserved))
	short := func(promised, has int64) int64 {
		if has == 0 || has*10 >= promised*9 {
			return 0
		}
		return promised - has
	}
	return model.Size{Millicores: short(promised.Millicores, has.Millicores), MiB: short(promised.MiB, has.MiB)}
}

// None is true for a Node that is as promised.
func (m Mismatch) None() bool { return len(m.Labels)+len(m.Taints) == 0 && m.Short == model.Size{} }

// LacksOwnLabel is true if a label that the user has listed is missing.
func (m Mismatch) LacksOwnLabel() bool {
	return slices.ContainsFunc(m.Labels, func(pair string) bool { return !strings.HasPrefix(pair, model.PoolLabel+"=") })
}

func (m Mismatch) String() string {
	var parts []string
	if len(m.Labels) > 0 {
		parts = append(parts, fmt.Sprintf("lacks the labels %q, so nothing is bought for pods that select them", m.Labels))
	}
	if len(m.Taints) > 0 {
		parts = append(parts, fmt.Sprintf("lacks the taints %q, so any pod can run there", m.Taints))
	}
	if m.Short != (model.Size{}) {
		parts = append(parts, fmt.Sprintf("has %dm of CPU and %dMi of memory less than `reserved` leaves", m.Short.Millicores, m.Short.MiB))
	}
	return strings.Join(parts, ", and ") + "; the user data sets these, and cloudInitTemplate can fill them in from the pool"
}

// Apply takes back what a template promises in vain. Its taints stay, to keep other pods from buying servers.
func (m Mismatch) Apply(template *corev1.Node) *corev1.Node {
	for _, pair := range m.Labels {
		key, _, _ := strings.Cut(pair, "=")
		delete(template.Labels, key)
	}
	if allocatable := template.Status.Allocatable; m.Short != (model.Size{}) {
		size := model.SizeOf(allocatable)
		allocatable[corev1.ResourceCPU] = *resource.NewMilliQuantity(max(0, size.Millicores-m.Short.Millicores), resource.DecimalSI)
		allocatable[corev1.ResourceMemory] = *resource.NewQuantity(max(0, size.MiB-m.Short.MiB)*mebibyte, resource.BinarySI)
	}
	return template
}
