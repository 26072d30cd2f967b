package harness

import (
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// SafeToEvict is the annotation by which a pod overrides the autoscaler's rules.
	SafeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"

	// DefaultWorkload has the pods that name no other.
	DefaultWorkload = "workload"

	workloadLabel      = "app"
	defaultGracePeriod = 30 * time.Second
)

// Owner is the kind of a pod's controller.
type Owner string

// The owners. A ReplicaSet and a Job make a successor as soon as a pod begins to stop, and the others once it has gone.
const (
	ReplicaSet  Owner = "ReplicaSet"
	StatefulSet Owner = "StatefulSet"
	Job         Owner = "Job"
	// Operator is a custom controller.
	Operator Owner = "Database"
	// NoOwner leaves an evicted pod without a successor.
	NoOwner   Owner = "none"
	daemonSet Owner = "DaemonSet"
)

var ownerVersions = map[Owner]string{ReplicaSet: "apps/v1", StatefulSet: "apps/v1", daemonSet: "apps/v1", Job: "batch/v1", Operator: "example.com/v1"}

// Pod is one replica of a workload. It represents a pod and each of the pods that replace it in turn.
type Pod struct {
	Millicores, MiB int64
	Selector        map[string]string
	// Owner is ReplicaSet by default.
	Owner Owner
	// Workload names its controller, and is DefaultWorkload by default. Budgets and spreads select by it.
	Workload    string
	Annotations map[string]string
	// Alone gives it a host port, which keeps it off a node that has another such pod.
	Alone bool
	// Spread is the label of Nodes over whose values the workload must be spread, with a skew of one.
	Spread string
	// Tolerant lets it onto a node with any taint or a cordon.
	Tolerant bool
	// Pinned forbids its eviction.
	Pinned   bool
	EmptyDir bool
	// LocalVolume gives it a PersistentVolume on the first node that it runs on.
	LocalVolume bool
	// Duration runs from when it is first placed. Zero is for ever.
	Duration time.Duration
	// StartTime is how long it takes to turn Ready, and StopTime to stop once it is evicted.
	StartTime, StopTime time.Duration

	// Name is that of the latest successor.
	Name string
	// Created and Placed are the times of the first pod.
	Created, Placed time.Time
	// Moves counts the times that it lost its node, for any reason.
	Moves int
	// Unplaced sums the time for which its successors were Pending before they got a node.
	Unplaced time.Duration

	firstName string
	uid       types.UID
	// born and ready are the times of the latest successor.
	born, ready time.Time
	host        *host
	// volumeNode names the Node that has its local volume.
	volumeNode string
	// published is the state that the API has.
	published podState
	finished  bool
}

type podState int

const (
	unpublished podState = iota
	pending
	starting
	running
	// cutOff is a pod on a Node that is not Ready.
	cutOff
)

// NodeName is empty while the pod waits.
func (p *Pod) NodeName() string {
	if p.host == nil {
		return ""
	}
	return p.host.name
}

func (p *Pod) state() podState {
	switch {
	case p.host == nil:
		return pending
	case p.host.dead:
		return cutOff
	case time.Now().Before(p.ready):
		return starting
	}
	return running
}

func (p *Pod) namespace() string {
	if p.Owner == daemonSet {
		return metav1.NamespaceSystem
	}
	return metav1.NamespaceDefault
}

func (p *Pod) gracePeriod() time.Duration { return max(defaultGracePeriod, p.StopTime) }

func (p *Pod) claimName() string { return "data-" + p.firstName }

func workloadSelector(workload string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{workloadLabel: workload}}
}

// Object returns the pod as Kubernetes would.
func (p *Pod) Object() *corev1.Pod {
	pod := &corev1.Pod{
		TypeMeta: metav1.TypeMeta{Kind: "Pod", APIVersion: "v1"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: p.namespace(), Name: p.Name, UID: p.uid, CreationTimestamp: metav1.NewTime(p.born),
			Labels: map[string]string{workloadLabel: p.Workload}, Annotations: maps.Clone(p.Annotations),
		},
		Spec: p.spec(), Status: p.status(),
	}
	if p.Owner != NoOwner {
		pod.OwnerReferences = []metav1.OwnerReference{{
			APIVersion: ownerVersions[p.Owner], Kind: string(p.Owner), Name: p.Workload, UID: types.UID(p.Workload), Controller: new(true),
		}}
	}
	if p.Pinned {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, SafeToEvict, "false")
	}
	return pod
}

func (p *Pod) spec() corev1.PodSpec {
	container := corev1.Container{Name: "main", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
		corev1.ResourceCPU: *resource.NewMilliQuantity(p.Millicores, resource.DecimalSI), corev1.ResourceMemory: *resource.NewQuantity(p.MiB<<20, resource.BinarySI),
	}}}
	if p.Alone {
		container.Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80, Protocol: corev1.ProtocolTCP}}
	}
	spec := corev1.PodSpec{
		NodeName: p.NodeName(), NodeSelector: p.Selector, Containers: []corev1.Container{container},
		SchedulerName: corev1.DefaultSchedulerName, TerminationGracePeriodSeconds: new(int64(p.gracePeriod().Seconds())),
	}
	if p.Tolerant {
		spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	}
	if p.Spread != "" {
		spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: p.Spread, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: workloadSelector(p.Workload),
		}}
	}
	if p.EmptyDir {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	}
	if p.LocalVolume {
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: p.claimName()}
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}})
	}
	return spec
}

func (p *Pod) status() corev1.PodStatus {
	state, ready := p.state(), corev1.ConditionFalse
	if state == pending {
		unschedulable := corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}
		return corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{unschedulable}}
	}
	if state == running {
		ready = corev1.ConditionTrue
	}
	return corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}}
}
