// Package status defines the JSON that /status serves and `status` reads.
package status

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// Report is the provider's whole state at one moment.
type Report struct {
	Time time.Time `json:"time"`
	// Active is false on a standby, whose pools are then empty or out of date.
	Active bool `json:"active"`
	// Leader names the pod whose autoscaler leads, on a standby.
	Leader string `json:"leader,omitempty"`
	// ListedAt is the time of the last good listing of servers.
	ListedAt time.Time `json:"listedAt,omitzero"`
	// APIError says why the latest listing failed.
	APIError string `json:"apiError,omitempty"`
	// ReloadError says why the files on disk are not the configuration in use.
	ReloadError string         `json:"reloadError,omitempty"`
	Findings    model.Findings `json:"findings"`
	Currency    string         `json:"currency,omitempty"`
	Cost
	Budget []Bucket `json:"budget"`
	Pools  []Pool   `json:"pools,omitzero"`
	// Identity is what marks this cluster's servers.
	Identity string `json:"identity,omitempty"`
	// Autoscaler holds the flags of the autoscaler's by which the provider goes.
	Autoscaler Autoscaler `json:"autoscaler"`
	// Notes says what the provider has to do without.
	Notes []string `json:"notes,omitempty"`
	// Unclaimed holds the servers with a pool's label that may once have been ours, and have no Node here.
	Unclaimed []Unclaimed `json:"unclaimed,omitempty"`
}

// Cost is the net list price of servers and their IPv4 addresses.
type Cost struct {
	HourlyCost  float64 `json:"hourlyCost"`
	MonthlyCost float64 `json:"monthlyCost"`
	// The surcharge is the part that the pools' preferred offerings would save.
	HourlySurcharge  float64  `json:"hourlySurcharge"`
	MonthlySurcharge float64  `json:"monthlySurcharge"`
	MaxMonthlyCost   *float64 `json:"maxMonthlyCost,omitempty"`
}

// Unclaimed is a server that is neither counted nor ever deleted.
type Unclaimed struct {
	Name    string    `json:"name"`
	ID      int64     `json:"id"`
	Pool    string    `json:"pool"`
	Created time.Time `json:"created"`
	// Cluster and ClusterUID are its labels.
	Cluster    string `json:"cluster,omitempty"`
	ClusterUID string `json:"clusterUID,omitempty"`
	// Reason says why it is not taken for this cluster's.
	Reason      string  `json:"reason"`
	HourlyCost  float64 `json:"hourlyCost"`
	MonthlyCost float64 `json:"monthlyCost"`
}

// Bucket is one of the project's rate-limit buckets.
type Bucket struct {
	Name      string `json:"name"`
	Limit     int    `json:"limit"`
	Remaining int    `json:"remaining"`
	Reserve   int    `json:"reserve"`
}

// Phase is a pool's health.
type Phase string

// The phases.
const (
	Ready     Phase = "Ready"
	Scaling   Phase = "Scaling"
	Unhealthy Phase = "Unhealthy"
)

