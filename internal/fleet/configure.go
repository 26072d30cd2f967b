package fleet

import (
	"reflect"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/nodetemplate"
)

// Reloaded takes in a reload. The problem says what was held back, if anything.
func (f *Fleet) Reloaded(cfg *model.Config, problem string, now time.Time) {
	f.reloadProblem = problem
	if problem != "" {
		f.emit(Notice{Topic: notice.ReloadFailed, Detail: problem})
	}
	if reflect.DeepEqual(cfg, f.project.Config) {
		return
	}
	if cfg.Token != f.project.Config.Token {
		f.backoffs.NoteAll(backoff.TokenChanged)
	}
	f.emit(Notice{Topic: notice.Reloaded})
	f.configure(cfg, now)
	f.dropBlockedOrders(now)
	f.emit(Run{Job: ListServers})
	f.emit(Run{Job: ReadCatalog})
}

// configure makes the pools match cfg.
func (f *Fleet) configure(cfg *model.Config, now time.Time) {
	f.project.Config = cfg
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
		f.configurePool(p, spec, now)
		if added {
			f.emit(Notice{Topic: notice.PoolAdded, Pool: spec.Name})
			for _, s := range slices.Clone(p.unclaimed) { // Our work on this pool begins only now.
				f.claim(s, true, now)
			}
		}
	}
	for _, p := range previous {
		if slices.Contains(f.pools, p) {
			continue
		}
		if !p.removed {
			f.emit(Notice{Topic: notice.PoolRemoved, Pool: p.Spec.Name})
		}
		p.removed = true
		f.pools = append(f.pools, p)
		f.noteUsable(p, now)
	}
}

func (f *Fleet) configurePool(p *pool, spec model.Pool, now time.Time) {
	old, isNew := p.Spec, len(p.Offers) == 0
	if isNew {
		p.named = spec.Offerings[0]
	}
	p.removed = false
	if p.Configure(spec) {
		p.revision++
	}
	if !isNew && nodetemplate.Differ(old, spec) {
		p.formerLabels = nodetemplate.FormerLabels(p.formerLabels, old, spec)
		p.outdateTemplates()
	}
	f.regroup(p, now)
	f.noteUsable(p, now)
}

// logFindings reports each finding the first time that it is made.
func (f *Fleet) logFindings(findings model.Findings) {
	for _, finding := range findings {
		if f.logged[finding] {
			continue
		}
		f.logged[finding] = true
		f.emit(Notice(notice.OfFinding(finding)))
	}
}
