package offering

import (
	"cmp"
	"maps"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/health"
)

// Offer is an offering that a pool lists, with what has been learnt about it.
type Offer struct {
	model.Offering
	// Tier is 0 for the pool's own types and locations, and counts up with each fallback.
	Tier int
	// Hash and Digests are those of a server that is bought now.
	Hash, Digests string
	Resolved      Resolved
	// ResolveAt is when its names are next to be looked up.
	ResolveAt time.Time

	joins     health.Joins
	toldLimit status.Reason
	history
}

// Resolved is what Hetzner made of the names in an offering's settings.
type Resolved struct {
	// Offering has names where the configuration may have ids.
	Offering model.Offering
	Image    model.Image
	// Firewalls holds names by id.
	Firewalls map[int64]string
	Findings  model.Findings
	// Problem joins the findings that rule a create out.
	Problem string
}

// Named is the offering by its names, once they are known.
func (o *Offer) Named() model.Offering { return cmp.Or(o.Resolved.Offering, o.Offering) }

// Resolve takes in a look-up, and returns the time until the next. changed is set
// if new servers get another image or other firewalls than before.
func (o *Offer) Resolve(r Resolved, replacesOutdated bool, now time.Time) (next time.Duration, changed bool) {
	old := o.Resolved
	changed = old.Image.ID != 0 && r.Image.ID != 0 && (r.Image.ID != old.Image.ID || !maps.Equal(r.Firewalls, old.Firewalls))
	switch {
	case r.Problem != "":
		next = 45 * time.Second // The offering reopens within a minute of the missing thing being made.
	case replacesOutdated:
		next = 2 * time.Minute // A new snapshot begins a roll.
	default:
		next = ResolveInterval
	}
	o.Resolved, o.ResolveAt = r, now.Add(next)
	return next, changed
}

// ResolveInterval is long, because each order looks up what it needs anyway.
const ResolveInterval = time.Hour

// Offers is all offers of a pool, in the order of its settings.
type Offers []*Offer

// Of returns the offer of an offering, which may be configured by ids, or nil.
func (offers Offers) Of(offering model.Offering) *Offer {
	for _, o := range offers {
		if o.Offering == offering || o.Resolved.Offering == offering {
			return o
		}
	}
	return nil
}

// Current reports whether we built the server from the pool's present settings.
func (offers Offers) Current(s *model.Server) bool {
	o := offers.Of(s.Offering)
	return o != nil && s.Hash == o.Hash
}

// Outdated reports whether we built the server from other settings.
func (offers Offers) Outdated(s *model.Server) bool {
	return s.Hash != "" && len(offers) > 0 && !offers.Current(s)
}
