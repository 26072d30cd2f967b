package model

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Node is the little that the provider keeps of a Kubernetes Node.
type Node struct {
	Name, ProviderID string
	Readiness        Readiness
	Taints           []corev1.Taint
	// Since is when its Ready condition last changed.
	Since time.Time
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
