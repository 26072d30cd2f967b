package intree

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/cluster-autoscaler/pkg/cloudprovider"
	"sigs.k8s.io/cluster-autoscaler/pkg/clusterstate"
	stateutils "sigs.k8s.io/cluster-autoscaler/pkg/clusterstate/utils"
	"sigs.k8s.io/cluster-autoscaler/pkg/config"
	cacontext "sigs.k8s.io/cluster-autoscaler/pkg/context"
	"sigs.k8s.io/cluster-autoscaler/pkg/core/scaleup/orchestrator"
	"sigs.k8s.io/cluster-autoscaler/pkg/estimator"
	"sigs.k8s.io/cluster-autoscaler/pkg/processors"
	"sigs.k8s.io/cluster-autoscaler/pkg/processors/nodeinfosprovider"
	"sigs.k8s.io/cluster-autoscaler/pkg/resourcequotas"
	"sigs.k8s.io/cluster-autoscaler/pkg/simulator"
	"sigs.k8s.io/cluster-autoscaler/pkg/simulator/clustersnapshot"
	"sigs.k8s.io/cluster-autoscaler/pkg/simulator/clustersnapshot/predicate"
	"sigs.k8s.io/cluster-autoscaler/pkg/simulator/clustersnapshot/store"
	"sigs.k8s.io/cluster-autoscaler/pkg/simulator/framework"
	"sigs.k8s.io/cluster-autoscaler/pkg/utils/backoff"
	"sigs.k8s.io/cluster-autoscaler/pkg/utils/taints"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
)

const scanInterval = 10 * time.Second

// autoscaler runs the real cluster state, estimator and scale-up orchestrator
// against the adapter. The order of their calls is ours, because the package of
// the real loop needs a module that cannot be required.
type autoscaler struct {
	*harness.World
	provider     provider
	context      *cacontext.AutoscalingContext
	state        *clusterstate.ClusterStateRegistry
	templates    *nodeinfosprovider.TemplateNodeInfoRegistry
	orchestrator *orchestrator.ScaleUpOrchestrator

	pods []*corev1.Pod
	// nodes holds the Node of each running server, by provider id.
	nodes map[string]*corev1.Node
}

func newAutoscaler(w *harness.World, expanders string) *autoscaler {
	w.Expander = true
	w.Start()
	opts := config.AutoscalingOptions{
		ExpanderNames:                  expanders,
		MaxBinpackingTime:              time.Minute,
		MaxNodeGroupBinpackingDuration: time.Minute,
		NodeGroupDefaults:              config.NodeGroupAutoscalingOptions{MaxNodeProvisionTime: 15 * time.Minute, MaxNodeStartupTime: 15 * time.Minute},
	}
	a := &autoscaler{
		World:        w,
		provider:     provider{cloud: w.Provider, limiter: cloudprovider.NewResourceLimiter(nil, nil)},
		orchestrator: orchestrator.New(),
		nodes:        map[string]*corev1.Node{},
	}

	client := fake.NewClientset()
	clients := &cacontext.AutoscalingKubeClients{ClientSet: client, Recorder: &record.FakeRecorder{}, LogRecorder: &stateutils.LogEventRecorder{}}
	strategy, err := newExpander(a.provider, opts, clients)
	w.NoError(err)
	snapshot, handle := newSnapshot(w.T, informers.NewSharedInformerFactory(client, 0), false)

	steps := processors.DefaultProcessors(opts)
	a.templates = nodeinfosprovider.NewTemplateNodeInfoRegistry(steps.TemplateNodeInfoProvider)
	backoffs := backoff.NewIdBasedExponentialBackoff(5*time.Minute, 30*time.Minute, 3*time.Hour)
	a.state = clusterstate.NewNotifiedClusterStateRegistry(a.provider, clients.LogRecorder, backoffs, steps.NodeGroupConfigProcessor, a.templates,
		clusterstate.WithConfig(clusterstate.ClusterStateRegistryConfig{MaxTotalUnreadyPercentage: 45, OkTotalUnreadyCount: 3}),
		clusterstate.WithScaleStateNotifier(steps.ScaleStateNotifier))
	a.context = &cacontext.AutoscalingContext{
		AutoscalingOptions: opts, AutoscalingKubeClients: *clients, CloudProvider: a.provider, ExpanderStrategy: strategy,
		FrameworkHandle: handle, ClusterSnapshot: snapshot, ClusterStateRegistry: a.state, TemplateNodeInfoRegistry: a.templates,
	}

	limiter := estimator.NewThresholdBasedEstimationLimiter([]estimator.Threshold{estimator.NewSngCapacityThreshold()})
	estimators, err := estimator.NewEstimatorBuilder(estimator.BinpackingEstimatorName, limiter, estimator.NewDecreasingPodOrderer(), nil, false)
	w.NoError(err)
	quotas := resourcequotas.NewTrackerFactory(resourcequotas.TrackerOptions{
		QuotaProvider: resourcequotas.NewCloudQuotasProvider(a.provider), CustomResourcesProcessor: steps.CustomResourcesProcessor,
	})
	a.orchestrator.Initialize(a.context, steps, a.state, estimators, taints.TaintConfig{}, quotas)
	return a
}

