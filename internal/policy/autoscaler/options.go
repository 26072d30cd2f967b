package autoscaler

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// GroupOptions are the autoscaler's settings that a pool can override.
type GroupOptions struct {
	ScaleDownUtilizationThreshold    float64
	ScaleDownGpuUtilizationThreshold float64
	ScaleDownUnneededTime            time.Duration
	ScaleDownUnreadyTime             time.Duration
	MaxNodeProvisionTime             time.Duration
}

// With applies a pool's overrides.
func (o GroupOptions) With(own model.Autoscaling) GroupOptions {
	override(&o.ScaleDownUtilizationThreshold, own.ScaleDownUtilizationThreshold)
	override(&o.ScaleDownGpuUtilizationThreshold, own.ScaleDownGpuUtilizationThreshold)
	override(&o.ScaleDownUnneededTime, own.ScaleDownUnneededTime)
	override(&o.ScaleDownUnreadyTime, own.ScaleDownUnreadyTime)
	override(&o.MaxNodeProvisionTime, own.MaxNodeProvisionTime)
	return o
}

// Timers returns the part that says when a node is removed.
func (o GroupOptions) Timers() Timers {
	return Timers{UnneededTime: o.ScaleDownUnneededTime, UnreadyTime: o.ScaleDownUnreadyTime, UtilizationThreshold: o.ScaleDownUtilizationThreshold}
}

// Client is how the autoscaler takes a group's options.
type Client uint8

// The kinds of client.
const (
	// UnknownClient has not asked for options yet.
	UnknownClient Client = iota
	ExactClient
	// LossyClient is the gRPC client from 1.35, which zeroes the node start-up time with any answer.
	LossyClient
)

// OptionsGate decides when a lossy client may be sent a group's options. The autoscaler
// reads the start-up time only before its second read of the group's size in a loop.
// Were that to change, a group with a Node that is starting is still sent no options.
type OptionsGate struct {
	sizeReads int
	starting  bool
}

// BeginLoop records the start of a loop, and whether the group has a Node that has never been Ready.
func (g *OptionsGate) BeginLoop(starting bool) { *g = OptionsGate{starting: starting} }

// SizeRead records a call of TargetSize.
func (g *OptionsGate) SizeRead() { g.sizeReads++ }

// Open reports whether the client may be sent the group's options now.
func (g *OptionsGate) Open(client Client) bool {
	return client == ExactClient || (g.sizeReads >= 2 && !g.starting)
}

// Shut reports whether the client is sent no options in this whole loop.
func (g *OptionsGate) Shut(client Client) bool { return client != ExactClient && g.starting }

// Ignores says which of a pool's options cannot reach the autoscaler through this client, or is empty.
func (c Client) Ignores(own model.Autoscaling) string {
	if own.MaxNodeProvisionTime != nil && c == LossyClient {
		return "maxNodeProvisionTime has no effect over gRPC from 1.35; use readyTimeout"
	}
	return ""
}
