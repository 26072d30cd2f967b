package fleet

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
)

// Effect is something that the fleet wants done.
type Effect interface{ effect() }

// Provision buys the servers of an order.
type Provision struct{ Order *Order }

// Resume finds out how a launch that we did not see has gone, and finishes it.
type Resume struct {
	Server *Server
	Listed model.Server
	Config *model.Config
	Pool   model.Pool
}

// StopLaunch ends the wait for a server's actions.
type StopLaunch struct{ Server *Server }

// Delete works at deleting a server until NextDeleteStep says that it is over.
type Delete struct{ Server *Server }

// Inspect looks at what would come of draining a Node.
type Inspect struct {
	Server *Server
	Node   string
}

// Run has a periodic job run no later than After from now.
type Run struct {
	Job   Job
	After time.Duration
}

// Job is periodic work.
type Job uint8

// The jobs. All but ReloadConfig rest on a standby.
const (
	ListServers Job = iota
	ReadCatalog
	ReadCluster
	Tick
	ConfirmServers
	TidyGroups
	ExplainToPods
	CheckUse
	ReloadConfig
)

// Notice is news for the log, the metrics and Kubernetes' Events.
type Notice struct {
	Topic               Topic
	Pool, Group, Server string
	// Node is set if the notice is worth an Event on that Node.
	Node   string
	Reason status.Reason
	Detail string
	// Took is the time since the server was ordered, if this process ordered it.
	Took time.Duration
}

func (Provision) effect()  {}
func (Resume) effect()     {}
func (StopLaunch) effect() {}
func (Delete) effect()     {}
func (Inspect) effect()    {}
func (Run) effect()        {}
func (Notice) effect()     {}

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
	PoolRecovered   Topic = "Pool has recovered"
	GroupLimited    Topic = "Group is limited"
	GroupOpened     Topic = "Group is no longer limited"
	ScalingUp       Topic = "Scaling up"
	ScaleUpDeclined Topic = "Scale-up declined"
	AskingAgain     Topic = "Buying nothing until the autoscaler has tried the better offerings"
	NotBuyingAgain  Topic = "Buying nothing more for pods that already have servers"
	Adopted         Topic = "Counting servers that boot already towards a scale-up"
	SetAside        Topic = "Server is overdue; its pods may go elsewhere"
	KeptForPaidHour Topic = "Keeping an unneeded node for its paid hour"
	Retiring        Topic = "Handing a node to the autoscaler to drain"
	OrderCancelled  Topic = "Order cancelled"
	OrderDropped    Topic = "Order dropped"
	Created         Topic = "Server created"
	Resuming        Topic = "Examining a launch that was begun earlier"
	Started         Topic = "Server started"
	Joined          Topic = "Node joined"
	Deleting        Topic = "Deleting server"
	DeleteCancelled Topic = "The server will not be deleted"
	Deleted         Topic = "Server deleted"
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

func (f *Fleet) notify(topic Topic, s *Server, detail string) {
	f.emit(Notice{Topic: topic, Pool: s.Pool, Server: s.Name, Detail: detail})
}

func (f *Fleet) notifyNode(topic Topic, s *Server, detail string) {
	node, _ := f.nodes.Find(&s.Server.Server)
	f.emit(Notice{Topic: topic, Pool: s.Pool, Server: s.Name, Node: node.Name, Detail: detail})
}
