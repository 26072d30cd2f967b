package intree

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/cluster-autoscaler/pkg/core/scaledown/pdb"
	"sigs.k8s.io/cluster-autoscaler/pkg/simulator"
	"sigs.k8s.io/cluster-autoscaler/pkg/simulator/drainability/rules"
	"sigs.k8s.io/cluster-autoscaler/pkg/simulator/framework"
	"sigs.k8s.io/cluster-autoscaler/pkg/simulator/options"
	"sigs.k8s.io/cluster-autoscaler/pkg/utils/drain"
	kubeutil "sigs.k8s.io/cluster-autoscaler/pkg/utils/kubernetes"
	podutil "sigs.k8s.io/cluster-autoscaler/pkg/utils/pod"

	policy "github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
)

var (
	drainTime  = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	namespaces = []string{"shop", metav1.NamespaceSystem}

	builtInOwners = []metav1.OwnerReference{
		{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "built-in"},
		{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "built-in"},
		{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "built-in"},
		{APIVersion: "batch/v1", Kind: "Job", Name: "built-in"},
		{APIVersion: "v1", Kind: "ReplicationController", Name: "built-in"},
	}
	customKinds = []string{"Database", "Job", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet"}
)

func TestWeEvictNothingThatTheAutoscalerWouldKeep(t *testing.T) {
	controllers := builtInControllers(t)
	for setting := range 8 {
		skips := policy.Eviction{SkipLocalStorage: setting&1 != 0, SkipSystemPods: setting&2 != 0, SkipCustomControllerPods: setting&4 != 0, SystemPodTimeout: time.Hour}
		flags := options.NodeDeleteOptions{
			SkipNodesWithLocalStorage:         skips.SkipLocalStorage,
			SkipNodesWithSystemPods:           skips.SkipSystemPods,
			SkipNodesWithCustomControllerPods: skips.SkipCustomControllerPods,
			BspDisruptionTimeout:              time.Hour,
		}
		t.Run(fmt.Sprintf("%+v", skips), func(t *testing.T) {
			var answers tally
			for seed := range *seeds {
				node := drawNodeContents(newDice(seed))
				var pods []*corev1.Pod
				needNode := 0
				for _, pod := range node.Pods {
					pods = append(pods, &pod)
					if !fit.Ended(&pod) && !fit.IsDaemon(&pod) && pod.DeletionTimestamp == nil {
						needNode++
					}
				}
				ours := fit.Rules{Eviction: skips, Budgets: node.Budgets}.Blocker(pods, drainTime)
				theirs, err := node.podsToMove(t, flags, controllers)
				if !answers.add(ours == "", err == nil && len(theirs.OnCompletionPods) == 0) {
					t.Fatalf("seed %d: we see no blocker, but the autoscaler keeps the node (error: %v, pods to wait for: %d)\n%s",
						seed, err, len(theirs.OnCompletionPods), asYAML(t, node))
				}
				// A node that we take for empty is removed without a new one.
				staying := slices.DeleteFunc(theirs.Pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
				require.GreaterOrEqual(t, needNode, len(staying), "seed %d: pods that need another node", seed)
			}
			answers.check(t)
		})
	}
}

// builtInControllers lists those of builtInOwners. We read no controllers, so a
// pod whose controller has just been deleted is beyond this comparison.
func builtInControllers(t *testing.T) kubeutil.ListerRegistry {
	var objects []runtime.Object
	for _, namespace := range namespaces {
		meta := metav1.ObjectMeta{Namespace: namespace, Name: "built-in"}
		objects = append(objects, &appsv1.ReplicaSet{ObjectMeta: meta}, &appsv1.StatefulSet{ObjectMeta: meta}, &appsv1.DaemonSet{ObjectMeta: meta},
			&batchv1.Job{ObjectMeta: meta}, &corev1.ReplicationController{ObjectMeta: meta})
	}
	factory := informers.NewSharedInformerFactory(fake.NewClientset(objects...), 0)
	listers := kubeutil.NewListerRegistryWithDefaultListers(factory)
	factory.Start(t.Context().Done())
	factory.WaitForCacheSync(t.Context().Done())
	return listers
}

type nodeContents struct {
	Pods    []corev1.Pod
	Budgets []policyv1.PodDisruptionBudget
}

// podsToMove asks the autoscaler, through its own lister, which hides the pods that have ended.
func (c nodeContents) podsToMove(t *testing.T, flags options.NodeDeleteOptions, controllers kubeutil.ListerRegistry) (simulator.PodMoveInfo, error) {
	stored := cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil)
	for _, pod := range c.Pods {
		require.NoError(t, stored.Add(&pod))
	}
	pods, err := kubeutil.NewAllPodLister(corelisters.NewPodLister(stored)).List()
	require.NoError(t, err)
	node := framework.NewTestNodeInfo(&corev1.Node{}, pods...)

	var budgets []*policyv1.PodDisruptionBudget
	for _, budget := range c.Budgets {
		budgets = append(budgets, &budget)
	}
	tracker := pdb.NewBasicRemainingPdbTracker()
	require.NoError(t, tracker.SetPdbs(budgets))
	return simulator.GetPodsToMove(t.Context(), node, flags, rules.Default(flags), controllers, tracker, drainTime)
}

func drawNodeContents(d dice) (c nodeContents) {
	for i := range 1 + d.IntN(3) {
		c.Pods = append(c.Pods, drawRunningPod(d, fmt.Sprint("pod-", i)))
	}
	for i := range d.IntN(4) {
		c.Budgets = append(c.Budgets, policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Namespace: pick(d, namespaces...), Name: fmt.Sprint("budget-", i)},
			Spec: policyv1.PodDisruptionBudgetSpec{Selector: pick(d,
				nil,
				&metav1.LabelSelector{},
				&metav1.LabelSelector{MatchLabels: map[string]string{"app": "db"}},
				&metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: metav1.LabelSelectorOpNotIn, Values: []string{"db"}}}},
			)},
			Status: policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: d.Int32N(3)},
		})
	}
	return c
}

