package cost

import (
	"cmp"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// Catalog is Hetzner's server types and prices, as far as they have been read.
type Catalog struct {
	// Types is keyed by name and by id. It is nil until it has been read.
	Types map[string]*model.ServerType
	// InUse keeps the types of our servers, which Hetzner may have stopped listing.
	InUse  map[string]*model.ServerType
	Prices model.PriceList
}

// Type returns the offering's server type, or nil.
func (c *Catalog) Type(o model.Offering) *model.ServerType {
	return cmp.Or(c.Types[o.ServerType], c.InUse[o.ServerType])
}

// Price is the price of a server, with as much of its address as is known.
func (c *Catalog) Price(o model.Offering, ipv4 bool) (model.Price, bool) {
	return Server(c.Type(o), o.Location, c.Prices, ipv4)
}

// ExactPrice is zero while any part of the price is unknown.
func (c *Catalog) ExactPrice(o model.Offering, ipv4 bool) model.Price {
	price, known := c.Price(o, ipv4)
	if _, hasAddressPrice := c.Prices.IPv4[o.Location]; !known || (ipv4 && !hasAddressPrice) {
		return model.Price{}
	}
	return price
}

// Server is the price of a type, which may be nil, in a location.
func Server(t *model.ServerType, location string, list model.PriceList, ipv4 bool) (price model.Price, known bool) {
	if t == nil {
		return price, false
	}
	price, known = t.Prices[location]
	if known && ipv4 {
		price = price.Plus(list.IPv4[location])
	}
	return price, known
}
