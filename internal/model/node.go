package model

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Node is the little that the provider keeps of a Kubernetes Node.
type Node struct {
	Name, ProviderID string
	Readiness        Readiness
	Taints           []corev1.Taint
	// Since is when its Ready condition last changed.
	Since       time.Time
	Allocatable Size
}

// Size is an amount of CPU and memory.
type Size struct{ Millicores, MiB int64 }

// SizeOf takes the CPU and the memory from a list.
func SizeOf(list corev1.ResourceList) Size {
	return Size{list.Cpu().MilliValue(), list.Memory().Value() >> 20}
}

// Readiness sums a Node's Ready condition up.
type Readiness uint8

// The values of Readiness.
const (
	NeverReady Readiness = iota
	// WasReady is a Node that is not Ready but, as far as can be told, once was.
	WasReady
	Ready
)

// UninitializedTaint is set by a kubelet with --cloud-provider=external, and lifted by the cloud controller manager.
const UninitializedTaint = "node.cloudprovider.kubernetes.io/uninitialized"

// Uninitialized reports whether the Node still waits for the cloud controller manager.
func (n Node) Uninitialized() bool {
	return slices.ContainsFunc(n.Taints, func(t corev1.Taint) bool { return t.Key == UninitializedTaint })
}
