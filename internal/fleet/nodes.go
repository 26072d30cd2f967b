package fleet

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/nodeview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/podview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/health"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/nodetemplate"
)

// ShowNode records a Node that the autoscaler asks about. It returns its group or nil, and whether it must stay in this loop.
func (f *Fleet) ShowNode(node *corev1.Node, now time.Time) (g *Group, held bool) {
	id, isReal := node.Spec.ProviderID, autoscaler.KindOf(node) == autoscaler.RealNode
	s := f.byInstanceID(id)
	if isReal {
		f.nodes.Show(node.Name, id, now)
		f.nodeSeen(node.Name, id, now)
	}
	if isReal && s != nil {
		f.compare(s, node, now)
	}
	g = f.failed[id]
	if g == nil && s != nil && f.owns(s, now) {
		g = s.group
	}
	if g == nil || g.pool.removed {
		return nil, false
	}
	if s == nil || g != s.group {
		return g, false
	}
	held = f.holds(s)
	if isReal {
		g.template.NodeShown()
		s.drain.Shown(g.ID, !held, now)
	}
	return g, held
}

// owns is false for a Node that the autoscaler is to take for another's. It would count one that is sure to go in place
// of a booting server, and lift its taint after a restart. It would count one that takes no pods yet as arrived, and order again.
func (v *View) owns(s *Server, now time.Time) bool {
	return s.Phase() != server.Deleting && !s.Visibility.Hidden() && (s.Visibility == server.SetAside || len(s.pool.BlockingTaints(&s.Server, now)) == 0)
}

// compare holds a Node against its pool's template: once for each revision of that, and again for as long as it differs.
func (f *Fleet) compare(s *Server, node *corev1.Node, now time.Time) {
	p, facts := s.pool, &s.Server.Server
	if s.Trial || s.comparedWith == p.revision || len(p.Offers) == 0 {
		return
	}
	sample := nodetemplate.Sample{
		Server: &s.Server, Type: f.project.Catalog.Type(s.Offering), Labels: node.Labels, Blind: f.nodes.Problem() != "",
		Current: p.Offers.Current(facts), Outdated: p.Offers.Outdated(facts), FormerLabels: p.formerLabels,
	}
	if watched, isWatched := f.nodes.Watched(s.ID); isWatched {
		sample.Watched = &watched
	}
	result := p.Observed.Compare(f.project.Config, p.Spec, sample, now)
	p.regroup = p.regroup || result.Misleads != s.misleads
	p.corrected = p.corrected || result.Corrected
	s.misleads = result.Misleads
	if result.Final {
		s.comparedWith = p.revision
	}
	if result.Noted {
		f.notify(notice.NodeDiffers, s, p.Observed.Note)
	}
}

// NodesListed takes in a list of Nodes that was begun at the given time.
func (f *Fleet) NodesListed(nodes []model.Node, began, now time.Time) {
	f.nodes.Listed(nodes, began)
	for _, node := range nodes {
		f.nodeSeen(node.Name, node.ProviderID, now)
	}
}

// NodeListFailed records that Kubernetes cannot be asked.
func (f *Fleet) NodeListFailed(problem string) {
	if f.nodes.Problem() == "" {
		f.emit(Notice{Topic: notice.KubernetesFailed, Detail: problem})
	}
	f.nodes.ListFailed(problem)
}

// NodeChanged takes in a new or changed Node from the watch.
func (f *Fleet) NodeChanged(node model.Node, now time.Time) {
	f.nodes.Changed(node, now)
	f.nodeSeen(node.Name, node.ProviderID, now)
	if s := f.byInstanceID(node.ProviderID); s != nil && node.Readiness == model.Ready {
		s.BootedRescue = false
	}
}

// NodeDeleted takes in a deleted Node from the watch.
func (f *Fleet) NodeDeleted(node model.Node, now time.Time) {
	f.nodes.Deleted(node, now)
	if s := f.byID[model.ParseProviderID(node.ProviderID)]; s != nil && s.Phase().InTarget() {
		f.doubt(s.ID) // Its server may have been deleted by hand.
	}
}

// WatchAlive records that the watch of Nodes works.
func (f *Fleet) WatchAlive(now time.Time) { f.nodes.Heard(now) }

// NeedsNodeList reports whether the watch has been silent for too long to be believed.
func (v *View) NeedsNodeList(now time.Time) bool {
	starting := slices.ContainsFunc(v.pools, func(p *pool) bool {
		return slices.ContainsFunc(p.pending, func(s *Server) bool { return s.Phase() == server.Registered })
	})
	return v.nodes.Silent(starting || len(v.awaitingMove) > 0, now)
}

// Pods returns the view that the watch of pods feeds.
func (v *View) Pods() *podview.View { return v.pods }

// VolumesListed takes in the view that the watch of PersistentVolumes feeds.
func (f *Fleet) VolumesListed(volumes *nodeview.LocalVolumes) { f.project.LocalVolumes = volumes }

func (f *Fleet) nodeSeen(name, providerID string, now time.Time) {
	f.removeFailedInstance(providerID) // Its server may have outlived a delete that was accepted.
	if s := f.byInstanceID(providerID); s != nil {
		f.matchNode(s, now)
		return
	}
	// A server whose Node lacks its provider id is saved by its name.
	host, _, _ := strings.Cut(name, ".")
	if s := cmp.Or(f.named(name), f.named(host)); s != nil {
		f.matchNode(s, now)
	}
}

// matchNode moves a server on by what is known of its Node.
func (f *Fleet) matchNode(s *Server, now time.Time) {
	if s.Phase() == server.Discarding && f.hasNode(s) {
		f.cancelDelete(s, "a Node has appeared", now)
	}
	if s.Phase() == server.Ready || !f.nodes.Registered(s.ID) {
		return
	}
	f.apply(s, server.NodeSeen, now)
	if s.Phase() != server.Registered || !health.Works(&s.Server, f.nodes, s.pool.BlockingTaints(&s.Server, now), now) {
		return
	}
	f.apply(s, server.NodeReady, now)
	s.Problem = ""
	s.pool.Joined(&s.Server, now)
	if s.SeenJoining() {
		f.emit(Notice{Topic: notice.Joined, Pool: s.Pool, Server: s.Name, Took: now.Sub(s.OrderedAt)})
	}
}

func (v *View) unready(s *Server) bool {
	node, watched := v.nodes.Watched(s.ID)
	return watched && node.Readiness != model.Ready
}
