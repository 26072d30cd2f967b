package fleet

import (
	"iter"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/health"
)

// defaultReadyTimeout serves a pool that is known only from its servers.
const defaultReadyTimeout = 10 * time.Minute

// Pool is one pool. Its minimum and maximum hold for the sum of its groups.
type Pool struct {
	spec model.Pool
	// revision counts the changes of the pool's settings.
	revision int
	// formerLabels holds the keys that the template once had.
	formerLabels []string
	problems     problems
	// removed marks a pool that is not in the configuration, kept to report its servers.
	removed bool
	// listed is false until a listing has covered the pool.
	listed bool

	offers []*offer
	// groups holds one group for each offer, then those that can only shrink.
	groups []*Group
	// named is the offering whose group has the pool's own name as its id, if any.
	named model.Offering
	// regroup is set when a server may be in the wrong group.
	regroup bool
	putOff  request
	// askedAgain is the offer for which the autoscaler has asked although its pods have servers.
	askedAgain *offer
	// setAside numbers the groups for overdue servers.
	setAside int
	// turn decides which group is offered the surplus first.
	turn   int
	turnAt time.Time

	pending, unclaimed serverSet
	// scheduled is the minimum of the schedule now.
	scheduled int
	// refilling lasts from the removal of a dead node until the pool is back at its minimum.
	refilling bool
	// promised counts the nodes that have a spare and are not yet retiring.
	promised int
	// replacementNote says why no replacement may begin.
	replacementNote string
	poolHealth
	poolCost
	poolMismatch
}

// offer is an offering that a pool lists.
type offer struct {
	model.Offering
	tier          int
	hash, digests string
	group         *Group
	// check is what Hetzner made of its names. The next is due at checkAt.
	check   Check
	checkAt time.Time
	// asks counts its scale-ups since a server of the pool last started.
	asks int
	// approved is how many servers may be bought although a better offering has room.
	approved    int
	template    templateState
	loggedLimit status.Reason
	joins       health.Joins
	last        purchase
	unused      *unusedNodes
}

// templateState is what the autoscaler simulates an offering by.
type templateState uint8

const (
	unknownTemplate templateState = iota
	ourTemplate
	// copiedNode is a real Node, or its copy of one that is gone.
	copiedNode
	// staleCopy may be of a Node that new ones will differ from.
	staleCopy
)

func (t *templateState) outdate() {
	if *t == copiedNode {
		*t = staleCopy
	}
}

// problems sums up the findings on a pool's settings.
type problems struct {
	errors, userDataErrors, userDataWarnings string
	// minimumUnknown keeps the pool from shrinking, since a mistake may have hidden its minimum.
	minimumUnknown bool
}

func problemsOf(name string, findings model.Findings) problems {
	of := func(severity model.Severity, userData bool) string {
		return findings.Join(func(f model.Finding) bool {
			return f.Pool == name && f.Severity == severity && f.AboutUserData() == userData
		})
	}
	return problems{
		errors: of(model.Error, false), userDataErrors: of(model.Error, true), userDataWarnings: of(model.Warning, true),
		minimumUnknown: slices.ContainsFunc(findings, func(f model.Finding) bool {
			return (f.Pool == name && f.Severity == model.Error && f.Code == model.ConfigInvalid) ||
				((f.Pool == name || f.Pool == "") && f.LikelyKey == "minSize")
		}),
	}
}

// Reloaded takes in a reload. The problem says what was held back, if anything.
func (f *Fleet) Reloaded(cfg *model.Config, problem string, now time.Time) {
	if f.reloadProblem = problem; problem != "" {
		f.emit(Notice{Topic: ReloadFailed, Detail: problem})
	}
	if reflect.DeepEqual(cfg, f.cfg) {
		return
	}
	if cfg.Token != f.cfg.Token {
		f.backoffs.NoteAll(backoff.TokenChanged)
	}
	f.emit(Notice{Topic: Reloaded})
	f.configure(cfg, now)
	f.dropBlockedOrders(now)
	f.emit(Run{Job: ListServers})
	f.emit(Run{Job: ReadCatalog})
}

// configure makes the pools match cfg.
func (f *Fleet) configure(cfg *model.Config, now time.Time) {
	f.cfg = cfg
	f.logFindings(cfg.Findings)
	previous := f.pools
	f.pools = nil
	for _, spec := range cfg.Pools {
		p := f.byPool[spec.Name]
		if p == nil {
			p = f.newPool(spec.Name, now)
		}
		added := p.removed
		f.pools = append(f.pools, p)
		if f.configurePool(p, spec, now); added {
			f.emit(Notice{Topic: PoolAdded, Pool: spec.Name})
			for s := range p.unclaimed { // Our work on this pool begins only now.
				f.claim(s, true, now)
			}
		}
	}
	for _, p := range previous {
		if slices.Contains(f.pools, p) {
			continue
		}
		if !p.removed {
			f.emit(Notice{Topic: PoolRemoved, Pool: p.spec.Name})
		}
		p.removed, f.pools = true, append(f.pools, p)
	}
}

