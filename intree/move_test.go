package intree

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"sigs.k8s.io/cluster-autoscaler/pkg/simulator/clustersnapshot"
	"sigs.k8s.io/cluster-autoscaler/pkg/simulator/framework"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
)

func TestWeMovePodsOnlyWhereTheSchedulerPlacesThem(t *testing.T) {
	storage := newStorage()
	factory := informers.NewSharedInformerFactory(fake.NewClientset(storage.objects()...), 0)
	snapshot, _ := newSnapshot(t, factory, true)
	factory.Start(t.Context().Done())
	factory.WaitForCacheSync(t.Context().Done())

	var answers tally
	refusals, missed := map[string]int{}, map[string]int{}
	for seed := range *seeds {
		require.NoError(t, snapshot.SetClusterState(t.Context(), nil, nil, nil, nil))
		s := scheduler{t, snapshot}
		move, lateDaemons := drawMove(newDice(seed), storage, s)
		if len(move.Pods) == 0 {
			continue
		}
		refusal := s.drain(move, lateDaemons)
		safe := answers.add(move.Obstacle() == "", refusal == nil)
		if refusal == nil {
			continue
		}
		predicate := refusal.FailingPredicateName()
		refusals[predicate]++
		if safe {
			continue
		}
		if missed[predicate]++; missed[predicate] == 1 {
			t.Errorf("seed %d: we see no obstacle, but the scheduler says: %v\n%s", seed, refusal, asYAML(t, move.Cluster))
		}
	}
	assert.Empty(t, missed, "refusals that we did not foresee")
	answers.check(t)
	t.Log("refusals by predicate:", refusals)
	assert.Subset(t, slices.Collect(maps.Keys(refusals)), []string{
		"InterPodAffinity", "NodeAffinity", "NodePorts", "NodeResourcesFit", "NodeVolumeLimits",
		"PodTopologySpread", "TaintToleration", "VolumeBinding", "VolumeZone",
	}, "the cases must reach each of these predicates")
}

// scheduler keeps a cluster in which each pod was placed by the real predicates.
type scheduler struct {
	t        *testing.T
	snapshot clustersnapshot.ClusterSnapshot
}

func (s scheduler) addNode(node *corev1.Node, volumeLimit int32) {
	info := framework.NewNodeInfo(node, nil)
	info.SetCSINode(&storagev1.CSINode{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name},
		Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{
			{Name: csiDriver, Allocatable: &storagev1.VolumeNodeResources{Count: &volumeLimit}},
		}},
	})
	require.NoError(s.t, s.snapshot.AddNodeInfo(info))
}

// place binds a copy of the pod to the node, unless a predicate refuses.
func (s scheduler) place(pod *corev1.Pod, node *fit.Node) clustersnapshot.SchedulingError {
	pod = pod.DeepCopy()
	pod.Spec.NodeName = ""
	if refusal := s.snapshot.CheckPredicates(pod, node.Name); refusal != nil {
		return refusal
	}
	pod.Spec.NodeName = node.Name
	require.NoError(s.t, s.snapshot.ForceAddPod(pod, node.Name))
	node.Pods = append(slices.Clip(node.Pods), pod)
	return nil
}

// drain lets the last daemons arrive, and then moves one pod after the other, as a drain does.
func (s scheduler) drain(move fit.Move, lateDaemons []*corev1.Pod) clustersnapshot.SchedulingError {
	for _, daemon := range lateDaemons {
		_ = s.place(daemon, &move.To) // A daemon that is refused takes no room.
	}
	for _, pod := range move.Pods {
		require.NoError(s.t, s.snapshot.ForceRemovePod(pod.Namespace, pod.Name, move.From.Name))
		if refusal := s.place(pod, &move.To); refusal != nil {
			return refusal
		}
	}
	return nil
}