func drawRunningPod(d dice, name string) corev1.Pod {
	pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace:         "shop",
		Name:              name,
		Labels:            map[string]string{"app": pick(d, "db", "web")},
		Annotations:       map[string]string{},
		CreationTimestamp: metav1.NewTime(drainTime.Add(-pick(d, time.Minute, 59*time.Minute, 2*time.Hour))),
		OwnerReferences:   drawOwners(d),
	}}
	pod.Spec.RestartPolicy = pick(d, corev1.RestartPolicyAlways, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)
	pod.Status.Phase = corev1.PodRunning
	if d.oneIn(5) {
		pod.Namespace = metav1.NamespaceSystem
	}
	if d.oneIn(8) {
		pod.Status.Phase = pick(d, corev1.PodPending, corev1.PodSucceeded, corev1.PodFailed, corev1.PodUnknown)
	}
	if d.oneIn(10) {
		pod.DeletionTimestamp = new(metav1.NewTime(drainTime.Add(pick(d, 20*time.Second, -time.Minute, -61*time.Second, -time.Hour))))
		pod.Spec.TerminationGracePeriodSeconds = pick(d, nil, new(int64(0)), new(int64(600)))
	}
	if d.oneIn(3) {
		pod.Annotations[drain.PodSafeToEvictKey] = pick(d, "true", "true", "false", "False", drain.PodSafeToEvictOnCompletionValue)
	}
	if d.oneIn(4) {
		pod.Annotations[drain.SafeToEvictLocalVolumesKey] = pick(d, "", "a", "a,b", "a, b")
	}
	if d.oneIn(20) {
		pod.Annotations[podutil.DaemonSetPodAnnotationKey] = pick(d, "true", "false")
	}
	if d.oneIn(20) {
		pod.Annotations[corev1.MirrorPodAnnotationKey] = pick(d, "", "hash")
	}
	for _, volume := range []string{"a", "b"} {
		if d.oneIn(4) {
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: volume, VolumeSource: pick(d,
				corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/data"}},
				corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}},
				corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}},
				corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}},
			)})
		}
	}
	return pod
}

func drawOwners(d dice) []metav1.OwnerReference {
	if d.oneIn(15) {
		return nil
	}
	owner := pick(d, builtInOwners...)
	if d.oneIn(5) {
		owner = metav1.OwnerReference{APIVersion: "example.com/v1", Kind: pick(d, customKinds...), Name: "custom"}
	}
	owner.Controller = new(!d.oneIn(20))
	return []metav1.OwnerReference{owner}
}
