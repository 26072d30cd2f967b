package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/allot"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// deadline bounds all look-ups together. They take a few seconds when the API is well.
const deadline = time.Minute

// lookUp fills in offerings, which parallels cfg.Pools, and adds what Hetzner finds wrong.
func (r *Report) lookUp(ctx context.Context, cfg *model.Config, opts Options, offerings [][]Offering) {
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	client := api.New(cfg.Token, cfg.Endpoint, cfg.RequestReserve, opts.Transport)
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
	preview := &previewer{offers: map[string]offering.Offers{}, now: time.Now()}
	preview.project.Config, preview.project.Catalog = cfg, cost.Catalog{Types: map[string]*model.ServerType{}, InUse: map[string]*model.ServerType{}, Prices: prices}

	for i, pool := range cfg.Pools {
		for j, o := range pool.Offerings {
			if o.ServerType == "" || o.Location == "" {
				continue // Already reported.
			}
			plan, err := cat.Resolve(ctx, cfg, pool, o)
			if err != nil {
				r.apiFailed(cfg, err)
				return
			}
			r.addNew(plan.Findings)
			offerings[i][j].fill(plan)
			preview.addOffer(pool, j, plan)
			if price, ok := cost.Server(catalog.DescribeType(plan.Type), plan.Location, prices, pool.PublicIPv4); ok && r.Currency != "" {
				offerings[i][j].Price, offerings[i][j].monthly = poolPrice(price, pool), price.Monthly
			}
		}
	}
	servers, err := preview.listServers(ctx, client)
	if err := cmp.Or(err, r.checkAddresses(ctx, client, cfg, offerings)); err != nil {
		r.apiFailed(cfg, err)
		return
	}
	cluster := cmp.Or(opts.Cluster, cfg.ClusterName)
	r.checkOldPrices(cfg, servers, cluster)
	r.addPreview(preview, servers, cluster)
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

// addOffer describes one of a pool's offerings as the provider would after its own look-up.
func (p *previewer) addOffer(pool model.Pool, index int, plan catalog.Plan) {
	cfg, o := p.project.Config, pool.Offerings[index]
	offer := &offering.Offer{Offering: o, Tier: pool.Tiers[index], Hash: model.SettingsHash(cfg, pool, o), Digests: model.SettingDigests(cfg, pool, o)}
	if plan.Type != nil {
		offer.Resolved.Offering = model.Offering{ServerType: plan.Type.Name, Location: plan.Location}
		types, described := p.project.Catalog.Types, catalog.DescribeType(plan.Type)
		types[o.ServerType], types[plan.Type.Name] = described, described
	}
	if plan.Image != nil {
		offer.Resolved.Image = model.Image{ID: plan.Image.ID, Created: plan.Image.Created, ReadAt: time.Now()}
	}
	if err := plan.Err(); err != nil {
		offer.Resolved.Problem = err.Error()
	}
	p.offers[pool.Name] = append(p.offers[pool.Name], offer)
}

// listServers returns the project's servers that are in any pool, and notes their types.
func (p *previewer) listServers(ctx context.Context, client *api.Client) (servers []model.Server, err error) {
	opts := hcloud.ServerListOpts{Sort: []string{"id:asc"}, ListOpts: hcloud.ListOpts{PerPage: api.PageSize, LabelSelector: model.PoolLabel}}
	listed, err := api.Retry(ctx, func() ([]*hcloud.Server, error) { return client.Server.AllWithOpts(ctx, opts) })
	if err != nil {
		return nil, fmt.Errorf("list servers: %w", err)
	}
	for _, raw := range listed {
		s := catalog.DescribeServer(raw)
		p.project.Catalog.InUse[s.Offering.ServerType] = catalog.DescribeType(raw.ServerType)
		if !s.Trial {
			servers = append(servers, s)
		}
	}
	return servers, nil
}

// checkOldPrices warns of the policies that would give an older server's price up.
func (r *Report) checkOldPrices(cfg *model.Config, servers []model.Server, cluster string) {
	for _, pool := range cfg.Pools {
		old := slices.DeleteFunc(slices.Clone(servers), func(s model.Server) bool {
			onFallback := len(pool.Offerings) > 1 && s.Offering != pool.Offerings[0]
			replaced := pool.Replace.Outdated || pool.Replace.MaxAge > 0 || (pool.Replace.FromFallback && onFallback)
			return !replaced || !cost.OldPrice(s.CreatedAt) || s.Pool != pool.Name || !mayBelongTo(cluster, s)
		})
		if len(old) > 0 {
			r.add(model.Warning, OldPrice, pool.Name, "the pool has "+text.Count(len(old), "server")+" from before 2026-06-15, which may be on an older and lower price; a replacement would end that price")
		}
	}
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
