package fleet

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
)

const (
	// watchGrace is how long the watch may lack a Node before we go on without it.
	watchGrace = 30 * time.Second
	// A watch that has been silent for this long is checked by a list. A sound one
	// gets a bookmark each minute, but a Node that is not yet Ready, or is to change its group, cannot wait for that.
	maxSilence, maxSilenceWhileStarting = 90 * time.Second, 10 * time.Second
)

// ShowNode records a Node that the autoscaler asks about, and returns its group or nil.
func (f *Fleet) ShowNode(node *corev1.Node, now time.Time) *Group {
	id := node.Spec.ProviderID
	s := f.byInstanceID(id)
	if autoscaler.KindOf(node) == autoscaler.RealNode {
		f.nodes.Show(node.Name, id, now)
		f.removeFailedInstance(id) // Its server may have outlived a delete that was accepted.
		if s == nil {
			f.matchNamesake(node.Name, now)
		} else if s.Phase() != server.Ready {
			f.matchNode(s, now)
		}
		if s != nil {
			f.compare(s, node, now)
		}
		if s != nil && s.group != nil && s.group.offer != nil && s.standing == announced {
			s.group.offer.template = max(s.group.offer.template, copiedNode)
		}
	}
	// A node that is sure to go is disowned. Otherwise the autoscaler would count it
	// in place of a booting server, and lift its taint after a restart.
	// So is one that takes no pods yet, which it would count as arrived and order again.
	g := f.failed[id]
	if g == nil && s != nil && s.Phase() != server.Deleting && s.standing != unannounced && (s.standing == setAside || len(f.blockingTaints(s, now)) == 0) {
		g = s.group
	}
	if g == nil || g.pool.removed {
		return nil
	}
	if s != nil {
		s.shownReady = s.Phase() == server.Ready
		if g == s.group && autoscaler.KindOf(node) == autoscaler.RealNode {
			s.drain.Shown(g.ID, f.removable(s), now)
		}
	}
	return g
}

// HasInstance says whether the node's server exists. known is false for one that is not ours.
func (v *View) HasInstance(providerID string) (exists, known bool) {
	if v.byInstanceID(providerID) != nil {
		return true, true
	}
	_, deleted := v.tombstones[model.ParseProviderID(providerID)]
	return false, deleted
}

// NodesListed takes in a list of Nodes that was begun at the given time.
func (f *Fleet) NodesListed(nodes []model.Node, began, now time.Time) {
	f.nodes.Listed(nodes, began)
	for _, node := range nodes {
		f.nodeSeen(node, now)
	}
}

// NodeListFailed records that Kubernetes cannot be asked.
func (f *Fleet) NodeListFailed(problem string) {
	if f.nodes.Problem() == "" {
		f.emit(Notice{Topic: KubernetesFailed, Detail: problem})
	}
	f.nodes.ListFailed(problem)
}

// NodeChanged takes in a new or changed Node from the watch.
func (f *Fleet) NodeChanged(node model.Node, now time.Time) {
	if id := model.ParseProviderID(node.ProviderID); f.byID[id] != nil && autoscaler.Draining(node) {
		if before, _ := f.nodes.Watched(id); !autoscaler.Draining(before) {
			f.batch.Tainted(id, now)
		}
	}
	f.nodes.Changed(node, now)
	f.nodeSeen(node, now)
}

// NodeDeleted takes in a deleted Node from the watch.
func (f *Fleet) NodeDeleted(node model.Node, now time.Time) {
	f.nodes.Deleted(node, now)
	if s := f.byID[model.ParseProviderID(node.ProviderID)]; s != nil && s.Phase().InTarget() {
		f.doubted = append(f.doubted, s.ID) // Its server may have been deleted by hand.
		f.emit(Run{Job: ConfirmServers})
	}
}

// WatchAlive records that the watch works.
func (f *Fleet) WatchAlive(now time.Time) { f.nodes.Heard(now) }

// NeedsNodeList reports whether the watch has been silent for too long to be believed.
func (v *View) NeedsNodeList(now time.Time) bool {
	silence := maxSilence
	for _, p := range v.pools {
		if len(v.awaitingMove) > 0 || p.anyPending(func(s *Server) bool { return s.Phase() == server.Registered }) {
			silence = maxSilenceWhileStarting
		}
	}
	return !v.nodes.HeardSince(now.Add(-silence))
}

func (f *Fleet) nodeSeen(node model.Node, now time.Time) {
	f.removeFailedInstance(node.ProviderID)
	if s := f.byID[model.ParseProviderID(node.ProviderID)]; s != nil {
		f.matchNode(s, now)
	} else {
		f.matchNamesake(node.Name, now)
	}
}

// matchNamesake saves a server whose Node lacks its provider id.
func (f *Fleet) matchNamesake(nodeName string, now time.Time) {
	host, _, _ := strings.Cut(nodeName, ".")
	for _, name := range []string{nodeName, host} {
		if s := f.named(name); s != nil {
			f.matchNode(s, now)
		}
	}
}

// matchNode moves a server on by what is known of its Node.
func (f *Fleet) matchNode(s *Server, now time.Time) {
	if s.Phase() == server.Discarding && f.hasNode(s) {
		f.cancelDelete(s, "a Node has appeared", now)
	}
	if !f.nodes.Registered(s.ID) {
		return
	}
	f.apply(s, server.NodeSeen, now)
	if s.Phase() == server.Registered && f.isReady(s, now) {
		f.nodeReady(s, now)
	}
}

// isReady judges a registered server. Without Kubernetes, joining is all that we can see.
func (v *View) isReady(s *Server, now time.Time) bool {
	if node, watched := v.nodes.Watched(s.ID); v.nodes.Problem() == "" && watched {
		return node.Readiness != model.NeverReady && len(v.blockingTaints(s, now)) == 0
	}
	return v.nodes.Problem() != "" || now.Sub(s.RegisteredAt) >= watchGrace
}

// nodeDeleted reports whether the server has outlived its Node.
func (v *View) nodeDeleted(s *Server) bool {
	return s.HadNode() && s.Phase().InTarget() && !v.nodes.Exists(s.ID)
}
