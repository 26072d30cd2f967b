package disrupt

import (
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

// Action is something that a Queue wants done.
type Action interface{ action() }

// Inspect reads what is on a Node, for Queue.Inspected.
type Inspect struct {
	Server int64
	Node   string
	// Partners names the Nodes whose pods would move together with those of the first.
	Partners []string
	// ReadServer also reads the server afresh, and ReadHistory looks in its history for a boot into rescue.
	ReadServer, ReadHistory bool
}

// Buy orders the successor of a server.
type Buy struct {
	Replaces, AlsoReplaces int64
	Offer                  *offering.Offer
	Why                    string
}

// Drain takes the steps that Queue.NextStep gives, until that says to stop.
type Drain struct{ Command *Command }

// Delete deletes a drained server and, in the same moment, shows its successor to the autoscaler.
type Delete struct {
	Server, Successor int64
	Reason            Reason
	Because           string
	// Dead is set if the Node's pods could not be stopped, so the delete holds only while the Node is down.
	Dead bool
}

// Release makes an ordinary server of a successor, which may have no id yet.
type Release struct{ Server string }

// Lift takes our taint off a Node, and all that we added with it.
type Lift struct {
	Server int64
	Node   string
}

// Relabel changes the labels of a server.
type Relabel struct {
	Server int64
	Change model.LabelChange
}

// Tell reports news.
type Tell notice.Notice

func (Inspect) action() {}
func (Buy) action()     {}
func (Drain) action()   {}
func (Delete) action()  {}
func (Release) action() {}
func (Lift) action()    {}
func (Relabel) action() {}
func (Tell) action()    {}
