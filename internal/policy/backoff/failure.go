package backoff

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
)

// Failure is why a server did not come, or did not go.
type Failure struct {
	// Cause picks the back-off that it calls for.
	Cause   Cause
	Reason  status.Reason
	Message string
}

// OutOfResources is true for a lack of stock, quota or room.
func (f Failure) OutOfResources() bool {
	return f.soldOut() || f.Reason == status.Quota || f.Reason == status.Full
}

func (f Failure) soldOut() bool {
	return f.Reason == status.OutOfStock || f.Cause == SoldOut || f.Cause == NoDistinctHost
}

// Fail holds back all that the failed create or launch of a server says something about.
// current says whether the server was built from its pool's present settings.
func (t *Table) Fail(s *server.Server, current bool, subject Subject, f Failure, now time.Time) {
	if s.ID != 0 || f.Reason == status.APIError {
		cause := LaunchFailed
		if s.Optional {
			cause = SuccessorFailed
		}
		t.Start(cause, subject, f.Reason, f.Message, s.OrderedAt, now)
	}
	if f.soldOut() {
		f.Reason = status.OutOfStock
	}
	if f.Cause != None && (f.Cause != Rejected || current) {
		t.Start(f.Cause, subject, f.Reason, f.Message, s.OrderedAt, now)
	}
}
