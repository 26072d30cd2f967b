package disrupt

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
)

// relabelPause is the time between attempts to change one server's labels.
const relabelPause = 5 * time.Minute

// retryAt is when a node may be tried again: after an hour, and then four times as long each time, up to a week.
func retryAt(failed model.FailedDrains) time.Time {
	if failed.Count == 0 {
		return time.Time{}
	}
	return failed.Last.Add(min(time.Hour<<(2*min(failed.Count-1, 4)), 7*24*time.Hour))
}

func (r *record) failures(n *Node) model.FailedDrains { return cmp.Or(r.failed, n.FailedDrains) }

// updateLabels brings the labels of one server in line, which spreads the requests of a large pool out.
func (s *step) updateLabels() {
	asked := false
	for i := range s.Nodes {
		n := &s.Nodes[i]
		change, needed := s.labelChange(n)
		if !needed {
			continue
		}
		if r := s.recordOf(n); !asked && s.now.Sub(r.relabelledAt) >= relabelPause {
			r.relabelledAt, asked = s.now, true
			s.do(Relabel{Server: n.ID, Change: change})
		}
	}
}

func (s *step) labelChange(n *Node) (change model.LabelChange, needed bool) {
	if n.ID == 0 || !n.Phase().InTarget() || s.Unusable.Reason == status.Unlisted {
		return change, false
	}
	if r := s.queue.records[n.ID]; r != nil && r.failed.Count > n.FailedDrains.Count {
		return model.LabelChange{Set: map[string]string{model.FailedDrainsLabel: r.failed.String()}}, true
	} else if r != nil {
		r.failed = model.FailedDrains{}
	}
	// Or a restart would resume a command that was undone.
	if n.Replaces != 0 && n.Visibility != server.Successor && s.now.Sub(n.OrderedAt) < Allowance(s.Pool.Pool) &&
		slices.ContainsFunc(s.Nodes, func(old Node) bool { return old.ID == n.Replaces && old.Phase().InTarget() }) {
		return model.LabelChange{Remove: []string{model.ReplacesLabel, model.AlsoReplacesLabel}}, true
	}
	if o := s.Offers.Of(n.Offering); o != nil && n.Hash != o.Hash && changesInPlace(s.drift(n)) {
		change = model.LabelChange{Set: map[string]string{model.HashLabel: o.Hash, model.DigestsLabel: o.Digests}, DropOld: true}
		maps.Copy(change.Set, s.Spec.ServerLabels)
		return change, true
	}
	return change, false
}
