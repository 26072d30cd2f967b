// Package clusterfile defines the keys of the cluster config and decodes them.
// The JSON Schema and the reference page are generated from the tags here.
package clusterfile

// File is the cluster config as written. A zero field is unset.
type File struct {
	ImagesForArch        Images  `key:"imagesForArch" doc:"The images for every pool that does not name its own."`
	DefaultSubnetIPRange string  `key:"defaultSubnetIPRange" doc:"The subnet of HCLOUD_NETWORK, in CIDR notation, for every pool that does not set subnetIPRange."`
	MaxMonthlyCost       *Amount `key:"maxMonthlyCost" doc:"A cap on the net monthly list price of the servers of all pools together, in your account's currency. The provider buys no server that would exceed it."`
	Node
	Defaults    *Pool           `key:"defaults" doc:"Settings for every pool. A pool's own maps and objects are merged with these key by key, and its other values replace them."`
	NodeConfigs map[string]Pool `key:"nodeConfigs" doc:"The settings of each pool, by the pool's name."`
}

// Node holds the keys that may stand both at the top level and in a pool.
type Node struct {
	Reserved     Reserved  `key:"reserved" doc:"The resources that pods cannot use: the sum of your kubelets' kube-reserved and system-reserved. The autoscaler needs this to tell whether a pod will fit a new node."`
	MaxPods      *Positive `key:"maxPods" doc:"The limit on pods that your kubelets run with. Default: 110."`
	ReadyTimeout *Timeout  `key:"readyTimeout" doc:"How long a pool waits for a new node to become Ready before the pool counts as unhealthy. Default: HCLOUD_READY_TIMEOUT."`
}

// Pool is an entry of nodeConfigs, or the defaults.
type Pool struct {
	MinSize           *Count            `key:"minSize" doc:"The smallest number of servers, counting all types and locations. A --nodes value for the pool overrides it. Default: 0."`
	MaxSize           *Count            `key:"maxSize" doc:"The largest number of servers, counting all types and locations. A --nodes value for the pool overrides it."`
	ServerType        string            `key:"serverType" doc:"The server type, such as cx33. A --nodes value for the pool overrides it."`
	Location          string            `key:"location" doc:"The location, such as fsn1. A --nodes value for the pool overrides it."`
	ServerTypes       []string          `key:"serverTypes" doc:"Several server types, of which the provider buys those that hold the pending pods at the lowest price. Use it in place of serverType and fallbacks."`
	Locations         []string          `key:"locations" doc:"Several locations, over which the provider spreads the servers evenly. Use it in place of location."`
	Fallbacks         []Fallback        `key:"fallbacks" doc:"What to buy when the pool's own type and location are sold out or do not fit a pod, in order of preference."`
	CloudInit         Verbatim          `key:"cloudInit" doc:"The user data that joins a server to the cluster. It is sent byte for byte, and may have at most 32768 bytes."`
	CloudInitTemplate Verbatim          `key:"cloudInitTemplate" doc:"User data with placeholders such as @@labels@@, which the provider fills in. Use it in place of cloudInit."`
	ImagesForArch     Images            `key:"imagesForArch" doc:"The pool's own images. An architecture that is left out uses the image from the top level."`
	Labels            map[string]string `key:"labels" doc:"The labels that the autoscaler expects a new node to have. Your user data has to set them on the node."`
	Taints            []Taint           `key:"taints" doc:"The taints that the autoscaler expects a new node to have, as objects or as key=value:Effect. Your user data has to set them on the node."`
	ServerLabels      map[string]string `key:"serverLabels" doc:"Labels for the server in Hetzner Cloud. The prefix hcloud-autoscaler/ is reserved, and hcloud/node-group is always set to the pool's name."`
	SubnetIPRange     string            `key:"subnetIPRange" doc:"The subnet of HCLOUD_NETWORK that the servers join, in CIDR notation."`
	PlacementGroup    string            `key:"placementGroup" doc:"The id or name of an existing placement group. A group holds at most 10 servers, so use placementGroups for a larger pool."`
	PlacementGroups   []string          `key:"placementGroups" doc:"The ids or names of existing placement groups, which are filled in turn. Write auto to have the provider create and delete groups. Use it in place of placementGroup."`
	PrimaryIPs        Selector          `key:"primaryIPs" doc:"A label selector, such as role=egress, for primary IPs that you have created. Each new server takes a free one in its location."`
	PublicIPv4        *Switch           `key:"publicIPv4" doc:"Whether servers get a public IPv4 address. Default: HCLOUD_PUBLIC_IPV4."`
	PublicIPv6        *Switch           `key:"publicIPv6" doc:"Whether servers get a public IPv6 address. Default: HCLOUD_PUBLIC_IPV6, but false if the IPv4 address comes from primaryIPs, so that all traffic leaves from that address."`
	SSHKeys           []string          `key:"sshKeys" doc:"The ids or names of SSH keys. They replace HCLOUD_SSH_KEY."`
	Firewalls         []string          `key:"firewalls" doc:"The ids or names of firewalls. They apply in addition to HCLOUD_FIREWALL."`
	Node
	AutoscalingOptions AutoscalingOptions `key:"autoscalingOptions" doc:"Values for this pool that override the autoscaler's flags of the same names."`
	KeepPaidHour       *Switch            `key:"keepPaidHour" doc:"Whether an empty node stays until shortly before its paid hour ends, so that new pods can use it at no extra cost. Default: true."`
	MaxMonthlyCost     *Amount            `key:"maxMonthlyCost" doc:"A cap on the net monthly list price of this pool's servers. The provider buys no server that would exceed it."`
	Replace            Replace            `key:"replace" doc:"Which nodes the provider replaces with new ones."`
	Disruption         Disruption         `key:"disruption" doc:"When the provider and the autoscaler may remove or replace the pool's nodes."`
	Schedule           []Window           `key:"schedule" doc:"Weekly windows in which the pool has a higher minimum. The minimum rises 5 minutes before a window opens, so that the servers have time to boot."`
}

