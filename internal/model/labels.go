package model

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"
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
	// AlsoReplacesLabel holds the id of a second one, if two nodes are merged.
	AlsoReplacesLabel = OwnLabelPrefix + "also-replaces"
	// FailedDrainsLabel holds how often the server's replacement was given up, and when last.
	FailedDrainsLabel = OwnLabelPrefix + "failed-drains"
	// PlacementLabel marks a placement group that we made.
	PlacementLabel = OwnLabelPrefix + "placement"
	// FallbackLabel marks a server that was bought as a fallback.
	FallbackLabel = OwnLabelPrefix + "fallback"
	// TrialLabel marks a server that `try` has booted. Its value tells one run from another.
	TrialLabel = OwnLabelPrefix + "trial"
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

// FailedDrains is stored on a server, so that its back-off outlives a restart.
type FailedDrains struct {
	Count int
	Last  time.Time
}

// String is the value of FailedDrainsLabel.
func (f FailedDrains) String() string { return fmt.Sprintf("%d_%d", f.Count, f.Last.Unix()) }

// ParseFailedDrains returns the zero value for anything that String did not write.
func ParseFailedDrains(value string) FailedDrains {
	var count int
	var seconds int64
	if _, err := fmt.Sscanf(value, "%d_%d", &count, &seconds); err != nil || count < 1 {
		return FailedDrains{}
	}
	return FailedDrains{Count: count, Last: time.Unix(seconds, 0)}
}

// LabelChange is an edit of a running server's labels.
type LabelChange struct {
	Set    map[string]string
	Remove []string
	// DropOld also removes the serverLabels that the server was built with. They can
	// be told from labels that were added by hand only if there are none of those.
	DropOld bool
}

// Apply returns the labels after the change.
func (c LabelChange) Apply(labels map[string]string) map[string]string {
	users := maps.Clone(labels)
	maps.DeleteFunc(users, func(key, _ string) bool { return key == PoolLabel || strings.HasPrefix(key, OwnLabelPrefix) })
	stored := labels[DigestsLabel]
	dropUsers := c.DropOld && !slices.Contains(DifferingSettings(stored, SettingDigests(&Config{}, Pool{ServerLabels: users}, Offering{})), LabelsSetting)

	changed := maps.Clone(labels)
	maps.DeleteFunc(changed, func(key, _ string) bool {
		_, isUsers := users[key]
		return (isUsers && dropUsers) || slices.Contains(c.Remove, key)
	})
	maps.Copy(changed, c.Set)
	return changed
}
