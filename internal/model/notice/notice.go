// Package notice defines the news that goes into the log, the metrics and Kubernetes' Events.
package notice

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
)

// Notice is one piece of news.
type Notice struct {
	Topic               Topic
	Pool, Group, Server string
	// Node is set if the notice is worth an Event on that Node.
	Node   string
	Reason status.Reason
	Detail string
	// Offering and Price are the server's, in Currency.
	Offering model.Offering
	Price    model.Price
	Currency string
	// Removal and Lifetime are set for a server that has gone.
	Removal  server.Removal
	Lifetime time.Duration
	// Took is the time since the server was ordered, if this process ordered it.
	Took time.Duration
}

// OfFinding reports a finding about the configuration.
func OfFinding(finding model.Finding) Notice {
	topic := ConfigProblem
	if finding.Severity == model.Warning {
		topic = ConfigWarning
	}
	return Notice{Topic: topic, Pool: finding.Pool, Detail: string(finding.Severity) + " " + string(finding.Code) + ": " + finding.Message}
}

// Topic is the fixed text of a notice.
type Topic string

// Routine topics.
const (
	Activated       Topic = "The autoscaler is calling; listing servers"
	StandingBy      Topic = "The autoscaler has gone; standing by"
	Reloaded        Topic = "Reloaded the configuration"
	PoolAdded       Topic = "Managing a pool"
	PoolRemoved     Topic = "Pool is not in the configuration; its servers stay and are not scaled"
	PoolDropped     Topic = "Forgetting a removed pool, which has no servers left"
	PoolChanged     Topic = "Pool changed phase"
	PoolRecovered   Topic = "Pool is no longer unhealthy"
	GroupLimited    Topic = "Group is limited"
	GroupOpened     Topic = "Group is no longer limited"
	ScalingUp       Topic = "Scaling up"
	ScaleUpDeclined Topic = "Scale-up declined"
	NotBuyingAgain  Topic = "Buying nothing more for pods that already have servers"
	Adopted         Topic = "Counting servers that boot already towards a scale-up"
	SetAside        Topic = "Server is overdue; its pods may go elsewhere"
	KeptForPaidHour Topic = "Keeping an empty node for its paid hour"
	Replacing       Topic = "Replacing a node"
	Removing        Topic = "Removing a node"
	Evicted         Topic = "Evicted a pod"
	Undoing         Topic = "Undoing a replacement or removal"
	Relabelled      Topic = "Changed a server's labels"
	OrderCancelled  Topic = "Order cancelled"
	OrderDropped    Topic = "Order dropped"
	Created         Topic = "Server created"
	Resuming        Topic = "Examining a launch that was begun earlier"
	Started         Topic = "Server started"
	Joined          Topic = "Node joined"
	Deleting        Topic = "Deleting server"
	DeleteCancelled Topic = "The server will not be deleted"
	Deleted         Topic = "Server deleted"
	DeletedAgain    Topic = "Deleted a server again, since it had come back after its delete"
	LeftPool        Topic = "Server has left its pool"
	ListingWorks    Topic = "Listing servers works again"
)

// Topics that need attention.
const (
	ConfigProblem      Topic = "Configuration problem"
	ConfigWarning      Topic = "Configuration warning"
	Advice             Topic = "Pool needs attention"
	ReloadFailed       Topic = "Cannot reload the configuration; keeping the last good settings"
	ListingFailed      Topic = "Cannot list servers; keeping the last good state and retrying"
	CatalogFailed      Topic = "Cannot read Hetzner's catalog; retrying"
	KubernetesFailed   Topic = "Cannot read Nodes; going by what the autoscaler shows"
	ExpanderBypassed   Topic = "A scale-up came without the expander; check the autoscaler's --expander and --grpc-expander-* flags" //nolint:gosec // "Bypassed" is no password.
	ReplacementBlocked Topic = "A node cannot be replaced"
	ReplacementFailed  Topic = "Giving up a replacement"
	NodeLeftAlone      Topic = "Leaving a dead node alone"
	RequestFailed      Topic = "Cannot update a server or its Node; retrying"
	NodeDiffers        Topic = "A Node differs from its pool"
	NodeUnused         Topic = "A new Node takes no pods"
	CapReached         Topic = "Pool has reached a cap on its cost"
	PoolUnhealthy      Topic = "Pool is unhealthy"
	CreateDelayed      Topic = "Create is delayed; retrying under the same name"
	CreateRefused      Topic = "Create refused"
	LaunchFailed       Topic = "Launch failed"
	KeptDespiteFault   Topic = "Part of a launch failed, but the server has a Node and is kept"
	DeleteRefused      Topic = "Delete refused; the server stays"
	DeleteFailed       Topic = "Delete failed; retrying until the server is gone"
	KeptForItsNode     Topic = "Refusing to delete a server that the autoscaler calls unregistered"
)