// Pool is one pool, or what is left of one that was removed.
type Pool struct {
	Name      string    `json:"name"`
	Phase     Phase     `json:"phase"`
	Since     time.Time `json:"since"`
	Condition Condition `json:"condition,omitempty"`
	// Reason says why the pool is unhealthy or degraded.
	Reason string `json:"reason,omitempty"`
	// Removed marks a pool that left the configuration but still has servers.
	Removed    bool `json:"removed,omitempty"`
	MinSize    int  `json:"minSize"`
	MaxSize    int  `json:"maxSize"`
	TargetSize int  `json:"targetSize"`
	// ScheduledMinSize is the minimum of the schedule's open window.
	ScheduledMinSize int `json:"scheduledMinSize,omitempty"`
	Cost
	// Capped is true while a cap keeps the pool from buying anything.
	Capped bool `json:"capped,omitempty"`
	// BilledHours and BilledCost add up the hours that began under this process.
	BilledHours int     `json:"billedHours"`
	BilledCost  float64 `json:"billedCost"`
	// Disruption is absent unless the pool is paused or outside its windows.
	Disruption *Disruption `json:"disruption,omitempty"`
	// UtilizationThreshold and UnneededSeconds say when the autoscaler removes a node of this pool.
	UtilizationThreshold float64 `json:"utilizationThreshold"`
	UnneededSeconds      int64   `json:"unneededSeconds"`
	// StuckPods counts, by the reason of the gate, the waiting pods that may fit the pool and for which no pool can buy.
	StuckPods map[Reason]int `json:"stuckPods,omitempty"`
	// Mismatch says how the pool's Nodes differ from its settings. The groups' templates allow for it.
	Mismatch string `json:"mismatch,omitempty"`
	// Notes holds advice that was logged once and still applies.
	Notes    []string  `json:"notes,omitempty"`
	Groups   []Group   `json:"groups"`
	Failures []Failure `json:"failures"`
	Servers  []Server  `json:"servers"`
}

// Group is one node group of a pool, with the sizes that the autoscaler is told.
type Group struct {
	ID         string `json:"id"`
	ServerType string `json:"serverType"`
	Location   string `json:"location"`
	MinSize    int    `json:"minSize"`
	MaxSize    int    `json:"maxSize"`
	TargetSize int    `json:"targetSize"`
	Gate       Gate   `json:"gate"`
	// Buyable is true if a pod that needs this offering would get a server now.
	Buyable bool `json:"buyable"`
	// Offered is false for a group that only holds servers.
	Offered bool `json:"offered"`
	// Template is absent for such a group, and while the server type is not known.
	Template Template `json:"template,omitzero"`
}

// Readiness is the state of a server's Node. It is empty if there is none.
type Readiness string

// The values of Readiness.
const (
	NodeReady    Readiness = "Ready"
	NodeNotReady Readiness = "NotReady"
)

// Gate says how many servers a group may add now, and why no more.
type Gate struct {
	Headroom int `json:"headroom"`
	// Reason is empty when only the pool's maximum limits the group.
	Reason  Reason `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Until is absent when an event ends the limit, not a time.
	Until time.Time `json:"until,omitzero"`
}

// Reason is the cause of a failure or of a closed gate. It is a metric label
// and the autoscaler's error code, so the set is small and stable.
type Reason string

// The reasons.
const (
	OutOfStock    Reason = "out-of-stock"
	Quota         Reason = "quota"
	Full          Reason = "full"
	Token         Reason = "token"
	Config        Reason = "config"
	APIError      Reason = "api-error"
	StartFailed   Reason = "start-failed"
	Timeout       Reason = "timeout"
	DeleteRefused Reason = "delete-refused"
	NotJoining    Reason = "not-joining"
	UserData      Reason = "user-data"
	Fallback      Reason = "fallback"
	Unlisted      Reason = "unlisted"
	NoListing     Reason = "no-listing"
	Restart       Reason = "restart"
	Unused        Reason = "unused-nodes"
	Bought        Reason = "already-bought"
	CostCap       Reason = "cost-cap"
	// Maximum is used in StuckPods for a gate that has no reason.
	Maximum      Reason = "maximum"
	ClusterLimit Reason = "cluster-limit"
	NodesDying   Reason = "nodes-dying"
)

// Failure is a launch or a delete that went wrong.
type Failure struct {
	Time    time.Time `json:"time"`
	Server  string    `json:"server"`
	Reason  Reason    `json:"reason"`
	Message string    `json:"message"`
}

// State is a stage of a server's life.
type State string

// The states.
const (
	Requested State = "requested"
	Creating  State = "creating"
	Running   State = "running"
	Joined    State = "joined"
	// Off is a server that someone switched off.
	Off State = "off"
	// Failed is a server whose launch failed and that is not yet gone.
	Failed   State = "failed"
	Deleting State = "deleting"
)
