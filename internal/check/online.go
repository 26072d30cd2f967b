package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config"
)

// deadline bounds all look-ups together. They take a few seconds when the API is well.
const deadline = time.Minute

// lookUp fills in offerings, which parallels cfg.Pools, and adds what Hetzner finds wrong.
func (r *Report) lookUp(ctx context.Context, cfg *config.Config, transport http.RoundTripper, offerings [][]Offering) {
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	cat := catalog.New(api.New(cfg, transport))
	cat.Suggest = true

	// This comes first so that the token is tried even with no pool.
	if _, err := cat.Types(ctx, deadline); err != nil {
		r.apiFailed(cfg, err)
		return
	}
	addresses, err := cat.Addresses(ctx)
	if err != nil {
		r.add(config.Warning, APIFailed, "", "prices are left out: "+api.Redact(err, cfg.Token).Error())
	}
	r.Currency = addresses.Currency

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
			if price, ok := catalog.PriceOf(plan.Type, plan.Location); ok && r.Currency != "" {
				if cfg.PublicIPv4 {
					price = price.Plus(addresses.IPv4[plan.Location])
				}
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

func poolPrice(server catalog.Price, pool config.Pool) *Price {
	// Hetzner's prices have four decimals; the rest is noise from adding floats.
	round := func(x float64) float64 { return math.Round(x*1e4) / 1e4 }
	return &Price{
		Hourly:       round(server.Hourly),
		Monthly:      round(server.Monthly),
		MonthlyAtMin: round(server.Monthly * float64(min(pool.MinSize, pool.MaxSize))),
		MonthlyAtMax: round(server.Monthly * float64(pool.MaxSize)),
	}
}

// addNew drops repeats: each offering reports the pool's firewalls and the
// variables again, and the loader has already reported a missing image.
func (r *Report) addNew(findings config.Findings) {
	for _, f := range findings {
		if !slices.ContainsFunc(r.Findings, func(old config.Finding) bool {
			return old == f || f.Code == config.ImageMissing && old.Code == f.Code && old.Pool == f.Pool
		}) {
			r.Findings = append(r.Findings, f)
		}
	}
}

func (r *Report) apiFailed(cfg *config.Config, err error) {
	cause := "a request to Hetzner failed"
	switch {
	case api.Classify(err) == api.BadToken:
		cause = "Hetzner refuses the token in " + config.EnvToken + " or " + config.EnvTokenFile
	case errors.Is(err, context.DeadlineExceeded):
		cause = "Hetzner did not answer in time"
	}
	r.add(config.Error, APIFailed, "", fmt.Sprintf("%s, so the check is incomplete: %v", cause, api.Redact(err, cfg.Token)))
}
