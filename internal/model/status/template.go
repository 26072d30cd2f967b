package status

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
)

// Template builds the Node that the autoscaler is told to expect. It does so on
// use, since a Node for each of thousands of groups would outweigh the report.
type Template func() Node

// Node is what decides whether a pod fits.
type Node struct {
	Labels      map[string]string   `json:"labels"`
	Taints      []corev1.Taint      `json:"taints,omitempty"`
	Allocatable corev1.ResourceList `json:"allocatable"`
}

// MarshalJSON writes the Node.
func (t Template) MarshalJSON() ([]byte, error) { return json.Marshal(t()) }

// UnmarshalJSON reads it.
func (t *Template) UnmarshalJSON(text []byte) error {
	var node Node
	*t = func() Node { return node }
	return json.Unmarshal(text, &node)
}
