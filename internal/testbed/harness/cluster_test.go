package harness

import (
	"encoding/json"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// withNodes runs a test on one Ready node of pool web in each location. The provider has not been started.
func withNodes(t *testing.T, locations []string, test func(a *Autoscaler, ids []int64)) {
	t.Helper()
	Simulate(t, sim.Quirks{}, func(w *World) {
		w.Configure(BaseConfig + "  keepPaidHour: false\n")
		w.ConnectKubernetes()
		a := NewAutoscaler(w)
		a.Register = NodeOf
		var ids []int64
		for _, location := range locations {
			ids = append(ids, w.AddServer(sim.ServerSpec{Location: location, Labels: InPool("web"), Age: time.Hour}).ID)
		}
		a.Schedule()
		test(a, ids)
	}, "0:9:cx23:fsn1:web")
}

var twoNodes = []string{"fsn1", "fsn1"}

func (c *Cluster) run(n int, pod Pod) []*Pod {
	replicas := c.Submit(n, pod)
	c.Schedule()
	return replicas
}

func (c *Cluster) postEviction(p *Pod) error {
	body, err := json.Marshal(policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: p.Name}})
	c.NoError(err)
	return c.CoreV1.Post().Namespace("default").Resource("pods").Name(p.Name).SubResource("eviction").Body(body).Do(c.T.Context()).Error()
}

func (c *Cluster) listPods(options metav1.ListOptions) (list corev1.PodList) {
	c.NoError(c.CoreV1.Get().Namespace("default").Resource("pods").VersionedParams(&options, metav1.ParameterCodec).Do(c.T.Context()).Into(&list))
	return list
}

func TestNodeIsUpdatedOnlyAtItsVersion(t *testing.T) {
	withNodes(t, twoNodes, func(a *Autoscaler, ids []int64) {
		ctx, name := a.T.Context(), a.Node(ids[0]).Name
		cordon := func(between func()) error {
			node := &corev1.Node{}
			a.NoError(a.CoreV1.Get().Resource("nodes").Name(name).Do(ctx).Into(node))
			node.Spec.Unschedulable = true
			between()
			return a.CoreV1.Put().Resource("nodes").Name(name).Body(node).Do(ctx).Error()
		}
		a.True(apierrors.IsConflict(cordon(func() { a.Annotate(ids[0], "a", "b") })))
		a.True(apierrors.IsConflict(cordon(func() { a.Kubernetes.SetConflicts(1) })))
		a.NoError(cordon(func() {}))
		a.Len(a.Kubernetes.NodeUpdates(), 1)
		a.run(2, Pod{})
		a.Len(a.PodsOn(ids[1]), 2)

		a.True(apierrors.IsForbidden(a.CoreV1.Delete().Resource("nodes").Name(name).Do(ctx).Error()))
		a.True(apierrors.IsForbidden(a.CoreV1.Get().AbsPath("/apis/policy/v1/namespaces/default/poddisruptionbudgets/a").Do(ctx).Error()))
	})
}

func TestBudgetIsSpentUntilTheSuccessorIsReady(t *testing.T) {
	for owner, spentFor := range map[Owner]time.Duration{ReplicaSet: 5 * time.Second, StatefulSet: 35 * time.Second} {
		withNodes(t, twoNodes, func(a *Autoscaler, _ []int64) {
			db := a.run(2, Pod{Owner: owner, Workload: "db", StartTime: 5 * time.Second, StopTime: 30 * time.Second})
			other := a.run(1, Pod{})[0]
			a.Kubernetes.SetWorkloadBudget("db", 1)
			a.Sleep(time.Minute)
			a.NoError(a.postEviction(db[0]))
			a.NoError(a.postEviction(other))
			a.Sleep(spentFor - time.Second)
			a.True(apierrors.IsTooManyRequests(a.postEviction(db[1])))
			a.Sleep(2 * time.Second)
			a.NoError(a.postEviction(db[1]))
			a.Sleep(time.Minute)
			a.Equal([]int{3, 2, 1}, []int{a.Evicted(ByProvider), a.EvictedOf(ByProvider, "db"), a.Evicted(ByProvider, other)})
			a.Len(a.listPods(metav1.ListOptions{}).Items, 3)
		})
	}
}

