package fleet

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/nodetemplate"
)

// settleTime is how long after it is Ready a Node may still be given its labels and taints.
const settleTime = 20 * time.Second

// poolMismatch is how the Nodes of the pool's present settings differ from its template.
type poolMismatch struct {
	// observed corrects the template, so that nothing is bought for pods that would not fit.
	observed nodetemplate.Mismatch
	// corrected is set in the loop that first shows such a Node. Autoscaler 1.34 has read the template by then.
	corrected bool
	// matched is set once one did not differ, which clears the settings.
	matched bool
	// mismatchNote is logged once, and stays in the status for as long as it applies.
	mismatchNote string
}

// compare holds a Node against its pool's template: once for each revision of
// that, and again for as long as it differs.
func (f *Fleet) compare(s *Server, node *corev1.Node, now time.Time) {
	p := s.pool
	if s.comparedWith == p.revision || len(p.offers) == 0 {
		return
	}
	watched, isWatched := f.nodes.Watched(s.ID)
	found := nodetemplate.Mismatch{Labels: nodetemplate.MissingLabels(p.spec, node.Labels), NoZone: nodetemplate.LacksZone(f.cfg, node.Labels)}
	unlike := found.LacksOwnLabel() || slices.ContainsFunc(p.formerLabels, func(key string) bool { return node.Labels[key] != "" })
	if isWatched {
		found.Taints = nodetemplate.MissingTaints(p.spec, watched.Taints)
		found.Short = nodetemplate.Shortfall(p.spec, f.serverType(s.Offering), watched.Allocatable)
		unlike = unlike || len(found.Taints) > 0 || nodetemplate.ExtraTaints(p.spec, watched.Taints)
	}
	misleads := (unlike && s.outdated()) || (len(found.Taints) > 0 && s.Phase() == server.Ready)
	s.misleads, p.regroup = misleads, p.regroup || misleads != s.misleads

	settled := s.Phase() == server.Ready && now.Sub(s.ReadyAt) >= settleTime
	final := len(found.Labels)+len(found.Taints) == 0 // These may yet be added by hand or by a controller.
	if (found.None() && (isWatched || f.nodes.Problem() != "")) || (settled && (final || s.outdated())) {
		s.comparedWith = p.revision
	}
	switch {
	case s.outdated():
	case found.None():
		if s.current() && s.comparedWith == p.revision {
			p.poolMismatch = poolMismatch{matched: true}
		}
	default:
		if s.current() && !p.matched {
			// Nodes of different types fall short by different amounts, and the template allows for the largest.
			found := found
			found.Short = model.Size{Millicores: max(found.Short.Millicores, p.observed.Short.Millicores), MiB: max(found.Short.MiB, p.observed.Short.MiB)}
			p.observed, p.corrected = found, p.corrected || p.observed.None() || found.Short != p.observed.Short || found.NoZone != p.observed.NoZone
		}
		if settled && p.mismatchNote == "" {
			p.mismatchNote = "Node " + cmp.Or(node.Name, s.Name) + " " + found.String()
			f.notifyNode(NodeDiffers, s, p.mismatchNote)
		}
	}
}
