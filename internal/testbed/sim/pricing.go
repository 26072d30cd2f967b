package sim

import (
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

const (
	vatPercent      = 19
	includedTraffic = 20 << 40
)

func price(net float64) schema.Price {
	decimal := func(v float64) string { return strconv.FormatFloat(v, 'f', 10, 64) }
	return schema.Price{Net: decimal(net), Gross: decimal(net * (100 + vatPercent) / 100)}
}

func (t *serverType) prices() (prices []schema.PricingServerTypePrice) {
	for _, o := range t.offers {
		prices = append(prices, schema.PricingServerTypePrice{
			Location: o.location.Name, PriceHourly: price(o.rate.hourly), PriceMonthly: price(o.rate.monthly),
			IncludedTraffic: includedTraffic, PricePerTBTraffic: price(1),
		})
	}
	return prices
}

// getPricing is true for servers and primary IPs. The other prices only fill the reply.
func (c *Cloud) getPricing(*call) reply {
	p := schema.Pricing{
		Currency: "EUR", VATRate: strconv.Itoa(vatPercent) + ".00",
		Image:             schema.PricingImage{PricePerGBMonth: price(0.01)},
		Volume:            schema.PricingVolume{PricePerGBPerMonth: price(0.05)},
		FloatingIP:        schema.PricingFloatingIP{PriceMonthly: price(3)},
		ServerBackup:      schema.PricingServerBackup{Percentage: "20.00"},
		LoadBalancerTypes: []schema.PricingLoadBalancerType{},
	}
	// The SDK panics unless floating IPs have as many types as primary IPs.
	for _, ip := range []struct {
		version string
		rate    rate
	}{{"ipv4", ipv4Rate}, {"ipv6", rate{}}} {
		primary, floating := schema.PricingPrimaryIP{Type: ip.version}, schema.PricingFloatingIPType{Type: ip.version}
		for _, l := range locations {
			primary.Prices = append(primary.Prices, schema.PricingPrimaryIPTypePrice{
				Location: l.Name, PriceHourly: price(ip.rate.hourly), PriceMonthly: price(ip.rate.monthly),
			})
			floating.Prices = append(floating.Prices, schema.PricingFloatingIPTypePrice{Location: l.Name, PriceMonthly: price(3)})
		}
		p.PrimaryIPs, p.FloatingIPs = append(p.PrimaryIPs, primary), append(p.FloatingIPs, floating)
	}
	for _, t := range c.catalog.listed() {
		p.ServerTypes = append(p.ServerTypes, schema.PricingServerType{ID: t.ID, Name: t.Name, Prices: t.prices()})
	}
	return one("pricing", encode(struct {
		schema.Pricing
		Traffic removedField `json:"traffic,omitzero"`
	}{Pricing: p}))
}
