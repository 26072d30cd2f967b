package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/health"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/replace"
)

// drift says how a server differs from one that its pool would buy now. Of a server
// that we did not build, only the type and the image can be seen.
func (s *Server) drift() (differences []string) {
	p := s.pool
	if len(p.offers) == 0 || p.removed || p.problems.errors != "" || s.ID == 0 {
		return nil
	}
	o := p.offerOf(s.Offering)
	if o == nil {
		sameType := slices.IndexFunc(p.offers, func(o *offer) bool { return cmp.Or(o.check.Offering, o.Offering).ServerType == s.Offering.ServerType })
		switch {
		case sameType < 0:
			return []string{fmt.Sprintf("server type %s -> %s", s.Offering.ServerType, p.offers[0].ServerType)}
		case s.Hash != "":
			return []string{fmt.Sprintf("location %s -> %s", s.Offering.Location, p.offers[sameType].Location)}
		}
		o = p.offers[sameType]
	}
	image := replace.ImageDrift(&s.Server.Server, o.check.Image, s.Hash == o.hash)
	if s.Hash != "" && s.Hash != o.hash {
		if differences = model.DifferingSettings(s.Digests, o.digests); differences == nil && image == "" {
			return []string{"settings"}
		}
	}
	// Another name for the same image changes nothing.
	if o.check.Image.ID != 0 && s.ImageID != 0 || image != "" {
		differences = slices.DeleteFunc(differences, func(name string) bool { return name == model.ImageSetting })
	}
	if image != "" {
		differences = append(differences, image)
	}
	return differences
}

// successor returns the best offer for a node's pods among those that pass, or nil.
func (v *View) successor(s *Server, passes func(*offer) bool) *offer {
	p, own := s.pool, v.serverType(s.Offering)
	here := func(o *offer) bool { return o.Location == s.Offering.Location }
	large := func(o *offer) bool { return replace.AtLeastAsLarge(v.serverType(o.Offering), own) }
	for _, suits := range []func(*offer) bool{func(o *offer) bool { return here(o) && large(o) }, large, here, func(*offer) bool { return true }} {
		if slices.ContainsFunc(p.offers, suits) {
			return v.best(p, func(o *offer) bool { return suits(o) && passes(o) })
		}
	}
	return nil
}

// cheaper reports whether an offer is preferred to the server's own, and costs less.
func (v *View) cheaper(o *offer, s *Server) bool {
	own, price := s.pool.offerOf(s.Offering), v.priceOf(s.pool, o).Monthly
	return own != nil && o.tier <= own.tier && price > 0 && price < v.priceOf(s.pool, own).Monthly
}

func (v *View) causeOf(s *Server, now time.Time) replace.Cause {
	node := replace.Node{
		Age: s.Age(now), Outdated: func() bool { return len(s.drift()) > 0 },
		Dear: func() bool {
			return len(s.pool.offers) > 1 && v.successor(s, func(o *offer) bool { return v.cheaper(o, s) }) != nil
		},
	}
	if watched, ok := v.nodes.Watched(s.ID); ok && watched.Readiness != model.Ready {
		node.NotReadyFor = max(1, now.Sub(cmp.Or(watched.Since, now)))
	}
	return replace.CauseOf(node, s.pool.spec.Replace)
}

func (v *View) describeCause(s *Server, cause replace.Cause) string {
	switch policy := s.pool.spec.Replace; cause {
	case replace.NotReady:
		return "it has not been Ready for " + health.Brief(policy.NotReadyFor)
	case replace.Outdated:
		return "it is out of date (" + strings.Join(s.drift(), ", ") + ")"
	case replace.TooOld:
		return "it is older than " + health.Brief(policy.MaxAge)
	case replace.Fallback, replace.None:
	}
	return "a cheaper offering is preferred"
}
