package intree

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	coredefaults "k8s.io/kubernetes/pkg/apis/core/v1"
	"sigs.k8s.io/cluster-autoscaler/pkg/config"
	"sigs.k8s.io/cluster-autoscaler/pkg/simulator"
	"sigs.k8s.io/cluster-autoscaler/pkg/simulator/clustersnapshot"
	"sigs.k8s.io/cluster-autoscaler/pkg/simulator/framework"
	"sigs.k8s.io/cluster-autoscaler/pkg/utils/taints"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/explain"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
)

func TestWeSayFitsOnlyWhereTheSchedulerDoes(t *testing.T) {
	storage := newStorage()
	factory := informers.NewSharedInformerFactory(fake.NewClientset(storage.objects()...), 0)
	snapshot, _ := newSnapshot(t, factory, true)
	factory.Start(t.Context().Done())
	factory.WaitForCacheSync(t.Context().Done())

	var answers tally
	refusals := map[string]int{}
	for seed := range *seeds {
		c := drawPlacement(newDice(seed), storage)
		ours := c.explain()
		refusal := c.schedule(t, snapshot)
		fits := len(ours) == 1 && strings.Contains(ours[0], "the pod fits")
		if !answers.add(fits, refusal == nil) {
			t.Fatalf("seed %d: we say %q, but the scheduler says: %v\n%s", seed, ours, refusal, asYAML(t, c))
		}
		if refusal != nil {
			refusals[refusal.FailingPredicateName()]++
		}
	}
	answers.check(t)
	t.Log("refusals by predicate:", refusals)
	assert.Subset(t, slices.Collect(maps.Keys(refusals)), []string{
		"InterPodAffinity", "NodeAffinity", "NodeDeclaredFeatures", "NodePorts", "NodeResourcesFit", "NodeVolumeLimits",
		"PodTopologySpread", "TaintToleration", "VolumeBinding", "VolumeRestrictions", "VolumeZone",
	}, "the cases must reach each of these predicates")
}

// placement is a pending pod and a new node.
type placement struct {
	Pod        *corev1.Pod
	Volumes    []*corev1.PersistentVolume
	Template   *corev1.Node
	DaemonSets []*appsv1.DaemonSet
}

// explain returns our answer, which has a second line if something was not judged.
func (c placement) explain() []string {
	pod := fit.Pod{Pod: c.Pod, Volumes: c.Volumes}
	for _, set := range c.DaemonSets {
		pod.DaemonSets = append(pod.DaemonSets, &corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec})
	}
	group := status.Group{Buyable: true, Template: func() status.Node {
		return status.Node{Labels: c.Template.Labels, Taints: c.Template.Spec.Taints, Allocatable: c.Template.Status.Allocatable}
	}}
	return explain.Lines(pod, status.Report{Pools: []status.Pool{{Name: "web", Groups: []status.Group{group}}}})
}

// schedule asks the scheduler about the node that the autoscaler makes of the
// template, with what a real one gains: a CSINode, and the API server's defaults on its pods.
func (c placement) schedule(t *testing.T, snapshot clustersnapshot.ClusterSnapshot) clustersnapshot.SchedulingError {
	stockTaints := taints.NewTaintConfig(config.AutoscalingOptions{})
	expected, failure := simulator.SanitizedTemplateNodeInfoFromNodeInfo(t.Context(), framework.NewNodeInfo(c.Template, nil), "web", c.DaemonSets, true, stockTaints)
	require.NoError(t, failure)
	node := framework.NewNodeInfo(expected.Node(), nil)
	for _, daemon := range expected.Pods() {
		pod := daemon.Pod.DeepCopy()
		coredefaults.SetObjectDefaults_Pod(pod)
		node.AddPod(framework.NewPodInfo(pod, nil))
	}
	node.SetCSINode(&storagev1.CSINode{
		ObjectMeta: metav1.ObjectMeta{Name: node.Node().Name},
		Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{
			{Name: csiDriver, Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(volumesPerServer))}},
		}},
	})
	require.NoError(t, snapshot.SetClusterState(t.Context(), nil, nil, nil, nil))
	require.NoError(t, snapshot.AddNodeInfo(node))
	return snapshot.CheckPredicates(c.Pod, node.Node().Name)
}
