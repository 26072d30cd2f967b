package worker

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

func (w *Workers) readCatalog() (next time.Duration, err error) {
	var typesErr error
	if len(ask(w, (*fleet.View).Config).Pools) > 0 {
		if typesErr = w.readTypes(); typesErr == nil {
			err = errors.Join(w.checkOfferings(), w.readPrices())
		}
	}
	problem := ""
	if err = errors.Join(typesErr, err); err != nil {
		problem = err.Error()
	}
	w.update(func(f *fleet.Fleet, now time.Time) { next = f.CatalogRead(problem, now) })
	if typesErr != nil {
		next = maxJobPause
		if !ask(w, (*fleet.View).KnowsTypes) { // No group can grow yet.
			next = tickInterval
		}
	}
	return next, err
}

func (w *Workers) readTypes() error {
	types, err := w.catalog.Types(w.ctx)
	if err != nil {
		return err
	}
	described := map[string]*model.ServerType{}
	for name, t := range types {
		described[name] = catalog.DescribeType(t)
		described[strconv.FormatInt(t.ID, 10)] = described[name]
	}
	w.update(func(f *fleet.Fleet, _ time.Time) { f.TypesRead(described) })
	return nil
}

func (w *Workers) readPrices() error {
	prices, err := w.catalog.Prices(w.ctx)
	if err == nil {
		w.update(func(f *fleet.Fleet, _ time.Time) { f.PricesRead(prices) })
	}
	return err
}

func (w *Workers) checkOfferings() error {
	var due []fleet.Settings
	w.Store.Read(func(v *fleet.View) { due, _ = v.DueLookups(time.Now()) })
	for _, settings := range due {
		if _, err := w.resolve(w.ctx, settings); err != nil {
			w.update(func(f *fleet.Fleet, now time.Time) { f.LookupFailed(settings, now) })
			return err
		}
	}
	return nil
}

// resolve looks an offering's names up, and tells the fleet what came of it.
func (w *Workers) resolve(ctx context.Context, settings fleet.Settings) (catalog.Plan, error) {
	plan, err := w.catalog.Resolve(ctx, settings.Config, settings.Pool, settings.Offering)
	if err != nil {
		return plan, err
	}
	resolved := offering.Resolved{Offering: settings.Offering, Findings: plan.Findings, Firewalls: map[int64]string{}}
	if plan.Type != nil {
		resolved.Offering = model.Offering{ServerType: plan.Type.Name, Location: plan.Location}
	}
	if plan.Image != nil {
		resolved.Image = model.Image{ID: plan.Image.ID, Created: plan.Image.Created, ReadAt: time.Now()}
	}
	for _, firewall := range plan.Firewalls {
		resolved.Firewalls[firewall.ID] = firewall.Name
	}
	if err := plan.Err(); err != nil {
		resolved.Problem = err.Error()
	}
	w.update(func(f *fleet.Fleet, now time.Time) { f.Resolved(settings, resolved, now) })
	return plan, nil
}
