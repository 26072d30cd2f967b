package podview

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// Pod is the little that the provider keeps of a pod that has not ended.
type Pod struct {
	// Owner is the UID of its controller, if it has one.
	UID, Owner types.UID
	Node       string
	State      State
	// Daemon marks a pod that goes with its node: a DaemonSet's, or a mirror pod.
	Daemon bool
	// Job marks a pod of a Job, whose work an eviction would lose.
	Job      bool
	Requests model.Size
	// Waiting is set only in the state Unschedulable.
	Waiting *Waiting
}

// State is how far a pod has come.
type State uint8

// The states.
const (
	// Unplaced has no node, and the scheduler has not said why.
	Unplaced State = iota
	Unschedulable
	Starting
	Ready
	Stopping
)

// Waiting is a pod that cannot be scheduled.
type Waiting struct {
	Namespace, Name string
	UID             types.UID
	Needs           *Needs
	// Since is when it was first seen waiting, and Number counts the pods that have been.
	Since  time.Time
	Number int
}

// Needs is what a pod asks of a node. Pods that ask the same share one.
type Needs struct {
	Hash        uint64
	Requests    model.Size
	Selector    map[string]string
	Affinity    *corev1.NodeAffinity
	Tolerations []corev1.Toleration
	// Incomplete is set if more decides where the pod fits, such as a volume or other pods.
	Incomplete bool
	// Apart is set if other pods can keep it off a node that has room.
	Apart bool
	// Spread is set if it must be spread over zones, or any other domain that is wider than a node.
	Spread bool
}