// Replace says which nodes are replaced.
type Replace struct {
	FromFallback *Switch   `key:"fromFallback" doc:"Whether to replace a node that costs more than a preferred type, once that type is back in stock in the node's location and is at least as large. This happens near the end of the node's paid hour. Default: true."`
	NotReadyFor  *Limit    `key:"notReadyFor" doc:"Replace a node that has not been Ready for this long. Default: 20m, or the autoscaler's scaleDownUnreadyTime if that is longer."`
	Outdated     *Switch   `key:"outdated" doc:"Whether to replace a node that was built from other settings or from an older image. Default: false."`
	MaxAge       *Age      `key:"maxAge" doc:"Replace a node that is older than this, such as 30d. It must be at least 1h. Default: never."`
	Consolidate  *Switch   `key:"consolidate" doc:"Whether to move pods so that they run on fewer or cheaper nodes, and to swap a node for a larger one when pods are pending at maxSize. This can evict a workload's only replica, but never a Job's pod. Default: false."`
	MaxSurge     *Positive `key:"maxSurge" doc:"How many nodes are replaced at a time. Default: 1."`
}

// Disruption says when a pool may lose nodes.
type Disruption struct {
	Paused  *Switch `key:"paused" doc:"Whether to stop removing and replacing nodes. A paused pool still grows. Default: false."`
	Windows []Hours `key:"windows" doc:"Weekly windows in which nodes with pods may be removed or replaced. Empty and dead nodes may go at any time. Default: always."`
}

// Hours is a time of the week.
type Hours struct {
	Days     Days   `key:"days" doc:"The days on which the window opens, such as Mon-Fri. Default: every day."`
	From     *Clock `key:"from" doc:"The time at which the window opens. Default: 00:00."`
	To       *Clock `key:"to" doc:"The time at which the window closes. If that is earlier than its opening time, it closes on the next day. Default: 24:00."`
	TimeZone Zone   `key:"timeZone" doc:"The time zone of the days and times, such as Europe/Berlin. Default: UTC."`
}

// Window is a time with a higher minimum.
type Window struct {
	Hours
	MinSize *Count `key:"minSize" doc:"The pool's minimum while the window is open. It is required, and has an effect only above the pool's own minSize."`
}

// Images holds an image reference per architecture.
type Images struct {
	AMD64 string `key:"amd64" doc:"The image for x86 types: an id, a name, or a label selector for snapshots."`
	ARM64 string `key:"arm64" doc:"The image for Arm (cax) types: an id, a name, or a label selector for snapshots."`
}

// Fallback is a further offering of a pool.
type Fallback struct {
	ServerType string `key:"serverType" doc:"The server type to fall back to. Default: the pool's own."`
	Location   string `key:"location" doc:"The location to fall back to. Default: the pool's own."`
}

// Taint is a Kubernetes taint.
type Taint struct {
	Key       string `key:"key" doc:"The taint's key."`
	Value     string `key:"value" doc:"The taint's value, which may be empty."`
	Effect    Effect `key:"effect" doc:"NoSchedule, PreferNoSchedule or NoExecute."`
	TimeAdded string `key:"timeAdded" doc:"Ignored. It is accepted so that you can copy a taint from a Node."`
}

// Reserved is what the kubelet keeps from pods.
type Reserved struct {
	CPU              *Quantity `key:"cpu" doc:"Reserved CPU, such as 300m."`
	Memory           *Quantity `key:"memory" doc:"Reserved memory, such as 600Mi."`
	EphemeralStorage *Quantity `key:"ephemeralStorage" doc:"Reserved disk space, such as 1Gi."`
}

// AutoscalingOptions overrides flags of the autoscaler for one pool.
type AutoscalingOptions struct {
	ScaleDownUtilizationThreshold    *Ratio    `key:"scaleDownUtilizationThreshold" doc:"The autoscaler may remove a node whose pods request less than this share of it. With replace.consolidate, the default is 0.9."`
	ScaleDownGpuUtilizationThreshold *Ratio    `key:"scaleDownGpuUtilizationThreshold" doc:"The autoscaler may remove a GPU node whose pods request less than this share of its GPUs."`
	ScaleDownUnneededTime            *Duration `key:"scaleDownUnneededTime" doc:"How long a node must be unneeded before the autoscaler removes it."`
	ScaleDownUnreadyTime             *Duration `key:"scaleDownUnreadyTime" doc:"How long a node that is not Ready must be unneeded before the autoscaler removes it."`
	MaxNodeProvisionTime             *Timeout  `key:"maxNodeProvisionTime" doc:"How long the autoscaler waits for a new node. From version 1.35 the autoscaler ignores this over gRPC, so use readyTimeout."`
}
