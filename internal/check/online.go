package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/pricing"
)

// deadline bounds all look-ups together. They take a few seconds when the API is well.
const deadline = time.Minute

// lookUp fills in offerings, which parallels cfg.Pools, and adds what Hetzner finds wrong.
func (r *Report) lookUp(ctx context.Context, cfg *model.Config, transport http.RoundTripper, offerings [][]Offering) {
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	cat := catalog.New(api.New(cfg.Token, cfg.Endpoint, cfg.RequestReserve, transport))

	// This comes first so that the token is tried even with no pool.
	if _, err := cat.Types(ctx); err != nil {
		r.apiFailed(cfg, err)
		return
	}
	prices, err := cat.Prices(ctx)
	if err != nil {
		r.add(model.Warning, APIFailed, "", "prices are left out: "+api.Redact(err, cfg.Token).Error())
	}
	r.Currency = prices.Currency

	for i, pool := range cfg.Pools {
		for j, offering := range pool.Offerings {
			if offering.ServerType == "" || offering.Location == "" {
				continue // Already reported.
			}
			plan, err := cat.Resolve(ctx, cfg, pool, offering)
			if err != nil {
				r.apiFailed(cfg, err)
				return
			}
			r.addNew(plan.Findings)
			offerings[i][j].fill(plan)
			if price, ok := pricing.Server(catalog.DescribeType(plan.Type), plan.Location, prices, cfg.PublicIPv4); ok && r.Currency != "" {
				offerings[i][j].Price = poolPrice(price, pool)
			}
		}
	}
	r.Online = true
}

func (o *Offering) fill(plan catalog.Plan) {
	if plan.Type != nil {
		o.InStock = &plan.InStock
	}
	if image := plan.Image; image != nil {
		o.ResolvedImage = &Image{image.ID, cmp.Or(image.Name, image.Description)}
	}
}

func poolPrice(server model.Price, pool model.Pool) *Price {
	return &Price{
		Hourly:       server.Hourly.Float(),
		Monthly:      server.Monthly.Float(),
		MonthlyAtMin: (server.Monthly * model.Money(min(pool.MinSize, pool.MaxSize))).Float(),
		MonthlyAtMax: (server.Monthly * model.Money(pool.MaxSize)).Float(),
	}
}

// addNew drops repeats: each offering reports the pool's firewalls and the
// variables again, and the loader has already reported a missing image.
func (r *Report) addNew(findings model.Findings) {
	for _, f := range findings {
		if !slices.ContainsFunc(r.Findings, func(old model.Finding) bool {
			return old == f || f.Code == model.ImageMissing && old.Code == f.Code && old.Pool == f.Pool
		}) {
			r.Findings = append(r.Findings, f)
		}
	}
}

func (r *Report) apiFailed(cfg *model.Config, err error) {
	cause := "a request to Hetzner failed"
	switch {
	case api.Classify(err) == api.BadToken, api.Classify(err) == api.Forbidden:
		cause = "Hetzner refuses the token in " + config.EnvToken + " or " + config.EnvTokenFile
	case errors.Is(err, context.DeadlineExceeded):
		cause = "Hetzner did not answer in time"
	}
	r.add(model.Error, APIFailed, "", fmt.Sprintf("%s, so the check is incomplete: %v", cause, api.Redact(err, cfg.Token)))
}
