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
	Since                 time.Time
	Capacity, Allocatable Size
	// ScaleDownDisabled is set if it has ScaleDownDisabledAnnotation.
	ScaleDownDisabled bool
	// Request is what its ReplaceAnnotation asks for.
	Request Request
}

// ScaleDownDisabledAnnotation keeps a Node, from the autoscaler and from us alike.
const ScaleDownDisabledAnnotation = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

// DrainTaint marks a Node that we drain. Its prefix keeps the autoscaler from copying it into a template.
const DrainTaint = "status-taint.cluster-autoscaler.kubernetes.io/hcloud-autoscaler-drain"

// HasTaint reports whether the Node has a taint with that key.
func (n Node) HasTaint(key string) bool {
	return slices.ContainsFunc(n.Taints, func(t corev1.Taint) bool { return t.Key == key })
}

// Size is an amount of CPU and memory.
type Size struct {
	Millicores int64 `json:"millicores"`
	MiB        int64 `json:"mib"`
}

// SizeOf takes the CPU and the memory from a list.
func SizeOf(list corev1.ResourceList) Size {
	return Size{list.Cpu().MilliValue(), list.Memory().Value() >> 20}
}

// Plus adds two sizes.
func (s Size) Plus(other Size) Size { return Size{s.Millicores + other.Millicores, s.MiB + other.MiB} }

// Minus takes one size from another.
func (s Size) Minus(other Size) Size { return Size{s.Millicores - other.Millicores, s.MiB - other.MiB} }

// Times multiplies a size.
func (s Size) Times(n int) Size { return Size{s.Millicores * int64(n), s.MiB * int64(n)} }

// Holds reports whether other is no larger, in CPU and in memory.
func (s Size) Holds(other Size) bool { return s.Millicores >= other.Millicores && s.MiB >= other.MiB }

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
func (n Node) Uninitialized() bool { return n.HasTaint(UninitializedTaint) }
