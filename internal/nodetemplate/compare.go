package nodetemplate

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// MissingLabels returns, as key=value, the pool's labels that a Node lacks.
func MissingLabels(spec model.Pool, labels map[string]string) (missing []string) {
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
