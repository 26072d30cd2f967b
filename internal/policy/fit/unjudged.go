package fit

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/nodedeclaredfeatures"
	"k8s.io/component-helpers/nodedeclaredfeatures/features"
)

// volumesPerServer is how many volumes Hetzner attaches to one server.
const volumesPerServer = 16

// Unjudged names the constraints that a template cannot settle, since they depend on other pods or on the real node.
func (p Pod) Unjudged() []string {
	spec, names := &p.Pod.Spec, slices.Clone(p.Unknown)
	add := func(name string, applies bool) {
		if applies {
			names = append(names, name)
		}
	}
	add("affinity to other pods", hasPodAffinity(p.Pod) || len(antiAffinity(p.Pod)) > 0)
	add("the anti-affinity of a DaemonSet", slices.ContainsFunc(p.DaemonSets, p.isRepelledBy))
	add("topology spread constraints", len(hardSpread(p.Pod)) > 0)
	add("host ports", len(hostPorts(p.Pod)) > 0)
	add("resource claims", len(spec.ResourceClaims) > 0)
	add("ephemeral volumes", slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil }))
	add(fmt.Sprintf("the limit of %d volumes on a server", volumesPerServer), len(p.Volumes) > 0 && p.claimsOnANode() > volumesPerServer)
	add("volumes that only one pod may use", slices.ContainsFunc(p.Volumes, func(v *corev1.PersistentVolume) bool {
		return slices.Contains(v.Spec.AccessModes, corev1.ReadWriteOncePod)
	}))
	for _, feature := range features.AllFeatures {
		add("the node feature "+feature.Name(), feature.InferForScheduling(&nodedeclaredfeatures.PodInfo{Spec: spec}))
	}
	return names
}

// isRepelledBy goes by labels alone, since a DaemonSet's template has no namespace.
func (p Pod) isRepelledBy(daemon *corev1.Pod) bool {
	return slices.ContainsFunc(antiAffinity(daemon), func(term corev1.PodAffinityTerm) bool {
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		return err != nil || selector.Matches(labels.Set(p.Pod.Labels))
	})
}

// claimsOnANode counts the claims of the pod and of every DaemonSet.
func (p Pod) claimsOnANode() int {
	claims := len(p.Volumes)
	for _, daemon := range p.DaemonSets {
		for _, v := range daemon.Spec.Volumes {
			if v.PersistentVolumeClaim != nil || v.Ephemeral != nil {
				claims++
			}
		}
	}
	return claims
}