func TestWhereASuccessorGoes(t *testing.T) {
	for name, c := range map[string]struct {
		pod             Pod
		stranded, stays int
	}{
		"plain":                {Pod{Millicores: 100}, 0, 0},
		"too large":            {Pod{Millicores: 1000}, 1, 0},
		"a local volume":       {Pod{Millicores: 100, LocalVolume: true, Owner: StatefulSet}, 1, 0},
		"spread by zone":       {Pod{Spread: corev1.LabelTopologyZone}, 1, 0},
		"spread by host":       {Pod{Spread: corev1.LabelHostname}, 1, 0},
		"tolerates everything": {Pod{Millicores: 100, Tolerant: true}, 0, 1},
		"no owner":             {Pod{Millicores: 1000, Owner: NoOwner}, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			withNodes(t, []string{"fsn1", "nbg1"}, func(a *Autoscaler, ids []int64) {
				replicas := a.run(2, c.pod)
				a.Cordon(ids[0], true)
				a.NoError(a.postEviction(replicas[0]))
				a.Sleep(time.Second)
				a.Len(a.Stranded(), c.stranded)
				a.Len(a.PodsOn(ids[0]), c.stays)
			})
		})
	}
}

func TestPagesAndWatchesFollowTheirSelector(t *testing.T) {
	withNodes(t, twoNodes, func(a *Autoscaler, ids []int64) {
		a.run(6, Pod{Millicores: 1000})
		options := metav1.ListOptions{FieldSelector: "spec.nodeName=,status.phase=Pending", Limit: 3}
		first := a.listPods(options)
		a.Evacuate(ids[0])
		a.Schedule()
		options.Continue = first.Continue
		second := a.listPods(options)
		a.Equal([]int{3, 1}, []int{len(first.Items), len(second.Items)})
		a.Empty(second.Continue)

		options = metav1.ListOptions{FieldSelector: options.FieldSelector, ResourceVersion: second.ResourceVersion, Watch: true}
		events, err := a.CoreV1.Get().Resource("pods").VersionedParams(&options, metav1.ParameterCodec).Watch(a.T.Context())
		a.NoError(err)
		defer events.Stop()
		placed := <-events.ResultChan()
		a.Equal(watch.Deleted, placed.Type)
		a.Equal(first.Items[0].Name, placed.Object.(*corev1.Pod).Name)
	})
}

func TestNodeStartsInStagesAndOutlivesItsServer(t *testing.T) {
	withNodes(t, nil, func(a *Autoscaler, _ []int64) {
		a.JoinTime = time.Minute
		id := a.AddServer(sim.ServerSpec{}).ID
		pod := a.Submit(1, Pod{})[0]
		after := func(d time.Duration) *corev1.Node {
			a.Sleep(d)
			a.Schedule()
			return a.Node(id)
		}
		a.True(hasTaint(after(50*time.Second), uninitializedTaint))
		a.Empty(a.Node(id).Spec.ProviderID)
		a.Equal(corev1.ConditionFalse, readiness(after(5*time.Second)))
		a.Equal(ProviderID(id), a.Node(id).Spec.ProviderID)
		a.Empty(pod.NodeName())
		a.Empty(after(5 * time.Second).Spec.Taints)
		a.NoError(a.CoreV1.Get().AbsPath("/apis/storage.k8s.io/v1/csinodes", pod.NodeName()).Do(a.T.Context()).Error())

		a.Cloud.Delete(id)
		a.Schedule()
		a.NotNil(after(LingerTime - time.Second))
		a.Nil(after(time.Second))
		a.Equal(1, a.Evicted(ByKubernetes, pod))
	})
}

func TestPodsOfADeadNodeStopOnlyOnceItIsBack(t *testing.T) {
	withNodes(t, twoNodes, func(a *Autoscaler, ids []int64) {
		pod := a.run(1, Pod{Owner: StatefulSet})[0]
		a.Break(ids[0])
		a.Sleep(time.Hour)
		a.Schedule()
		a.NotNil(a.listPods(metav1.ListOptions{}).Items[0].DeletionTimestamp)
		a.Empty(pod.NodeName())
		a.Heal(ids[0])
		a.Schedule()
		a.NotEmpty(pod.NodeName())
	})
}
