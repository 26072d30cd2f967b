package explain

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
)

// The tests in intree/ show that we never say "fits" wrongly. These hold the words, and the cases that must fit.
func TestFitSaysNoMoreThanItKnows(t *testing.T) {
	const fits = "can be bought; if none comes, read the autoscaler's Events on the pod"
	repelling := func(app string) []*corev1.Pod {
		term := corev1.PodAffinityTerm{LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}}
		affinity := &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term}}}
		return []*corev1.Pod{{Spec: corev1.PodSpec{Affinity: affinity}}}
	}
	for name, c := range map[string]struct {
		change func(*fit.Pod)
		ending string
	}{
		"a start-up taint":               {func(*fit.Pod) {}, fits},
		"a DaemonSet that repels itself": {func(p *fit.Pod) { p.DaemonSets = repelling("cilium") }, fits},
		"a DaemonSet that repels us":     {func(p *fit.Pod) { p.DaemonSets = repelling("web") }, "the anti-affinity of a DaemonSet."},
		"a DaemonSet with only a limit": {func(p *fit.Pod) {
			p.DaemonSets = []*corev1.Pod{{Spec: corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Limits: cpu("2")}}}}}}
		}, "by 1 of cpu; lower its requests, or add a larger type"},
		"as many DaemonSets as pods": {func(p *fit.Pod) { p.DaemonSets = []*corev1.Pod{{}, {}} }, "take all 2 pods that a node allows; raise maxPods"},
		"a volume with a region": {func(p *fit.Pod) {
			p.Volumes = []*corev1.PersistentVolume{{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{corev1.LabelTopologyRegion: "hel1__nbg1"}}}}
		}, "is in hel1 or nbg1; add that location to the pool"},
		"16 volumes": {func(p *fit.Pod) { p.Volumes = slices.Repeat([]*corev1.PersistentVolume{{}}, 16) }, fits},
		"17 volumes": {func(p *fit.Pod) { p.Volumes = slices.Repeat([]*corev1.PersistentVolume{{}}, 17) }, "the limit of 16 volumes on a server."},
		"a declared feature": {func(p *fit.Pod) {
			p.Pod.Spec.Containers[0].RestartPolicyRules = []corev1.ContainerRestartRule{{Action: corev1.ContainerRestartRuleActionRestartAllContainers}}
		}, "the node feature RestartAllContainersOnContainerExits."},
	} {
		pod := fit.Pod{Pod: requesting("3")}
		pod.Pod.Labels = map[string]string{"app": "web"}
		c.change(&pod)
		group := offering("cx33", "4", corev1.Taint{Key: "startup-taint.cluster-autoscaler.kubernetes.io/cni", Effect: corev1.TaintEffectNoSchedule})
		text := strings.Join(Lines(pod, status.Report{Pools: []status.Pool{{Name: "web", Groups: []status.Group{group}}}}), "\n")
		assert.True(t, strings.HasSuffix(text, c.ending), "%s: %s", name, text)
	}
}
