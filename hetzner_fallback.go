package hetzner

import (
	"slices"
	"time"
)

const (
	// shunTime is the autoscaler's longest back-off by default.
	shunTime = 30 * time.Minute
	// slackTurn is long enough for the autoscaler to find a node unneeded and remove it.
	slackTurn = 30 * time.Minute
)

// rank puts the offerings that Hetzner shows in stock first. The flag is often
// wrong, so it orders them and forbids none.
func (m *manager) rank(p *pool) {
	var inStock, soldOut []*NodeGroup
	for _, g := range p.groups[:len(p.spec.Offerings)] {
		if m.types.InStock(g.offering) {
			inStock = append(inStock, g)
		} else {
			soldOut = append(soldOut, g)
		}
	}
	p.ranked = append(inStock, soldOut...) //nolint:gocritic // inStock has no other user.
}

// shun notes that the autoscaler is backing the group off. An offering that it
// shuns and we think open must not hold the later ones shut.
func (g *NodeGroup) shun(now time.Time) { g.shunnedUntil = now.Add(shunTime) }

func (g *NodeGroup) takesDemand(now time.Time) bool {
	return !now.Before(g.shunnedUntil) && g.ownGate(now).Headroom > 0
}

// heldBackBy returns a preferred offering that can take the demand, or nil.
func (g *NodeGroup) heldBackBy(now time.Time) *NodeGroup {
	for _, better := range g.pool.ranked {
		if better == g {
			break
		}
		if better.takesDemand(now) {
			return better
		}
	}
	return nil
}

// mayReport says whether the autoscaler may be told of the group's failures.
// Its back-off outlasts our rests, so only a pool's last offering incurs one.
func (g *NodeGroup) mayReport() bool {
	p := g.pool
	return !p.removed && g == p.groups[len(p.spec.Offerings)-1]
}

// minSize shares the pool's minimum out so that the sum can neither fall below
// it nor be enforced twice.
func (g *NodeGroup) minSize(now time.Time) int {
	p := g.pool
	slack := p.target() - p.spec.MinSize
	if slack < 0 {
		if p.fillsShortfall(now) == g {
			return g.target() + min(-slack, g.gate(now).Headroom)
		}
		return g.target()
	}
	// The slack goes to the least preferred offering first. The turn moves on,
	// or one busy node there would keep the idle ones of the others for ever.
	turn := int(now.Sub(g.m.started) / slackTurn)
	for i := range p.groups {
		next := p.groups[len(p.groups)-1-(i+turn)%len(p.groups)]
		share := min(slack, next.target())
		if next == g {
			return g.target() - share
		}
		slack -= share
	}
	return 0
}

// fillsShortfall returns the one offering that is to bring the pool up to its minimum.
func (p *pool) fillsShortfall(now time.Time) *NodeGroup {
	at := slices.IndexFunc(p.ranked, func(g *NodeGroup) bool { return g.takesDemand(now) })
	if at < 0 {
		at = slices.IndexFunc(p.ranked, func(g *NodeGroup) bool { return g.ownGate(now).Headroom > 0 })
	}
	if at < 0 {
		return nil
	}
	return p.ranked[at]
}
