package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/allot"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/teardown"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// deadline bounds all look-ups together. They take a few seconds when the API is well.
const deadline = time.Minute

// lookUp fills in offerings, which parallels cfg.Pools, and adds what Hetzner finds wrong.
func (r *Report) lookUp(ctx context.Context, cfg *model.Config, transport http.RoundTripper, offerings [][]Offering) {
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	client := api.New(cfg.Token, cfg.Endpoint, cfg.RequestReserve, transport)
	cat := catalog.New(client)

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
			if price, ok := cost.Server(catalog.DescribeType(plan.Type), plan.Location, prices, pool.PublicIPv4); ok && r.Currency != "" {
				offerings[i][j].Price, offerings[i][j].monthly = poolPrice(price, pool), price.Monthly
			}
		}
	}
	if err := cmp.Or(r.checkAddresses(ctx, client, cfg, offerings), r.checkOldPrices(ctx, client, cfg)); err != nil {
		r.apiFailed(cfg, err)
		return
	}
	r.Online = true
}

func (r *Report) checkAddresses(ctx context.Context, client *api.Client, cfg *model.Config, offerings [][]Offering) error {
	for i, pool := range cfg.Pools {
		if pool.PrimaryIPs == "" || stateOf(cfg, pool.Name, offerings[i]) == Stopped {
			continue
		}
		addresses, err := allot.Addresses(ctx, client, pool.PrimaryIPs)
		if err != nil {
			return err
		}
		for j, o := range offerings[i] {
			if !o.Skipped && !slices.ContainsFunc(addresses, func(a *hcloud.PrimaryIP) bool { return allot.Usable(a, o.site) }) {
				offerings[i][j].Skipped = true
				r.addNew(model.Findings{{Severity: model.Warning, Code: catalog.ResourceNotFound, Pool: pool.Name,
					Message: "primaryIPs matches no address in " + o.Location + " that has auto_delete off, so no server is bought there"}})
			}
		}
	}
	return nil
}

// checkOldPrices warns of the policies that would give an older server's price up.
func (r *Report) checkOldPrices(ctx context.Context, client *api.Client, cfg *model.Config) error {
	replaces := func(p model.Pool) bool {
		return p.Replace.Outdated || p.Replace.MaxAge > 0 || (p.Replace.FromFallback && len(p.Offerings) > 1)
	}
	if !slices.ContainsFunc(cfg.Pools, replaces) {
		return nil
	}
	servers, err := teardown.List(ctx, client, model.PriceList{})
	for _, pool := range cfg.Pools {
		old := slices.DeleteFunc(slices.Clone(servers), func(s teardown.Server) bool {
			onFirstChoice := (model.Offering{ServerType: s.ServerType, Location: s.Location}) == pool.Offerings[0]
			return !s.OldPrice || s.Pool != pool.Name || (s.Cluster != "" && cfg.ClusterName != "" && s.Cluster != cfg.ClusterName) ||
				(onFirstChoice && !pool.Replace.Outdated && pool.Replace.MaxAge == 0)
		})
		if len(old) > 0 && replaces(pool) {
			r.add(model.Warning, OldPrice, pool.Name, "the pool has "+text.Count(len(old), "server")+" from before 2026-06-15, whose older and lower price a replacement would end")
		}
	}
	return err
}

func (o *Offering) fill(plan catalog.Plan) {
	o.Skipped, o.site = plan.Err() != nil, plan.Location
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
