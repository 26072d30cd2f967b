package hetzner

import (
	"context"
	"errors"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config"
)

// Both are long because each batch resolves what it needs anyway.
const (
	catalogInterval = time.Hour
	maxCatalogPause = 10 * time.Minute
)

var errNoCatalog = errors.New("the list of server types has not been read from Hetzner yet")

func (m *manager) serverType(o config.Offering) *hcloud.ServerType {
	if t := m.types.Find(o.ServerType); t != nil {
		return t
	}
	return m.typesInUse[o.ServerType]
}

func (m *manager) renewCatalogBy(at time.Time) {
	if at.Before(m.catalogAt) {
		m.catalogAt = at
		m.nudge()
	}
}

// pendingCheck is a group's settings as they were when its check began.
type pendingCheck struct {
	group    *NodeGroup
	spec     config.Pool
	offering config.Offering
	hash     string
}

// renewCatalog reads types and prices, and resolves the groups that are due, so
// that a name that leads nowhere closes its gate before a pod waits on it.
func (m *manager) renewCatalog(ctx context.Context) (time.Duration, error) {
	cfg, checks := m.dueChecks()
	if len(cfg.Pools) == 0 {
		return catalogInterval, nil
	}
	// Half a rest, so that the renewal which ends a rest does not get the list from before it.
	types, err := m.catalog.Types(ctx, stockRest/2)
	if err != nil {
		return 0, err
	}
	m.locked(func() {
		m.types = types
		for _, p := range m.pools {
			m.rank(p)
		}
	})

	for _, c := range checks {
		plan, resolveErr := m.catalog.Resolve(ctx, cfg, c.spec, c.offering)
		if err = resolveErr; err != nil {
			// The retry goes on with the next group, so that this one cannot hold it up.
			m.locked(func() { c.group.checkAt = time.Now().Add(refusalRest) })
			break
		}
		m.locked(func() { m.noteResolved(c.group, c.hash, plan) })
	}
	addresses, priceErr := m.catalog.Addresses(ctx)

	defer m.lock()()
	if priceErr == nil {
		m.addresses = addresses
	}
	return m.nextCatalogInterval(), errors.Join(err, priceErr)
}

func (m *manager) dueChecks() (*config.Config, []pendingCheck) {
	defer m.lock()()
	var checks []pendingCheck
	for _, p := range m.pools {
		for _, g := range p.ranked {
			if p.removed || p.unusable != "" || time.Now().Before(g.checkAt) {
				continue
			}
			if g.unusable != "" {
				m.catalog.Forget() // What it lacked may have been made since.
			}
			checks = append(checks, pendingCheck{g, p.spec, g.offering, g.hash})
		}
	}
	return m.cfg, checks
}

func (m *manager) noteResolved(g *NodeGroup, hash string, plan catalog.Plan) {
	if g.hash != hash {
		return // The settings changed meanwhile.
	}
	m.logFindings(plan.Findings)
	g.findings, g.unusable, g.checkAt = plan.Findings, "", time.Now().Add(catalogInterval)
	if err := plan.Err(); err != nil {
		g.unusable, g.checkAt = err.Error(), time.Now().Add(refusalRest)
		m.renewCatalogBy(g.checkAt)
	}
}

func (m *manager) nextCatalogInterval() time.Duration {
	interval := catalogInterval
	for _, p := range m.pools {
		for _, g := range p.ranked {
			switch {
			case p.removed || p.unusable != "":
			case g.unusable != "":
				interval = min(interval, time.Until(g.checkAt))
			case len(p.ranked) > 1 && !m.types.InStock(g.offering):
				interval = min(interval, stockRest) // To go back to it once it is in stock.
			}
		}
	}
	return interval
}
