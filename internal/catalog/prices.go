package catalog

import (
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/exp/ctxutil"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

// Price is a net price in the account's currency.
type Price struct {
	Hourly, Monthly float64
}

// Plus adds two prices.
func (p Price) Plus(q Price) Price { return Price{p.Hourly + q.Hourly, p.Monthly + q.Monthly} }

// Addresses holds what only the price list tells.
type Addresses struct {
	Currency string
	// IPv4 is the price of one primary address, by location.
	IPv4 map[string]Price
}

// PriceOf returns the price of a type in a location, without addresses.
func PriceOf(t *hcloud.ServerType, location string) (Price, bool) {
	if t != nil {
		for _, p := range t.Pricings {
			if p.Location.Name == location {
				return parsePrice(p.Hourly.Net, p.Monthly.Net)
			}
		}
	}
	return Price{}, false
}

func parsePrice(hourly, monthly string) (Price, bool) {
	h, errHourly := strconv.ParseFloat(hourly, 64)
	m, errMonthly := strconv.ParseFloat(monthly, 64)
	return Price{h, m}, errHourly == nil && errMonthly == nil
}

// Addresses returns the currency and the prices of addresses.
func (c *Catalog) Addresses(ctx context.Context) (Addresses, error) {
	addresses, err := c.addresses.get(ctx, struct{}{}, lifetime, func() (*Addresses, error) {
		return c.fetchAddresses(ctx)
	})
	if err != nil {
		return Addresses{}, fmt.Errorf("read the price list: %w", err)
	}
	return *addresses, nil
}

// fetchAddresses avoids the SDK's Pricing.Get, which panics on a reply that
// has fewer kinds of floating than of primary addresses.
func (c *Catalog) fetchAddresses(ctx context.Context) (*Addresses, error) {
	const path = "/pricing"
	req, err := c.client.NewRequest(ctxutil.SetOpPath(ctx, path), http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	var reply schema.PricingGetResponse
	if _, err := c.client.Do(req, &reply); err != nil {
		return nil, err
	}
	addresses := &Addresses{Currency: reply.Pricing.Currency, IPv4: map[string]Price{}}
	for _, kind := range reply.Pricing.PrimaryIPs {
		for _, p := range kind.Prices {
			if price, ok := parsePrice(p.PriceHourly.Net, p.PriceMonthly.Net); ok && kind.Type == string(hcloud.PrimaryIPTypeIPv4) {
				addresses.IPv4[p.Location] = price
			}
		}
	}
	return addresses, nil
}
