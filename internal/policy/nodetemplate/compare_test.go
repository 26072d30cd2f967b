package nodetemplate_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/nodetemplate"
)

func TestMissingLabels(t *testing.T) {
	pool := model.Pool{Labels: map[string]string{"a": "1", "b": ""}}
	for _, tc := range []struct {
		labels map[string]string
		want   []string
	}{
		{map[string]string{"a": "1", "b": "", "c": "3"}, nil},
		{map[string]string{"a": "2", "b": ""}, []string{"a=1"}},
		{nil, []string{"a=1", "b="}},
	} {
		assert.Equal(t, tc.want, nodetemplate.MissingLabels(pool, tc.labels))
	}
}

func TestMissingAndExtraTaints(t *testing.T) {
	own, lacking := corev1.Taint{Key: "gpu", Value: "yes", Effect: "NoSchedule"}, []string{"gpu=yes:NoSchedule"}
	pool := model.Pool{Taints: []corev1.Taint{own}}
	for name, tc := range map[string]struct {
		taints  []corev1.Taint
		missing []string
		extra   bool
	}{
		"same":         {[]corev1.Taint{own}, nil, false},
		"none":         {nil, lacking, false},
		"other value":  {[]corev1.Taint{{Key: "gpu", Value: "no", Effect: "NoSchedule"}}, lacking, true},
		"other effect": {[]corev1.Taint{{Key: "gpu", Value: "yes", Effect: "NoExecute"}}, lacking, true},
		"one more":     {[]corev1.Taint{own, {Key: "db"}}, nil, true},
		"passing":      {[]corev1.Taint{own, {Key: "node.kubernetes.io/unreachable"}, {Key: "ToBeDeletedByClusterAutoscaler"}, {Key: "node.cilium.io/agent-not-ready"}}, nil, false},
	} {
		assert.Equal(t, tc.missing, nodetemplate.MissingTaints(pool, tc.taints), name)
		assert.Equal(t, tc.extra, nodetemplate.ExtraTaints(pool, tc.taints), name)
	}
}
