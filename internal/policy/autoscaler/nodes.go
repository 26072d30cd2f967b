// Package autoscaler holds all that rests on what cluster-autoscaler happens to
// do, and not on its contract. Each rule says what follows if a release changes
// that, and the tests in e2e/ pin the behaviour.
package autoscaler

import (
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

const (
	fakeNodeAnnotation = "k8s.io/cluster-autoscaler/fake-node-reason"
	templateLabel      = "cluster-autoscaler.kubernetes.io/template-node"
	templatePrefix     = "template-node-for-"

	candidateTaint = "DeletionCandidateOfClusterAutoscaler"

	// DeletionTaint is on a Node that is being deleted. Its value is the Unix time.
	DeletionTaint = "ToBeDeletedByClusterAutoscaler"
)

// NodeKind tells the Nodes of the cluster from those that the autoscaler makes up.
type NodeKind uint8

// The kinds of Node.
const (
	RealNode NodeKind = iota
	// FailedNode represents an instance that we reported as failed.
	FailedNode
	// PlaceholderNode represents an unregistered instance, or is a copy for a simulation.
	PlaceholderNode
)

// KindOf goes by several signs, any of which is enough.
func KindOf(node *corev1.Node) NodeKind {
	switch reason := node.Annotations[fakeNodeAnnotation]; {
	case reason == "create-error":
		return FailedNode
	case reason != "", strings.HasPrefix(node.Spec.ProviderID, model.AliasPrefix), node.Name != "" && node.Name == node.Spec.ProviderID,
		node.Labels[templateLabel] != "", strings.HasPrefix(node.Name, templatePrefix):
		return PlaceholderNode
	}
	return RealNode
}

// Draining reports whether pods are kept off the Node in order to delete it.
// Were the taint renamed, no delete would be retried.
func Draining(node model.Node) bool { return node.HasTaint(DeletionTaint) }

// Unneeded reports whether the autoscaler has found that the Node's pods fit elsewhere.
// Were the taint renamed, a smaller node would at times be bought for one that was about to go.
func Unneeded(node model.Node) bool { return node.HasTaint(candidateTaint) }

func taintedAt(node model.Node, key string) time.Time {
	for _, t := range node.Taints {
		if t.Key == key {
			seconds, _ := strconv.ParseInt(t.Value, 10, 64) // Long ago is the safe guess.
			return time.Unix(seconds, 0)
		}
	}
	return time.Time{}
}
