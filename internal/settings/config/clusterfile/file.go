// Package clusterfile defines the keys of the cluster config and decodes them.
// The JSON Schema and the reference page are generated from the tags here.
package clusterfile

// File is the cluster config as written. A zero field is unset.
type File struct {
	ImagesForArch        Images  `key:"imagesForArch" doc:"Images of the pools that name none."`
	DefaultSubnetIPRange string  `key:"defaultSubnetIPRange" doc:"CIDR of the subnet of HCLOUD_NETWORK for the pools that name none."`
	MaxMonthlyCost       *Amount `key:"maxMonthlyCost" doc:"Cap on the net monthly list price of the servers of all pools together, in the account's currency."`
	Node
	Defaults    *Pool           `key:"defaults" doc:"Settings for every pool. A pool's maps are merged into these key by key; its other values replace them."`
	NodeConfigs map[string]Pool `key:"nodeConfigs" doc:"Settings by pool name."`
}

// Node holds the keys that may stand both at the top level and in a pool.
type Node struct {
	Reserved     Reserved  `key:"reserved" doc:"What the kubelet keeps from pods: the sum of its kube-reserved and system-reserved."`
	MaxPods      *Positive `key:"maxPods" doc:"The kubelet's limit on pods. Default: 110."`
	ReadyTimeout *Timeout  `key:"readyTimeout" doc:"How long a pool may wait for a node before it is unhealthy. Default: HCLOUD_READY_TIMEOUT."`
}

// Pool is an entry of nodeConfigs, or the defaults.
type Pool struct {
	MinSize           *Count            `key:"minSize" doc:"Fewest servers, over all offerings. Default: 0. A --nodes value for the pool wins."`
	MaxSize           *Count            `key:"maxSize" doc:"Most servers, over all offerings. A --nodes value for the pool wins."`
	ServerType        string            `key:"serverType" doc:"Server type, such as cx33. A --nodes value for the pool wins."`
	Location          string            `key:"location" doc:"Location, such as fsn1. A --nodes value for the pool wins."`
	ServerTypes       []string          `key:"serverTypes" doc:"Server types, of which the cheapest for the waiting pods is bought. In place of serverType and fallbacks."`
	Locations         []string          `key:"locations" doc:"Locations, over which the servers are spread evenly. In place of location."`
	Fallbacks         []Fallback        `key:"fallbacks" doc:"What to buy when the pool's own type and location cannot be had or do not fit a pod, best first."`
	CloudInit         Verbatim          `key:"cloudInit" doc:"User data, sent byte for byte and never decoded. At most 32768 bytes."`
	CloudInitTemplate Verbatim          `key:"cloudInitTemplate" doc:"User data with placeholders such as @@labels@@, in place of cloudInit."`
	ImagesForArch     Images            `key:"imagesForArch" doc:"The pool's images. An architecture left out takes the top-level image."`
	Labels            map[string]string `key:"labels" doc:"Labels that the autoscaler expects on a new node. The user data has to set them."`
	Taints            []Taint           `key:"taints" doc:"Taints that the autoscaler expects on a new node, as objects or as key=value:Effect. The user data has to set them."`
	ServerLabels      map[string]string `key:"serverLabels" doc:"Labels of the Hetzner server. The prefix hcloud-autoscaler/ is reserved, and hcloud/node-group is always the pool's name."`
	SubnetIPRange     string            `key:"subnetIPRange" doc:"CIDR of the subnet of HCLOUD_NETWORK that the servers join."`
	PlacementGroup    string            `key:"placementGroup" doc:"Id or name of a placement group, which holds 10 servers at most."`
	PlacementGroups   []string          `key:"placementGroups" doc:"Ids or names of placement groups to fill in turn, or auto to have them made and removed. In place of placementGroup."`
	PrimaryIPs        Selector          `key:"primaryIPs" doc:"Label selector of your own primary IPs. Each server takes a free one of its location."`
	PublicIPv4        *Switch           `key:"publicIPv4" doc:"Whether servers get a public IPv4 address. Default: HCLOUD_PUBLIC_IPV4."`
	PublicIPv6        *Switch           `key:"publicIPv6" doc:"The same for IPv6. Default: HCLOUD_PUBLIC_IPV6, or false beside IPv4 addresses from primaryIPs."`
	SSHKeys           []string          `key:"sshKeys" doc:"Ids or names of SSH keys, in place of HCLOUD_SSH_KEY."`
	Firewalls         []string          `key:"firewalls" doc:"Ids or names of firewalls, in addition to HCLOUD_FIREWALL."`
	Node
	AutoscalingOptions AutoscalingOptions `key:"autoscalingOptions" doc:"Overrides of the autoscaler's flags."`
	KeepPaidHour       *Switch            `key:"keepPaidHour" doc:"Whether an empty node stays until its paid hour nearly ends. Default: true."`
	MaxMonthlyCost     *Amount            `key:"maxMonthlyCost" doc:"Cap on the net monthly list price of the pool's servers."`
	Replace            Replace            `key:"replace" doc:"Which nodes are replaced by new ones."`
	Disruption         Disruption         `key:"disruption" doc:"When nodes may be removed or replaced, by the provider or by the autoscaler."`
	Schedule           []Window           `key:"schedule" doc:"Times with a higher minimum. The servers are bought 5 minutes before."`
}

