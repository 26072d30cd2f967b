package model

import (
	"maps"
	"slices"
	"time"
)

// Money is an amount in millionths of the account's currency.
type Money int64

// Unit is one euro or dollar.
const Unit Money = 1_000_000

// Float gives the amount in units, for display.
func (m Money) Float() float64 { return float64(m) / float64(Unit) }

// Price is a net list price.
type Price struct {
	Hourly, Monthly Money
}

// Plus adds two prices.
func (p Price) Plus(q Price) Price { return Price{p.Hourly + q.Hourly, p.Monthly + q.Monthly} }

// Minus takes one price from another.
func (p Price) Minus(q Price) Price { return Price{p.Hourly - q.Hourly, p.Monthly - q.Monthly} }

// CPUType is "shared" or "dedicated". Each has a quota of its own.
type CPUType string

// ServerType is one of Hetzner's server types.
type ServerType struct {
	Name          string
	Arch          Arch
	CPUType       CPUType
	Cores, DiskGB int
	MemoryGB      float64
	// Prices leaves addresses out, and is keyed by location.
	Prices map[string]Price
}

// Size is the type's advertised CPU and memory, and zero for nil.
func (t *ServerType) Size() Size {
	if t == nil {
		return Size{}
	}
	return Size{Millicores: int64(t.Cores) * 1000, MiB: int64(t.MemoryGB * 1024)}
}

// Image is what a pool's image reference resolves to.
type Image struct {
	ID      int64
	Created time.Time
	// ReadAt is when that was looked up.
	ReadAt time.Time
}

// PriceList holds what only Hetzner's price list tells.
type PriceList struct {
	Currency string
	// IPv4 is the price of one primary address, by location.
	IPv4 map[string]Price
}

// PlacementGroupSize is how many servers a placement group holds.
const PlacementGroupSize = 10

// networkZones serves checks without the API. Unknown locations are not judged.
var networkZones = map[string]string{
	"fsn1": "eu-central", "nbg1": "eu-central", "hel1": "eu-central",
	"ash": "us-east", "hil": "us-west", "sin": "ap-southeast",
}

// NetworkZone returns the network zone of a location, or "" if it is not known.
func NetworkZone(location string) string { return networkZones[location] }

// Locations returns those that are known without the API.
func Locations() []string { return slices.Sorted(maps.Keys(networkZones)) }
