package catalog

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/exp/ctxutil"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// parsePrice reads Hetzner's decimal strings, which have four places that count.
func parsePrice(hourly, monthly string) (model.Price, bool) {
	h, errHourly := strconv.ParseFloat(hourly, 64)
	m, errMonthly := strconv.ParseFloat(monthly, 64)
	money := func(amount float64) model.Money { return model.Money(math.Round(amount * float64(model.Unit))) }
	return model.Price{Hourly: money(h), Monthly: money(m)}, errHourly == nil && errMonthly == nil
}

// Prices returns the currency and the prices of addresses.
func (c *Catalog) Prices(ctx context.Context) (model.PriceList, error) {
	prices, err := c.prices.get(ctx, struct{}{}, lifetime, func() (*model.PriceList, error) { return c.fetchPrices(ctx) })
	if err != nil {
		return model.PriceList{}, fmt.Errorf("read the price list: %w", err)
	}
	return *prices, nil
}

// fetchPrices avoids the SDK's Pricing.Get, which panics on a reply that
// has fewer kinds of floating than of primary addresses.
func (c *Catalog) fetchPrices(ctx context.Context) (*model.PriceList, error) {
	const path = "/pricing"
	req, err := c.client.NewRequest(ctxutil.SetOpPath(ctx, path), http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	var reply schema.PricingGetResponse
	if _, err := c.client.Do(req, &reply); err != nil {
		return nil, err
	}
	prices := &model.PriceList{Currency: reply.Pricing.Currency, IPv4: map[string]model.Price{}}
	for _, kind := range reply.Pricing.PrimaryIPs {
		for _, p := range kind.Prices {
			if price, ok := parsePrice(p.PriceHourly.Net, p.PriceMonthly.Net); ok && kind.Type == string(hcloud.PrimaryIPTypeIPv4) {
				prices.IPv4[p.Location] = price
			}
		}
	}
	return prices, nil
}
