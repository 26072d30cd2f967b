package nodetemplate

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
)

const (
	// settleTime is how long after it is Ready a Node may still be given its labels and taints.
	settleTime = 20 * time.Second
	// correctionLife is how long a correction outlives the last Node that called for it.
	// Its cause may have been fixed, which only a new Node can show.
	correctionLife = 6 * time.Hour
)

// Observed is how a pool's Nodes differ from its template. It corrects the
// template, so that nothing is bought for pods that would not fit.
type Observed struct {
	mismatch Mismatch
	// short holds the shortfall of each server type, in place of that in mismatch.
	short map[*model.ServerType]model.Size
	// matched is set once a Node has matched the template, so the pool's settings are right.
	matched bool
	// witness is the latest server that differed, and witnessAt when it was last known to exist.
	witness   *server.Server
	witnessAt time.Time
	// Note words the difference for the user, once it is certain.
	Note string
}

// Sample is a Node that is to be compared with its pool's template.
type Sample struct {
	Server *server.Server
	Type   *model.ServerType
	Labels map[string]string
	// Watched is nil unless Kubernetes has shown the Node's taints and size.
	Watched *model.Node
	// Blind is set if Kubernetes cannot be asked for those.
	Blind bool
	// Current and Outdated say whether we built the server from the pool's present settings, or from others.
	Current, Outdated bool
	// FormerLabels holds the keys that the template once had.
	FormerLabels []string
}

// Comparison is what came of comparing a Node.
type Comparison struct {
	// Misleads is set if the autoscaler must not take the Node for what the pool would buy.
	Misleads bool
	// Final is set if the Node need not be compared again.
	Final bool
	// Corrected is set if the template has changed, and Noted if Note has.
	Corrected, Noted bool
}

// Compare holds a Node against the template of its pool.
func (o *Observed) Compare(cfg *model.Config, spec model.Pool, n Sample, now time.Time) (c Comparison) {
	found := Mismatch{Labels: MissingLabels(spec, n.Labels), NoZone: LacksZone(cfg, n.Labels)}
	unlike := found.LacksOwnLabel() || slices.ContainsFunc(n.FormerLabels, func(key string) bool { return n.Labels[key] != "" })
	if n.Watched != nil {
		found.Taints = MissingTaints(spec, n.Watched.Taints)
		found.Short = Shortfall(spec, n.Type, n.Watched.Allocatable)
		unlike = unlike || len(found.Taints) > 0 || ExtraTaints(spec, n.Watched.Taints)
	}
	ready := n.Server.Phase() == server.Ready
	settled := ready && now.Sub(n.Server.ReadyAt) >= settleTime
	mayBeAdded := len(found.Labels)+len(found.Taints) > 0 && !n.Outdated // By hand, or by a controller.
	c.Misleads = (unlike && n.Outdated) || (len(found.Taints) > 0 && ready)
	c.Final = (found.None() && (n.Watched != nil || n.Blind)) || (settled && !mayBeAdded)

	switch {
	case n.Outdated:
	case found.None():
		if n.Current && c.Final {
			*o = Observed{matched: true}
		}
	default:
		if n.Current && !o.matched {
			c.Corrected = o.correct(found, n, now)
		}
		if settled && o.Note == "" {
			o.Note, c.Noted = "Node "+n.Server.Name+" "+found.String(), true
		}
	}
	return c
}

func (o *Observed) correct(found Mismatch, n Sample, now time.Time) (changed bool) {
	changed = o.witness == nil || found.NoZone != o.mismatch.NoZone || found.Short != o.short[n.Type]
	o.short = maps.Clone(o.short) // A copy of Observed may be in use without the lock.
	if o.short == nil {
		o.short = map[*model.ServerType]model.Size{}
	}
	o.mismatch, o.short[n.Type] = found, found.Short
	o.witness, o.witnessAt = n.Server, now
	return changed
}

// Expire drops a correction whose Nodes are long gone, and reports whether it did.
func (o *Observed) Expire(now time.Time) bool {
	if o.witness == nil {
		return false
	}
	if o.witness.Phase() != server.Gone {
		o.witnessAt = now
	}
	if now.Sub(o.witnessAt) < correctionLife {
		return false
	}
	*o = Observed{}
	return true
}

// Template is Node with the corrections. A type is taken to fall as short as any that is no larger.
func (o Observed) Template(cfg *model.Config, spec model.Pool, offering model.Offering, t *model.ServerType) *corev1.Node {
	mismatch := o.mismatch
	mismatch.Short = model.Size{}
	for seen, short := range o.short {
		if t != nil && t.Size().Holds(seen.Size()) {
			mismatch.Short = model.Size{Millicores: max(mismatch.Short.Millicores, short.Millicores), MiB: max(mismatch.Short.MiB, short.MiB)}
		}
	}
	return mismatch.Apply(Node(cfg, spec, offering, t))
}

// Describe gives a template the form that it has in the status.
func Describe(node *corev1.Node) status.Node {
	return status.Node{Labels: node.Labels, Taints: node.Spec.Taints, Allocatable: node.Status.Allocatable}
}