// Replace says which nodes are replaced.
type Replace struct {
	FromFallback *Switch   `key:"fromFallback" doc:"A node on a dearer offering, at the end of its paid hour, once a preferred one that is as large can be had in its location. Default: true."`
	NotReadyFor  *Limit    `key:"notReadyFor" doc:"A node that has not been Ready for this long. Default: 20m, or the autoscaler's unready time if that is longer."`
	Outdated     *Switch   `key:"outdated" doc:"A node that was built from other settings or an older image. Default: false."`
	MaxAge       *Age      `key:"maxAge" doc:"A node that is older than this. Default: never."`
	Consolidate  *Switch   `key:"consolidate" doc:"Nodes whose pods would fit other nodes, a cheaper type or one node together, and nodes that are too small for the pods that wait at the maximum. It evicts single replicas, but no Job. Default: false."`
	MaxSurge     *Positive `key:"maxSurge" doc:"How many at a time. Default: 1."`
}

// Disruption says when a pool may lose nodes.
type Disruption struct {
	Paused  *Switch `key:"paused" doc:"Whether no node is removed or replaced. The pool still grows. Default: false."`
	Windows []Hours `key:"windows" doc:"The times at which nodes with pods may be removed or replaced. Empty and dead nodes go at any time. Default: always."`
}

// Hours is a time of the week.
type Hours struct {
	Days     Days   `key:"days" doc:"The days on which it opens, such as Mon-Fri or Sat,Sun. Default: all."`
	From     *Clock `key:"from" doc:"When it opens. Default: 00:00."`
	To       *Clock `key:"to" doc:"When it closes; before from means on the next day. Default: 24:00."`
	TimeZone Zone   `key:"timeZone" doc:"Such as Europe/Berlin. Default: UTC."`
}

// Window is a time with a higher minimum.
type Window struct {
	Hours
	MinSize *Count `key:"minSize" doc:"The pool's minimum while it is open."`
}

// Images holds an image reference per architecture.
type Images struct {
	AMD64 string `key:"amd64" doc:"Id, name or snapshot label selector of the image for x86 types."`
	ARM64 string `key:"arm64" doc:"Id, name or snapshot label selector of the image for Arm (cax) types."`
}

// Fallback is a further offering of a pool.
type Fallback struct {
	ServerType string `key:"serverType" doc:"Server type. Default: the pool's own."`
	Location   string `key:"location" doc:"Location. Default: the pool's own."`
}

// Taint is a Kubernetes taint.
type Taint struct {
	Key       string `key:"key" doc:"The taint's key."`
	Value     string `key:"value" doc:"The taint's value. May be empty."`
	Effect    Effect `key:"effect" doc:"NoSchedule, PreferNoSchedule or NoExecute."`
	TimeAdded string `key:"timeAdded" doc:"Accepted because Kubernetes writes it, and ignored."`
}

// Reserved is what the kubelet keeps from pods.
type Reserved struct {
	CPU              *Quantity `key:"cpu" doc:"CPU, such as 300m."`
	Memory           *Quantity `key:"memory" doc:"Memory, such as 600Mi."`
	EphemeralStorage *Quantity `key:"ephemeralStorage" doc:"Disk, such as 1Gi."`
}

// AutoscalingOptions overrides flags of the autoscaler for one pool.
type AutoscalingOptions struct {
	ScaleDownUtilizationThreshold    *Ratio    `key:"scaleDownUtilizationThreshold" doc:"Share of a node in use below which it may be removed."`
	ScaleDownGpuUtilizationThreshold *Ratio    `key:"scaleDownGpuUtilizationThreshold" doc:"The same for a node's GPUs."`
	ScaleDownUnneededTime            *Duration `key:"scaleDownUnneededTime" doc:"How long a node must be unneeded before it is removed."`
	ScaleDownUnreadyTime             *Duration `key:"scaleDownUnreadyTime" doc:"The same for a node that is not ready."`
	MaxNodeProvisionTime             *Timeout  `key:"maxNodeProvisionTime" doc:"How long the autoscaler waits for a new node. Over gRPC from 1.35 it has no effect; use readyTimeout."`
}
