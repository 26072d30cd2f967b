package fit_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/podview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
)

const safeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"

var (
	now     = time.Unix(1e9, 0)
	webPods = &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}
)

// replica returns a Ready pod of the workload web, which asks for 900m.
func replica(name string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(now.Add(-time.Minute)),
			Labels: map[string]string{"app": "web"}, Annotations: map[string]string{},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", UID: "web", Controller: new(true)}},
		},
		Spec:   corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("900m")}}}}},
		Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
}

// assertSays checks that a reason holds the words, or that there is none if they are empty.
func assertSays(t *testing.T, words, reason, name string) {
	t.Helper()
	if words == "" {
		assert.Empty(t, reason, name)
	} else {
		assert.Contains(t, reason, words, name)
	}
}

func TestBlocker(t *testing.T) {
	type change func(*corev1.Pod, *fit.Rules)
	ownedBy := func(version, kind string) change {
		return func(p *corev1.Pod, _ *fit.Rules) {
			p.OwnerReferences[0].APIVersion, p.OwnerReferences[0].Kind = version, kind
		}
	}
	annotated := func(key, value string) change {
		return func(p *corev1.Pod, _ *fit.Rules) { p.Annotations[key] = value }
	}
	caution := func(c fit.Caution) change { return func(_ *corev1.Pod, r *fit.Rules) { r.Caution = c } }
	emptyDir := func(medium corev1.StorageMedium) change {
		return func(p *corev1.Pod, _ *fit.Rules) {
			p.Spec.Volumes = []corev1.Volume{{Name: "cache", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: medium}}}}
		}
	}
	budget := func(namespace string, allows int32) change {
		return func(_ *corev1.Pod, r *fit.Rules) {
			r.Budgets = append(r.Budgets, policyv1.PodDisruptionBudget{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "web"},
				Spec:       policyv1.PodDisruptionBudgetSpec{Selector: webPods}, Status: policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allows},
			})
		}
	}
	stoppingFor := func(d time.Duration) change {
		return func(p *corev1.Pod, _ *fit.Rules) { p.DeletionTimestamp = new(metav1.NewTime(now.Add(-d))) }
	}
	safe, job, disk := annotated(safeToEvict, "true"), ownedBy("batch/v1", "Job"), emptyDir(corev1.StorageMediumDefault)
	bare := func(p *corev1.Pod, _ *fit.Rules) { p.OwnerReferences = nil }
	system := func(p *corev1.Pod, _ *fit.Rules) { p.Namespace = metav1.NamespaceSystem }
	alone := func(_ *corev1.Pod, r *fit.Rules) { r.Workloads["web"] = podview.Workload{Pods: 2, Ready: 1} }

	for name, c := range map[string]struct {
		changes []change
		want    string
	}{
		"a replica":             {nil, ""},
		"not safe to evict":     {[]change{annotated(safeToEvict, "false")}, "pod shop/a has the annotation"},
		"safe on completion":    {[]change{annotated(safeToEvict, "on-completion")}, "on-completion"},
		"no controller":         {[]change{bare}, "no controller"},
		"no controller, safe":   {[]change{bare, safe}, ""},
		"no controller, ended":  {[]change{bare, func(p *corev1.Pod, _ *fit.Rules) { p.Status.Phase = corev1.PodSucceeded }}, ""},
		"stopping":              {[]change{bare, stoppingFor(time.Minute)}, "no controller"},
		"stopping for too long": {[]change{bare, stoppingFor(61 * time.Second)}, ""},

		"an emptyDir":               {[]change{disk}, "local storage, the volume cache"},
		"an emptyDir in memory":     {[]change{emptyDir(corev1.StorageMediumMemory)}, ""},
		"an emptyDir that is safe":  {[]change{disk, annotated(safeToEvict+"-local-volumes", "logs,cache")}, ""},
		"an emptyDir, flag off":     {[]change{disk, func(_ *corev1.Pod, r *fit.Rules) { r.SkipLocalStorage = false }}, ""},
		"an emptyDir of a daemon":   {[]change{disk, ownedBy("apps/v1", "DaemonSet")}, ""},
		"a StatefulSet's pod":       {[]change{ownedBy("apps/v1", "StatefulSet")}, ""},
		"an operator's pod":         {[]change{ownedBy("postgresql.cnpg.io/v1", "Cluster")}, "custom controller, a Cluster"},
		"an operator's pod, safe":   {[]change{ownedBy("postgresql.cnpg.io/v1", "Cluster"), safe}, ""},
		"a namesake of Job, safe":   {[]change{ownedBy("batch.volcano.sh/v1alpha1", "Job"), safe}, "custom controller"},
		"a system pod":              {[]change{system}, "--skip-nodes-with-system-pods"},
		"a system pod and a budget": {[]change{system, budget(metav1.NamespaceSystem, 1)}, ""},
		"an old system pod":         {[]change{system, func(p *corev1.Pod, _ *fit.Rules) { p.CreationTimestamp.Time = now.Add(-61 * time.Minute) }}, ""},
		"too few replicas":          {[]change{func(_ *corev1.Pod, r *fit.Rules) { r.MinReplicas = 3 }}, "--min-replica-count=3"},

		"a budget with room":         {[]change{budget("shop", 1)}, ""},
		"a spent budget, safe":       {[]change{budget("shop", 0), safe}, "shop/web allows no eviction"},
		"another namespace's budget": {[]change{budget("blog", 0)}, ""},
		"two budgets":                {[]change{budget("shop", 1), budget("shop", 1)}, "two disruption budgets"},

		"a Job in a roll":                      {[]change{job}, ""},
		"a Job in a consolidation":             {[]change{job, safe, caution(fit.NoJobs)}, "belongs to a Job"},
		"a Job on a fallback":                  {[]change{job, caution(fit.NoOutage)}, "belongs to a Job"},
		"the only replica in a consolidation":  {[]change{alone, caution(fit.NoJobs)}, ""},
		"the only replica on a fallback":       {[]change{alone, caution(fit.NoOutage)}, "only Ready pod"},
		"the only replica on a fallback, safe": {[]change{alone, safe, caution(fit.NoOutage)}, ""},
		"one of two replicas on a fallback":    {[]change{caution(fit.NoOutage)}, ""},
	} {
		pod, rules := replica("a"), fit.Rules{Eviction: autoscaler.StockFlags().Eviction, Workloads: map[types.UID]podview.Workload{"web": {Pods: 2, Ready: 2}}}
		for _, change := range c.changes {
			change(pod, &rules)
		}
		assertSays(t, c.want, rules.Blocker([]*corev1.Pod{pod}, now), name)
	}
}
