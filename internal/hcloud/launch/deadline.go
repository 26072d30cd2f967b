package launch

import (
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// usualTime covers an ordinary launch. Progress after it marks a slow launch, as
// from a large snapshot, and restarts the timeout.
func (r *run) usualTime() time.Duration { return min(time.Minute, r.Timeout/2) }

// spent is the time that Hetzner took over the finished steps. The time between
// steps is ours, and counting it would delete a launch that we held back.
func (r *run) spent() (spent time.Duration) {
	for _, a := range r.actions {
		if r.Flow == model.SubnetFlow && !unfinished(a) && (a.Command == createCommand || a.Command == attachCommand) {
			spent += max(0, a.Finished.Sub(a.Started))
		}
	}
	return min(spent, r.usualTime())
}

func (r *run) stepAccepted() {
	r.accepted, r.retried = time.Now(), 0
	r.deadline = r.accepted.Add(r.Timeout - r.spent())
}

// noteProgress compares two reads of an action.
func (r *run) noteProgress(before, after *hcloud.Action) {
	at := time.Now()
	if !unfinished(after) {
		at = after.Finished
	}
	if after.Progress > before.Progress && at.Sub(after.Started) > r.usualTime() && at.Add(r.Timeout).After(r.deadline) {
		r.deadline = at.Add(r.Timeout)
	}
}

// resumeClock sets the deadline of a launch whose beginning we did not see.
func (r *run) resumeClock() {
	began := r.server.Created
	if pending := r.pending(); (r.Flow == model.SubnetFlow || r.Resumed) && len(pending) > 0 {
		began = pending[len(pending)-1].Started
	}
	r.deadline = began.Add(r.Timeout - r.spent())
	for _, a := range r.actions {
		r.noteProgress(&hcloud.Action{}, a)
	}
}
