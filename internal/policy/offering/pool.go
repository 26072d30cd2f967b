package offering

import (
	"iter"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/nodeview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/podview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/health"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/nodetemplate"
)

// Project is what bears on the purchases of all pools.
type Project struct {
	Config   *model.Config
	Flags    autoscaler.Flags
	Catalog  cost.Catalog
	Spending cost.Spending
	Backoffs backoff.Table
	Nodes    nodeview.View
	Pods     *podview.View
	// LocalVolumes is nil until the PersistentVolumes have been listed.
	LocalVolumes *nodeview.LocalVolumes
}

// Servers is what the rules may ask about a pool's servers.
type Servers interface {
	// Room is how many more the pool's maximum allows, and may be negative.
	Room() int
	// Shortfall is how many the pool lacks for its minimum, and may be negative.
	Shortfall() int
	In(location string) int
	// Cores adds up the cores of those that are Ready. Those on their way are left out, so that one batch gets the mix that was planned for it.
	Cores() int
	// Pending yields those whose Node is awaited.
	Pending() iter.Seq[*server.Server]
}

// Pool is the record by which a pool's purchases are decided.
type Pool struct {
	Project *Project
	Servers Servers

	Spec     model.Pool
	Problems model.Problems
	Offers   Offers
	// Unusable closes every offer for a reason that lies outside this package.
	Unusable Limit

	Spending cost.Spending
	Bill     cost.Bill
	Health   health.Pool
	Observed nodetemplate.Observed

	// Daemons is what the DaemonSets take on each node, as last seen.
	Daemons model.Size
	// LatestBoot is how long the latest new node took from its order until it was Ready.
	LatestBoot time.Duration

	// capped is set while a cap keeps the pool from buying anything.
	capped bool
	// shortSince is when the pool fell below its minimum, and zero while it is not.
	shortSince time.Time
	// young holds the new nodes that have yet to survive their first half hour.
	young []*server.Server
	// askedAgain is the offer for which the autoscaler has asked although its pods have servers.
	askedAgain *Offer
	// podsKnown is what Project.PodsKnown said at the latest Review.
	podsKnown bool
}

// Subject names an offering for the back-offs as the pool does, which may be by ids.
func (p *Pool) Subject(offering model.Offering) backoff.Subject {
	subject := backoff.Subject{Pool: p.Spec.Name, Offering: offering}
	if t := p.Project.Catalog.Type(offering); t != nil {
		subject.CPUType, subject.Cores = t.CPUType, t.Cores
	}
	if o := p.Offers.Of(offering); o != nil {
		subject.Offering = o.Offering
	}
	return subject
}

func (p *Pool) backoff(cause backoff.Cause, o *Offer) backoff.Entry {
	return p.Project.Backoffs.Get(cause, backoff.Subject{Pool: p.Spec.Name, Offering: o.Offering})
}

// Price is that of a server of the offer. It is zero while it is not known.
func (p *Pool) Price(o *Offer) model.Price {
	return p.Project.Catalog.ExactPrice(o.Named(), p.Spec.PublicIPv4)
}

// Template describes a new node of an offering.
func (p *Pool) Template(offering model.Offering) *corev1.Node {
	return p.Observed.Template(p.Project.Config, p.Spec, offering, p.Project.Catalog.Type(offering))
}

// Templates returns a function that gives the status an offer's template, or nil. The
// templates are built on use and without the lock, so they work on copies of the pool's state.
func (p *Pool) Templates() func(*Offer) status.Template {
	cfg, spec, observed := p.Project.Config, p.Spec, p.Observed
	return func(o *Offer) status.Template {
		if o == nil || p.Project.Catalog.Type(o.Offering) == nil {
			return nil
		}
		offering, t := o.Offering, p.Project.Catalog.Type(o.Offering)
		return func() status.Node { return nodetemplate.Describe(observed.Template(cfg, spec, offering, t)) }
	}
}

func (p *Pool) overdue(s *server.Server, now time.Time) bool {
	return s.Overdue(p.Spec.ReadyTimeout, now)
}

func (p *Pool) anyPending(match func(*server.Server) bool) bool {
	for s := range p.Servers.Pending() {
		if match(s) {
			return true
		}
	}
	return false
}

// Expects reports whether the autoscaler counts on a server of the offer, or with nil on any of the pool.
func (p *Pool) Expects(o *Offer, now time.Time) bool {
	return p.anyPending(func(s *server.Server) bool {
		return s.Expected(p.Spec.ReadyTimeout, now) && (o == nil || p.Offers.Of(s.Offering) == o)
	})
}
