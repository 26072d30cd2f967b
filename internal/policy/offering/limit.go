package offering

import (
	"cmp"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
)

// Limit is how many servers a group may add now, and why no more. It is the one
// way in which a group says "not now": its maximum is its target plus Headroom.
type Limit struct {
	Headroom int
	// Reason is empty when only the pool's maximum limits the group.
	Reason  status.Reason
	Message string
	// Until is zero when an event ends the limit, not a time.
	Until time.Time
}

// ForLackOfRoom reports whether the limit is closed for a reason that deleting another server can lift.
func (l Limit) ForLackOfRoom() bool {
	return l.Headroom == 0 && slices.Contains([]status.Reason{"", status.CostCap, status.Quota, status.Full, status.ClusterLimit}, l.Reason)
}

// Why words a closed limit.
func (l Limit) Why() string { return cmp.Or(l.Message, "the pool is at its maximum") }

// Gate is the limit as the status shows it.
func (l Limit) Gate() status.Gate { return status.Gate(l) }

// Closed allows no server.
func Closed(reason status.Reason, message string) Limit {
	return Limit{Reason: reason, Message: message}
}

// Probe allows one server at a time, to find out whether a fault has passed.
func Probe(reason status.Reason, message string, underWay bool) Limit {
	if underWay {
		return Closed(reason, message)
	}
	return Limit{Headroom: 1, Reason: reason, Message: message}
}

// Least returns the tighter of two limits. Of equal ones it takes the first that has a reason.
func Least(a, b Limit) Limit {
	if b.Headroom < a.Headroom || (b.Headroom == a.Headroom && a.Reason == "") {
		return b
	}
	return a
}
