package fleet

import (
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/deletion"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/disrupt"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/health"
)

// ErrNotAMember refuses the delete of a server that is not the pool's.
var ErrNotAMember = errors.New("its server is not a member of the group")

var errBeganElsewhere = errors.New("its drain began before the provider restarted or gave it this group, " +
	"and finishing it could block the autoscaler's later drains; the autoscaler will remove the node again")

// NeedsRead returns the id of the node's server if that must be read before it can be deleted. It may
// be a member that no listing has shown yet, or not ours at all. If its Node is down, it may have been switched off.
func (v *View) NeedsRead(node *corev1.Node) int64 {
	id := model.ParseProviderID(node.Spec.ProviderID)
	s := v.byID[id]
	if _, gone := v.tombstones[id]; gone || (s != nil && (s.Phase() != server.Ready || !v.unready(s))) || autoscaler.KindOf(node) == autoscaler.FailedNode {
		return 0
	}
	return id
}

// AskDelete acts on the autoscaler's wish to delete a node. If it returns a
// server, the caller waits for DeleteTried and then calls AnswerDelete.
func (f *Fleet) AskDelete(g *Group, node *corev1.Node, now time.Time) (*Server, error) {
	id, kind := node.Spec.ProviderID, autoscaler.KindOf(node)
	// A failed instance is only a report. Its server, if it has one, is already being deleted.
	if removed := f.removeFailedInstance(id); (removed && kind != autoscaler.RealNode) || kind == autoscaler.FailedNode {
		return nil, nil
	}
	s := f.byInstanceID(id)
	switch {
	case s == nil && model.ParseProviderID(id) == 0 && !strings.HasPrefix(id, model.AliasPrefix):
		return nil, fmt.Errorf("its provider id %q names no Hetzner Cloud server", id)
	case s == nil:
		return nil, nil
	case s.pool != g.pool || s.pool.removed || s.Trial || (s.Phase() == server.Unclaimed && kind != autoscaler.RealNode):
		return nil, ErrNotAMember
	case s.Phase().InTarget() && s.HadNode() && f.keepsDisk(s) != "":
		return nil, errors.New("it stays, because " + f.keepsDisk(s))
	case kind == autoscaler.RealNode && s.Phase() == server.Ready && s.pool.Spec.Disruption.Paused:
		return nil, errors.New("it stays, because " + disrupt.Paused)
	case kind == autoscaler.RealNode:
		f.ShowNode(node, now)
		if watched, _ := f.nodes.Watched(s.ID); s.Phase().InTarget() && s.drain.BeganElsewhere(watched) {
			return nil, errBeganElsewhere
		}
		f.gaveUpOn(s, now)
		if f.apply(s, server.DeleteDrained, now) {
			f.notify(notice.Deleting, s, "drained")
		}
		return s, nil
	}
	return s, f.deleteUnregistered(s, now)
}

func (v *View) keepsDisk(s *Server) string {
	node, _ := v.nodes.Find(&s.Server.Server)
	return deletion.KeepsDisk(&s.Server, v.project.LocalVolumes.On(node.Name))
}

func (f *Fleet) deleteUnregistered(s *Server, now time.Time) error {
	if node, exists := f.nodes.Find(&s.Server.Server); exists {
		err := health.NotUnregistered(&s.Server, node)
		if s.Problem != err.Error() {
			s.Problem = err.Error()
			f.recordFailure(notice.KeptForItsNode, s, backoff.Failure{Reason: status.DeleteRefused, Message: s.Problem}, now)
		}
		return err
	}
	switch {
	case s.ID == 0:
		f.cancel(s, "the autoscaler stopped waiting for it", now)
	case !f.nodes.Looped():
		return fmt.Errorf("server %q may have a Node that the provider has not been shown yet; ask again in the next loop", s.Name)
	case deletion.SlowToStart(&s.Server, f.project.Config.CreationTimeout, s.pool.Spec.ReadyTimeout, now):
		message := fmt.Sprintf("server %q is slow to start, and still making progress", s.Name)
		f.backoffs.Start(backoff.SlowLaunch, s.pool.Subject(s.Offering), status.Timeout, message, s.OrderedAt, now)
		return errors.New(message)
	default:
		f.gaveUpOn(s, now)
		if f.apply(s, server.DeleteUnregistered, now) && s.Phase() == server.Discarding {
			f.notify(notice.Deleting, s, "it has no Node")
		}
	}
	return nil
}

// AnswerDelete ends the caller's wait, and adds Hetzner's refusals to its error.
// After any error the autoscaler lets pods back onto every node of the call, so
// those that are not gone yet stay.
func (f *Fleet) AnswerDelete(servers []*Server, err error, now time.Time) error {
	for _, s := range servers {
		if d := s.deletion; d != nil && d.Refusal != "" {
			err = errors.Join(err, errors.New(d.Refusal))
			d.Refusal = ""
		}
	}
	for _, s := range servers {
		if s.Phase() == server.DeleteAsked && err != nil {
			f.cancelDelete(s, "the autoscaler was given an error", now)
		}
		f.apply(s, server.DeletePromised, now)
	}
	return err
}
