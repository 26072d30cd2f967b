package explain

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
)

func cpu(amount string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
}

func requesting(amount string) *corev1.Pod {
	return &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: cpu(amount)}}}}}
}

func offering(serverType, cores string, taints ...corev1.Taint) status.Group {
	return status.Group{ID: serverType, ServerType: serverType, Location: "fsn1", Buyable: true, Template: func() status.Node {
		allocatable := cpu(cores)
		allocatable[corev1.ResourcePods] = resource.MustParse("2")
		return status.Node{Labels: map[string]string{corev1.LabelInstanceTypeStable: serverType, "location": "fsn1"}, Taints: taints, Allocatable: allocatable}
	}}
}

func TestEachObstacleIsNamed(t *testing.T) {
	inHelsinki := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "location", Operator: corev1.NodeSelectorOpIn, Values: []string{"hel1"}}},
	}}}
	shut := func(reason status.Reason) func(*fit.Pod, *status.Pool) {
		return func(_ *fit.Pod, pool *status.Pool) {
			pool.Groups[1].Buyable, pool.Groups[1].Gate.Reason = false, reason
		}
	}
	for want, change := range map[string]func(*fit.Pod, *status.Pool){
		"fits a cx33 in fsn1, which can be bought": func(*fit.Pod, *status.Pool) {},
		"on its way (web-1": func(_ *fit.Pod, pool *status.Pool) {
			pool.Servers = []status.Server{{Name: "web-1", Group: "cx33", Coming: true}}
		},
		"too large for a cx33 by 500m of cpu": func(p *fit.Pod, _ *status.Pool) { p.DaemonSets = []*corev1.Pod{requesting("1500m")} },
		"wants disk=ssd":                      func(p *fit.Pod, _ *status.Pool) { p.Pod.Spec.NodeSelector = map[string]string{"disk": "ssd"} },
		"affinity (location In hel1)": func(p *fit.Pod, _ *status.Pool) {
			p.Pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: inHelsinki}}
		},
		"is in hel1": func(p *fit.Pod, _ *status.Pool) {
			p.Volumes = []*corev1.PersistentVolume{{Spec: corev1.PersistentVolumeSpec{NodeAffinity: &corev1.VolumeNodeAffinity{Required: inHelsinki}}}}
		},
		"the taint ci:NoSchedule": func(_ *fit.Pod, pool *status.Pool) {
			pool.Groups = []status.Group{offering("cx33", "4", corev1.Taint{Key: "ci", Effect: corev1.TaintEffectNoSchedule})}
		},
		"Not checked": func(p *fit.Pod, _ *status.Pool) {
			p.Pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{WhenUnsatisfiable: corev1.DoNotSchedule}}
		},
		"raise maxSize": shut(""), "but it is sold out": shut(status.OutOfStock), "but the cap": shut(status.CostCap), "but new servers do not join": shut(status.NotJoining),
	} {
		pod, pool := fit.Pod{Pod: requesting("3")}, status.Pool{Name: "web", Groups: []status.Group{offering("cx23", "2"), offering("cx33", "4")}}
		change(&pod, &pool)
		report := status.Report{Pools: []status.Pool{pool}}
		assert.Contains(t, strings.Join(Lines(pod, report), "\n"), want)
		assert.Equal(t, strings.HasPrefix(want, "but"), Closed(pod, report) != "", want)
	}
}

func TestThePoolThatNearlyFitsComesFirst(t *testing.T) {
	full := offering("cx33", "4")
	full.Buyable = false
	report := status.Report{Pools: []status.Pool{
		{Name: "removed", Removed: true},
		{Name: "tainted", Groups: []status.Group{offering("cx33", "4", corev1.Taint{Key: "ci", Effect: corev1.TaintEffectNoSchedule})}},
		{Name: "tiny", Groups: []status.Group{offering("cpx11", "1")}},
		{Name: "small", Groups: []status.Group{offering("cx23", "2")}},
		{Name: "full", Groups: []status.Group{full}},
		{Name: "open", Groups: []status.Group{offering("cx33", "4")}},
	}}
	var order []string
	for _, line := range Lines(fit.Pod{Pod: requesting("3")}, report) {
		pool, _, _ := strings.Cut(line, ":")
		order = append(order, pool)
	}
	assert.Equal(t, []string{"open", "full", "small", "tiny", "tainted", "removed"}, order)
}