// newSnapshot returns an empty cluster that is judged by the real scheduler's predicates.
func newSnapshot(t testing.TB, factory informers.SharedInformerFactory, withCSINodes bool) (clustersnapshot.ClusterSnapshot, *framework.Handle) {
	handle, err := framework.NewHandle(t.Context(), factory, nil, true, withCSINodes)
	require.NoError(t, err)
	return predicate.NewPredicateSnapshot(store.NewBasicSnapshotStore(), handle, true, 1, withCSINodes, 0), handle
}

// deploy adds pods that each request that much CPU.
func (a *autoscaler) deploy(replicas int, cpu string) {
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}
	for range replicas {
		name := fmt.Sprint("pod-", len(a.pods))
		a.pods = append(a.pods, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name)},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}},
		})
	}
}

func (a *autoscaler) run(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(scanInterval) {
		a.loop()
	}
}

func (a *autoscaler) loop() {
	ctx := a.T.Context()
	a.NoError(a.provider.Refresh(ctx))
	a.registerNodes()
	nodes := slices.Collect(maps.Values(a.nodes))
	a.NoError(a.context.ClusterSnapshot.SetClusterState(ctx, nodes, nil, nil, nil))
	a.NoError(a.templates.Recompute(ctx, a.context, nodes, nil, taints.TaintConfig{}, time.Now()))
	a.NoError(a.state.UpdateNodes(ctx, nodes, time.Now()))
	a.deleteFailedInstances()
	a.addUpcomingNodes()
	if pending := a.podsWithoutRoom(); len(pending) > 0 {
		// A refused increase is a result here: the tests read it from the back-off.
		_, _ = a.orchestrator.ScaleUp(ctx, pending, nodes, nil, a.templates.GetNodeInfos(), false)
	}
}

// registerNodes plays the kubelet of each server that runs.
func (a *autoscaler) registerNodes() {
	for _, server := range a.Cloud.Servers() {
		node := harness.NodeOf(server)
		if server.Status != "running" || a.nodes[node.Spec.ProviderID] != nil {
			continue
		}
		group, err := a.provider.NodeGroupForNode(a.T.Context(), node)
		a.NoError(err)
		template := a.Template(group.Id())
		node.CreationTimestamp = metav1.Now()
		node.Labels = template.Labels
		node.Status = template.Status
		a.nodes[node.Spec.ProviderID] = node
	}
}

func (a *autoscaler) deleteFailedInstances() {
	ctx := a.T.Context()
	for id, failed := range a.state.GetCreatedNodesWithErrors() {
		group := a.group(id)
		a.NoError(group.DeleteNodes(ctx, failed))
		a.state.InvalidateNodeInstancesCacheEntry(ctx, group)
	}
	a.state.Recalculate(ctx)
}

func (a *autoscaler) addUpcomingNodes() {
	counts, _ := a.state.GetUpcomingNodes(a.T.Context())
	for id, count := range counts {
		for i := range count {
			upcoming, err := simulator.SanitizedNodeInfo(a.T.Context(), a.templates.GetNodeInfos()[id], fmt.Sprint("upcoming-", i))
			a.NoError(err)
			a.NoError(a.context.ClusterSnapshot.AddNodeInfo(upcoming))
		}
	}
}

func (a *autoscaler) podsWithoutRoom() (pending []*corev1.Pod) {
	anywhere := clustersnapshot.SchedulingOptions{IsNodeAcceptable: func(*framework.NodeInfo) bool { return true }}
	for _, pod := range a.pods {
		if _, err := a.context.ClusterSnapshot.SchedulePodOnAnyNodeMatching(pod, anywhere); err != nil {
			pending = append(pending, pod)
		}
	}
	return pending
}

func (a *autoscaler) group(id string) cloudprovider.NodeGroup { return nodeGroup{a.Group(id)} }

func (a *autoscaler) backoffOfWeb() backoff.Status {
	return a.state.BackoffStatusForNodeGroup(a.T.Context(), a.group("web"), time.Now())
}

// bought counts the servers that were ever created, by "type/location".
func (a *autoscaler) bought() map[string]int {
	counts := map[string]int{}
	for _, server := range a.Cloud.Created() {
		counts[server.ServerType+"/"+server.Location]++
	}
	return counts
}
