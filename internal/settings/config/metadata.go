package config

import (
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/clusterfile"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/spelling"
)

const (
	labelValueRule = "at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"
	labelKeyRule   = "an optional DNS name and '/', then " + labelValueRule
)

// checkNodeMetadata only warns: these labels and taints reach no real node, so
// a bad one misleads the simulation and stops nothing.
func checkNodeMetadata(report reporter, path string, entry clusterfile.Pool) {
	for _, key := range sortedKeys(entry.Labels) {
		checkPair(report, model.LabelInvalid, clusterfile.Join(path+".labels", key), key, entry.Labels[key])
	}
	for i, taint := range entry.Taints {
		if taint == (clusterfile.Taint{}) {
			continue
		}
		at := clusterfile.Index(path+".taints", i)
		checkPair(report, model.TaintInvalid, at, taint.Key, taint.Value)
		checkEffect(report, at, string(taint.Effect))
	}
}

// checkRepeatedTaints refuses a pair of taints that Kubernetes allows on no Node.
func checkRepeatedTaints(report reporter, path string, taints []corev1.Taint) {
	seen := map[corev1.Taint]int{}
	for _, taint := range taints {
		taint.Value = ""
		if seen[taint]++; seen[taint] == 2 {
			report.errorf(model.TaintInvalid, "%s: two taints have the key %s and the effect %s, and a kubelet cannot register with both; keep one",
				path, spelling.Quote(taint.Key), taint.Effect)
		}
	}
}

// checkEffect quotes only a near miss: in a stray line, a password may follow the colon.
func checkEffect(report reporter, path, effect string) {
	effects := clusterfile.Effects()
	if slices.Contains(effects, effect) {
		return
	}
	found, hint := "no known effect", spelling.Hint(effect, effects)
	if hint != "" {
		found = "the effect " + spelling.Quote(effect)
	}
	report.warnf(model.TaintInvalid, "%s: found %s, want one of %s%s", path, found, strings.Join(effects, ", "), hint)
}

// checkPair never quotes the value, since a stray "token: …" reads as a label.
func checkPair(report reporter, code model.Code, path, key, value string) {
	if !isLabelKey(key) {
		report.warnf(code, "%s: no node can have the key %s; want %s", path, spelling.Quote(key), labelKeyRule)
	}
	if !isLabelValue(value) {
		report.warnf(code, "%s: no node can have this value; want %s", path, labelValueRule)
	}
}

func isLabelKey(key string) bool { return len(validation.IsQualifiedName(key)) == 0 }

func isLabelValue(value string) bool { return len(validation.IsValidLabelValue(value)) == 0 }

// checkServerLabels goes by the SDK's rules, which are wider than Kubernetes'.
func checkServerLabels(report reporter, labels map[string]string, pathOf func(key string) string) {
	accepted := func(key, value string) bool {
		ok, _ := hcloud.ValidateResourceLabels(map[string]any{key: value})
		return ok
	}
	for _, key := range sortedKeys(labels) {
		value := labels[key]
		switch refused := !accepted(key, value); {
		case key == model.PoolLabel:
			if value != report.pool {
				report.warnf(model.LabelInvalid, "%s: %s is replaced by the pool's name", pathOf(key), spelling.Quote(value))
			}
		case strings.HasPrefix(key, model.OwnLabelPrefix):
			report.errorf(model.LabelInvalid, "%s: keys under %s are reserved for the provider; choose another prefix", pathOf(key), model.OwnLabelPrefix)
		case refused && !accepted(key, ""):
			report.errorf(model.LabelInvalid, "%s: Hetzner refuses the key %s; want %s", pathOf(key), spelling.Quote(key), labelKeyRule)
		case refused:
			report.errorf(model.LabelInvalid, "%s: Hetzner refuses this value; want %s", pathOf(key), labelValueRule)
		case strings.HasPrefix(key, "hetzner.cloud/"):
			report.warnf(model.LabelInvalid, "%s: Hetzner reserves the prefix hetzner.cloud/ and may refuse it", pathOf(key))
		}
	}
}