// newPool returns a pool that counts as removed until it is configured.
func (f *Fleet) newPool(name string, now time.Time) *Pool {
	p := &Pool{
		spec: model.Pool{Name: name, ReadyTimeout: defaultReadyTimeout}, removed: true, revision: 1, turnAt: now,
		pending: serverSet{}, unclaimed: serverSet{}, poolHealth: poolHealth{phase: status.Ready, since: now}, poolCost: poolCost{all: &f.spending},
	}
	f.byPool[name] = p
	return p
}

func (f *Fleet) configurePool(p *Pool, spec model.Pool, now time.Time) {
	old, oldOffers := p.spec, p.offers
	if len(oldOffers) == 0 {
		p.named = spec.Offerings[0]
	}
	p.spec, p.removed, p.problems = spec, false, problemsOf(spec.Name, f.cfg.Findings)

	// The stored hashes leave these out, since a change of them makes no server out of date.
	unhashedChange := len(oldOffers) > 0 && (!slices.Equal(spec.Template, old.Template) || !slices.Equal(spec.PlacementGroups, old.PlacementGroups))
	changed := len(spec.Offerings) != len(oldOffers)
	offers := make([]*offer, len(spec.Offerings))
	for i, offering := range spec.Offerings {
		o := p.offerOf(offering)
		if o == nil || o.Offering != offering {
			o = &offer{Offering: offering}
		}
		if hash := model.SettingsHash(f.cfg, spec, offering); hash != o.hash {
			changed, o.hash, o.check = true, hash, Check{Offering: o.check.Offering}
			o.digests = model.SettingDigests(f.cfg, spec, offering)
			f.forgetFailures(p, o)
		} else if unhashedChange {
			f.forgetFailures(p, o)
		}
		offers[i], o.tier, o.checkAt = o, spec.Tiers[i], time.Time{}
	}
	p.offers, p.putOff, p.askedAgain = offers, request{}, nil
	if changed {
		p.startAfresh()
	}
	if len(oldOffers) > 0 && (!maps.Equal(spec.Labels, old.Labels) || !slices.Equal(spec.Taints, old.Taints) ||
		spec.MaxPods != old.MaxPods || !reflect.DeepEqual(spec.Reserved, old.Reserved)) {
		p.templateChanged(old)
	}
	f.regroup(p, now)
}

func (p *Pool) templateChanged(old model.Pool) {
	p.revision++
	p.poolMismatch = poolMismatch{}
	p.formerLabels = slices.DeleteFunc(slices.AppendSeq(p.formerLabels, maps.Keys(old.Labels)), func(key string) bool {
		_, kept := p.spec.Labels[key]
		return kept
	})
	for _, o := range p.offers {
		o.last, o.unused = purchase{}, nil
		o.template.outdate()
	}
}

// offerOf also matches the names behind an offering that was configured by ids.
func (p *Pool) offerOf(offering model.Offering) *offer {
	for _, o := range p.offers {
		if o.Offering == offering || o.check.Offering == offering {
			return o
		}
	}
	return nil
}

// dropEmptyPools forgets the removed pools that have nothing left to report.
func (f *Fleet) dropEmptyPools() {
	f.pools = slices.DeleteFunc(f.pools, func(p *Pool) bool {
		if !p.removed || p.occupied() > 0 {
			return false
		}
		for s := range p.unclaimed {
			if f.worthReporting(s) {
				return false
			}
		}
		for s := range p.unclaimed {
			f.unname(s)
			delete(f.byID, s.ID)
		}
		for _, g := range p.groups {
			g.dropped = true
		}
		delete(f.byPool, p.spec.Name)
		if len(p.offers) > 0 {
			f.emit(Notice{Topic: PoolDropped, Pool: p.spec.Name})
		}
		return true
	})
}

// logFindings reports each finding the first time that it is made.
func (f *Fleet) logFindings(findings model.Findings) {
	for _, finding := range findings {
		if !f.logged[finding] {
			f.logged[finding] = true
			topic := ConfigProblem
			if finding.Severity == model.Warning {
				topic = ConfigWarning
			}
			f.emit(Notice{Topic: topic, Pool: finding.Pool, Detail: string(finding.Severity) + " " + string(finding.Code) + ": " + finding.Message})
		}
	}
}

// size counts the servers that are, or are expected to become, working nodes.
func (p *Pool) size() (n int) {
	for _, g := range p.groups {
		if g.working() {
			n += g.Target() + len(g.unannounced)
		}
	}
	return n
}

// occupied also counts the servers that have left the target and are still billed.
func (p *Pool) occupied() (n int) {
	for _, g := range p.groups {
		n += g.occupied()
	}
	return n
}

// room is how many more servers the maximum allows.
func (p *Pool) room() int { return max(0, p.spec.MaxSize-p.occupied()) }

// servers returns all that count against the pool's maximum.
func (p *Pool) servers() (servers []*Server) {
	for _, g := range p.groups {
		servers = append(servers, g.servers()...)
	}
	return servers
}

// members yields the servers that are in a group's target.
func (p *Pool) members() iter.Seq[*Server] {
	return func(yield func(*Server) bool) {
		for _, g := range p.groups {
			for s := range g.members {
				if !yield(s) {
					return
				}
			}
		}
	}
}

func (p *Pool) anyPending(match func(*Server) bool) bool {
	for s := range p.pending {
		if match(s) {
			return true
		}
	}
	return false
}
