package replace

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

func TestImageDrift(t *testing.T) {
	created := time.Unix(1000, 0)
	later := created.Add(time.Hour)
	for _, c := range []struct {
		has  int64
		want Image
		same bool
		text string
	}{
		{100, Image{200, later, later}, true, "image 100 -> 200"},
		{200, Image{100, later, later}, true, ""},
		{200, Image{100, later, later}, false, "image 200 -> 100"},
		{100, Image{200, later, time.Unix(1, 0)}, false, ""},
		{0, Image{200, later, later}, true, "image (deleted) -> 200"},
		{0, Image{200, time.Unix(1, 0), later}, true, ""},
	} {
		assert.Equal(t, c.text, ImageDrift(&model.Server{ImageID: c.has, CreatedAt: created}, c.want, c.same), c)
	}
}

func TestJudge(t *testing.T) {
	budgets := []policyv1.PodDisruptionBudget{{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db"},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "db"}}},
	}}
	judge := func(change func(*corev1.Pod)) Drain {
		pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "p", OwnerReferences: []metav1.OwnerReference{{Kind: "Job", Controller: new(true)}}}}
		change(&pod)
		return Judge(&corev1.Node{}, []corev1.Pod{pod}, budgets)
	}
	assert.Equal(t, Drain{Pods: 1}, judge(func(*corev1.Pod) {}))
	assert.Zero(t, judge(func(p *corev1.Pod) { p.OwnerReferences[0].Kind = "DaemonSet" }))
	assert.Zero(t, judge(func(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.Now()) }))
	assert.Contains(t, judge(func(p *corev1.Pod) { p.Labels, p.DeletionTimestamp = map[string]string{"app": "db"}, new(metav1.Now()) }).Blocker, "budget")
	assert.Contains(t, judge(func(p *corev1.Pod) { p.Annotations = map[string]string{safeToEvict: "on-completion"} }).Blocker, "on-completion")
	assert.Contains(t, judge(func(p *corev1.Pod) { p.OwnerReferences[0].Kind = "Database" }).Doubt, "custom controller, a Database")
	assert.Empty(t, judge(func(p *corev1.Pod) {
		p.OwnerReferences[0].Kind, p.Annotations = "Database", map[string]string{safeToEvict: "true"}
	}).Doubt)
	assert.Contains(t, judge(func(p *corev1.Pod) {
		p.OwnerReferences[0].APIVersion, p.Annotations = "batch.volcano.sh/v1alpha1", map[string]string{safeToEvict: "true"}
	}).Doubt, "custom controller, a Job")
	assert.Contains(t, judge(func(p *corev1.Pod) { p.Labels = map[string]string{"app": "db"} }).Blocker, "budget shop/db")
	assert.Contains(t, judge(func(p *corev1.Pod) { p.OwnerReferences = nil }).Blocker, "no controller")
	assert.Empty(t, judge(func(p *corev1.Pod) { p.OwnerReferences, p.Annotations = nil, map[string]string{safeToEvict: "true"} }).Blocker)
	assert.Contains(t, judge(func(p *corev1.Pod) { p.Namespace = "kube-system" }).Doubt, "system-pods")
	assert.Contains(t, judge(func(p *corev1.Pod) {
		p.Spec.Volumes = []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	}).Doubt, "local storage")
	assert.Contains(t, Judge(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{disabled: "true"}}}, nil, nil).Blocker, disabled)
}
