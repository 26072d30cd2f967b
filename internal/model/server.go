package model

import (
	"net/netip"
	"strconv"
	"strings"
	"time"
)

// Server is what one of Hetzner's replies says about a server.
type Server struct {
	ID        int64
	Name      string
	Status    ServerStatus
	CreatedAt time.Time
	Offering  Offering
	// ImageID is 0 once the image has been deleted.
	ImageID int64
	// These come from its labels.
	Pool, Cluster, ClusterUID, Hash, Digests string
	Subnet                                   netip.Prefix
	Replaces, AlsoReplaces                   int64
	Flow                                     Flow
	FailedDrains                             FailedDrains
	Trial                                    bool
	// Protected is set while Hetzner refuses to delete it, and Rescue while its next boot is into the rescue system.
	Protected, Rescue bool

	IPv4, IPv6, PrivateIP netip.Addr
	Firewalls             []int64
	// InOwnPlacementGroup is true if it is in a group that we made.
	InOwnPlacementGroup bool
}

// ServerStatus is Hetzner's status of a server.
type ServerStatus string

// The statuses that a rule depends on.
const (
	Initializing ServerStatus = "initializing"
	Starting     ServerStatus = "starting"
	Running      ServerStatus = "running"
	Off          ServerStatus = "off"
	Deleting     ServerStatus = "deleting"
)

// Flow names the steps of a launch. It is stored in LaunchLabel, so that another
// process can resume the launch.
type Flow string

// The flows.
const (
	// PlainFlow is one create, with no private network.
	PlainFlow Flow = "plain"
	// NetworkFlow is one create that also attaches the server.
	NetworkFlow Flow = "network"
	// SubnetFlow creates the server off, attaches it and powers it on, since a
	// create cannot choose an IP range.
	SubnetFlow Flow = "subnet"
)

// Known is false for a label value that this release does not write.
func (f Flow) Known() bool { return f == PlainFlow || f == NetworkFlow || f == SubnetFlow }

const (
	providerIDPrefix = "hcloud://"
	// AliasPrefix makes an instance id from the name of a server that has no id
	// yet. It stays valid afterwards: the autoscaler may send it back much later.
	AliasPrefix = "hcloud-pending://"
)

// ProviderID is what the cloud controller manager writes on the server's Node.
func ProviderID(id int64) string { return providerIDPrefix + strconv.FormatInt(id, 10) }

// ParseProviderID returns 0 for all but a cloud server's id in its exact form.
// Robot servers share the prefix, as in hcloud://bm-1.
func ParseProviderID(providerID string) int64 {
	digits, ok := strings.CutPrefix(providerID, providerIDPrefix)
	if !ok || digits == "" || digits[0] < '1' || digits[0] > '9' {
		return 0
	}
	if id, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return id
	}
	return 0
}
