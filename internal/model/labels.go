package model

import (
	"net/netip"
	"strings"
)

// Labels that the provider writes on servers. They are its only storage, so
// their keys and values keep their meaning in every release.
const (
	// PoolLabel alone decides which pool a server belongs to.
	PoolLabel = "hcloud/node-group"
	// OwnLabelPrefix starts every other key, and is closed to serverLabels.
	OwnLabelPrefix = "hcloud-autoscaler/"
	// ClusterLabel holds the cluster's identity, if it has one.
	ClusterLabel = OwnLabelPrefix + "cluster"
	// ClusterUIDLabel holds the UID of kube-system beside a name, since two clusters can share a name.
	ClusterUIDLabel = OwnLabelPrefix + "cluster-uid"
	// LaunchLabel marks a server that we created, and names the steps of its launch.
	LaunchLabel = OwnLabelPrefix + "launch"
	// SubnetLabel holds the range that a server is to join, so that its launch can be finished without its pool's settings.
	SubnetLabel = OwnLabelPrefix + "subnet"
	// HashLabel holds a digest of the settings that the server was built from.
	HashLabel = OwnLabelPrefix + "config-hash"
	// DigestsLabel holds a short digest of each of those settings.
	DigestsLabel = OwnLabelPrefix + "config-parts"
	// ReplacesLabel holds the id of the server that this one was bought to replace.
	ReplacesLabel = OwnLabelPrefix + "replaces"
	// PlacementLabel marks a placement group that we made.
	PlacementLabel = OwnLabelPrefix + "placement"
	// FallbackLabel marks a server that was bought as a fallback.
	FallbackLabel = OwnLabelPrefix + "fallback"
)

// SubnetLabelValue writes a range without the slash, which a label cannot hold.
func SubnetLabelValue(subnet netip.Prefix) string {
	return strings.Replace(subnet.String(), "/", "_", 1)
}

// ParseSubnetLabel returns the zero value for anything that SubnetLabelValue did not write.
func ParseSubnetLabel(value string) netip.Prefix {
	subnet, _ := netip.ParsePrefix(strings.Replace(value, "_", "/", 1))
	return subnet
}
