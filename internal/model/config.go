// Package model holds the values that all other packages share: settings,
// servers, Nodes, prices and the labels in which state is stored.
package model

import (
	"net/netip"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/schedule"
)

// Config is the result of loading a Source. It is never changed afterwards.
type Config struct {
	// Token is empty when none is set, which only an offline check accepts.
	Token    Secret
	Endpoint string
	// Files lists the files that were read, so that a change can be noticed.
	Files []string
	// Text is the cluster config as it was read from its file.
	Text, OverlayText Secret
	ClusterName       string
	// Network, Firewall and SSHKey are ids or names, from variables.
	Network, Firewall, SSHKey string
	// AllowMissing lists those that servers may do without if they have never been found.
	AllowMissing           []Resource
	PublicIPv4, PublicIPv6 bool
	CreationTimeout        time.Duration
	ScaleUpMode            ScaleUpMode
	// RequestReserve is the share of each rate-limit bucket, from 0 to 1, that
	// is left to the project's other clients.
	RequestReserve float64
	ZoneLabel      bool
	// MaxMonthlyCost caps all pools together. Nil is no cap.
	MaxMonthlyCost *Money
	// Pools includes those with an error of their own, whose servers must still
	// be listed. Every name here is a valid label value.
	Pools    []Pool
	Findings Findings
}

// Resource is a kind of thing that a variable names.
type Resource string

// The values of HCLOUD_ALLOW_MISSING.
const (
	Network  Resource = "network"
	Firewall Resource = "firewall"
	SSHKey   Resource = "ssh-key"
)

// ScaleUpMode says how long a scale-up call waits.
type ScaleUpMode string

// The values of HCLOUD_SCALE_UP_MODE.
const (
	Background ScaleUpMode = "background"
	Blocking   ScaleUpMode = "blocking"
)

// Arch is a CPU architecture as Kubernetes names it.
type Arch string

// The architectures that Hetzner sells.
const (
	AMD64 Arch = "amd64"
	ARM64 Arch = "arm64"
)

// Pool is one pool with every default applied.
type Pool struct {
	Name string
	// MinSize may exceed MaxSize, as upstream allows; that causes a warning.
	MinSize, MaxSize int
	// Offerings holds the pool's own types and locations, then its fallbacks. It
	// is never empty and has no repeats. Only a pool with an error can lack a
	// type or a location.
	Offerings []Offering
	// Tiers gives 0 for each of its own offerings, and counts up with each fallback.
	Tiers []int
	// A pool has UserData or a Template. UserDataFor reads either.
	UserData     Secret
	Template     Template
	Labels       map[string]string
	Taints       []corev1.Taint
	ServerLabels map[string]string
	// Images holds an id, a name or a label selector per architecture.
	Images map[Arch]string
	// Subnet is the zero value unless the pool asks for an IP range.
	Subnet         netip.Prefix
	PlacementGroup string
	Firewalls      []string
	Reserved       corev1.ResourceList
	MaxPods        int
	ReadyTimeout   time.Duration
	Autoscaling    Autoscaling

	PublicIPv4, PublicIPv6 bool
	// PrimaryIPs is a label selector.
	PrimaryIPs string
	// SSHKeys is nil if the variable applies.
	SSHKeys         []string
	PlacementGroups []string
	AutoPlacement   bool

	KeepPaidHour bool
	// MaxMonthlyCost is nil for no cap.
	MaxMonthlyCost *Money
	Schedule       []schedule.Window
	Replace        Replace
	Disruption     Disruption
}

// Disruption says when a pool may lose nodes.
type Disruption struct {
	Paused bool
	// Windows holds the times at which nodes with pods may go. Without any, they always may.
	Windows []schedule.Window
}

// Replace says which of a pool's nodes are replaced.
type Replace struct {
	FromFallback, Outdated, Consolidate bool
	// NotReadyFor is nil unless the user has set it. It and MaxAge are zero for never.
	NotReadyFor *time.Duration
	MaxAge      time.Duration
	// MaxSurge is how many at a time.
	MaxSurge int
}

// Offering is a server type in a location, both in lower case.
type Offering struct {
	ServerType, Location string
}

// Autoscaling overrides the autoscaler's flags for one pool. Nil keeps the flag's value.
type Autoscaling struct {
	ScaleDownUtilizationThreshold    *float64
	ScaleDownGpuUtilizationThreshold *float64
	ScaleDownUnneededTime            *time.Duration
	ScaleDownUnreadyTime             *time.Duration
	MaxNodeProvisionTime             *time.Duration
}

// ArchOf returns the architecture of a server type, going by its name.
func ArchOf(serverType string) Arch {
	if strings.HasPrefix(strings.ToLower(serverType), "cax") {
		return ARM64
	}
	return AMD64
}
