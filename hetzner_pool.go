package hetzner

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/status"
)

// pool is the running state of one configured pool. Its minimum and maximum
// hold for the sum of its groups.
type pool struct {
	name string
	spec config.Pool
	// groups holds the offerings as configured, then groups for servers that match none.
	groups []*NodeGroup
	// ranked holds the offerings in the order in which they are tried.
	ranked []*NodeGroup
	// awaited holds the servers in the target whose Node has not arrived.
	awaited serverSet
	// listed is false until a listing has covered the pool.
	listed bool
	// removed marks a pool that has left the configuration, kept to report its servers.
	removed bool

	// unusable joins the configuration's errors; faulty and suspect are the linter's.
	unusable, faulty, suspect string
	// proven is set once a server built from the present settings has arrived.
	proven bool
	full   rest
	stall  stall

	health
	advice
	failures []status.Failure
	// lastFailure is the latest that cost the pool a server.
	lastFailure status.Failure
}

// configure makes the pools match cfg. It never touches a server.
func (m *manager) configure(cfg *config.Config) {
	m.cfg = cfg
	m.logFindings(cfg.Findings)
	previous := m.pools
	m.pools, m.groups = nil, map[string]*NodeGroup{}
	for _, spec := range cfg.Pools {
		p := m.byPool[spec.Name]
		if p == nil {
			p = &pool{name: spec.Name, awaited: serverSet{}, health: health{phase: status.Ready, since: time.Now()}}
			m.byPool[p.name] = p
			m.metrics.addPool(p.name)
		}
		m.pools = append(m.pools, p)
		m.configurePool(p, spec)
	}
	for _, p := range previous {
		if slices.Contains(m.pools, p) {
			continue
		}
		if !p.removed {
			m.log.Info("Pool was removed from the configuration; its servers stay and are no longer scaled", "pool", p.name, "servers", p.occupied())
		}
		p.removed = true
		m.pools = append(m.pools, p)
	}
}

func (m *manager) configurePool(p *pool, spec config.Pool) {
	if !maps.Equal(spec.Labels, p.spec.Labels) {
		p.missingLabels = ""
	}
	p.spec, p.removed = spec, false
	p.readFindings(m.cfg.Findings)

	previous, changed := p.groups, len(spec.Offerings) != len(p.ranked)
	p.groups = nil
	for i, offering := range spec.Offerings {
		id := groupID(p.name, offering)
		if i == 0 {
			id = p.name
		}
		at := slices.IndexFunc(previous, func(g *NodeGroup) bool { return g.id == id })
		g := m.newGroup(p, id)
		if at >= 0 {
			g = previous[at]
		}
		if hash := settingsHash(m.cfg, spec, offering); hash != g.hash {
			changed = true
			g.offeringState = offeringState{offering: offering, hash: hash}
		}
		g.checkAt = time.Time{}
		p.groups = append(p.groups, g)
		m.groups[id] = g
	}
	m.rank(p)

	for _, g := range previous {
		for _, s := range g.servers() {
			m.servers.move(s, s.stage, m.groupFor(s))
		}
		if m.groups[g.id] != g {
			g.hash = ""
			for id := range g.failures {
				m.dismiss(id)
			}
		}
	}
	if changed {
		p.startAfresh()
	}
}

func (p *pool) readFindings(findings config.Findings) {
	var unusable, faulty, suspect []string
	for _, f := range findings {
		switch {
		case f.Pool != p.name:
		case f.AboutUserData() && f.Severity == config.Error:
			faulty = append(faulty, f.Message)
		case f.AboutUserData():
			suspect = append(suspect, f.Message)
		case f.Severity == config.Error:
			unusable = append(unusable, f.Message)
		}
	}
	p.unusable, p.faulty, p.suspect = strings.Join(unusable, "; "), strings.Join(faulty, "; "), strings.Join(suspect, "; ")
}

// startAfresh gives changed settings a clean record.
func (p *pool) startAfresh() {
	p.proven, p.full, p.stall = false, rest{}, stall{}
	for s := range p.awaited {
		s.excused = s.excused || !s.current()
	}
}

func groupID(pool string, o config.Offering) string {
	return pool + "/" + o.ServerType + "/" + o.Location
}

func (m *manager) newGroup(p *pool, id string) *NodeGroup {
	return &NodeGroup{m: m, id: id, pool: p, members: serverSet{}, leaving: serverSet{}, failures: map[string]InstanceError{}}
}

// groupFor places a server. The autoscaler simulates a group from any one of
// its nodes, so in a pool with fallbacks a type that is no longer listed gets a
// group of its own. A plain pool is one group whatever it holds, as upstream.
func (m *manager) groupFor(s *server) *NodeGroup {
	p := s.pool
	for _, g := range p.groups {
		if g.offering == s.offering {
			return g
		}
	}
	if len(p.spec.Offerings) == 1 && !s.fallback {
		return p.groups[0]
	}
	g := m.newGroup(p, groupID(p.name, s.offering))
	g.offering = s.offering
	p.groups = append(p.groups, g)
	if !p.removed {
		m.groups[g.id] = g
	}
	return g
}

// prune drops the groups and the removed pools that only their servers kept.
func (m *manager) prune() {
	m.pools = slices.DeleteFunc(m.pools, func(p *pool) bool {
		p.groups = slices.DeleteFunc(p.groups, func(g *NodeGroup) bool {
			empty := g.unlisted() && g.occupied() == 0
			if empty {
				delete(m.groups, g.id)
			}
			return empty
		})
		if p.removed {
			for _, g := range p.groups {
				for id := range g.failures {
					m.dismiss(id)
				}
			}
		}
		empty := p.removed && p.occupied() == 0
		if empty {
			delete(m.byPool, p.name)
		}
		return empty
	})
}

func (p *pool) target() (n int) {
	for _, g := range p.groups {
		n += g.target()
	}
	return n
}

// occupied also counts the servers that have left the target and are still billed.
func (p *pool) occupied() (n int) {
	for _, g := range p.groups {
		n += g.occupied()
	}
	return n
}

// room is how many more servers the maximum allows.
func (p *pool) room() int { return max(0, p.spec.MaxSize-p.occupied()) }
