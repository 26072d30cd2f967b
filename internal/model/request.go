package model

import (
	"strings"
	"time"
)

// ReplaceAnnotation asks for a Node to be replaced now.
const ReplaceAnnotation = "hcloud-autoscaler/replace"

// downSince begins the annotation's value for a Node that was down when its user asked. The time
// that follows ties the request to that failure, so a later partition cannot pass for it.
const downSince = "down since "

// Request is a user's wish to have a node replaced.
type Request uint8

// The values of Request.
const (
	NotRequested Request = iota
	// DrainRequested holds for a node that works. If the node goes down, it is judged like any other.
	DrainRequested
	// DeclaredDead lets a node that is down go without a drain.
	DeclaredDead
)

// RequestValue is the value of ReplaceAnnotation that asks for the Node's replacement as it is now.
func (n Node) RequestValue() string {
	if n.Readiness == WasReady {
		return downSince + n.Since.UTC().Format(time.RFC3339)
	}
	return "true"
}

// ParseRequest reads a value of ReplaceAnnotation on the Node.
func (n Node) ParseRequest(value string) Request {
	switch {
	case n.Readiness == WasReady && value == n.RequestValue():
		return DeclaredDead
	case strings.HasPrefix(value, downSince), strings.EqualFold(strings.TrimSpace(value), "true"):
		return DrainRequested
	}
	return NotRequested
}
