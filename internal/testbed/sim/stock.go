package sim

import (
	"net/http"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

// Unlimited lifts a stock or a quota.
const Unlimited = -1

type offering struct{ serverType, location string }

type catalog struct {
	types []*serverType
	// stock has no entry where it is unlimited.
	stock    map[offering]int
	disabled map[string]bool
}

func newCatalog(only []string) catalog {
	cat := catalog{stock: map[offering]int{}, disabled: map[string]bool{}}
	for _, spec := range typeSpecs {
		if only == nil || slices.Contains(only, spec.name) {
			cat.types = append(cat.types, newServerType(spec))
		}
	}
	return cat
}

func (cat *catalog) listed() []*serverType {
	return filter(cat.types, func(t *serverType) bool { return !t.removed })
}

// SetStock lets n more creates of a type in a location succeed. Deletes give
// nothing back, and the catalog's `available` flag does not follow.
func (c *Cloud) SetStock(serverType, location string, n int) {
	defer c.enter().Unlock()
	c.catalog.stock[offering{serverType, location}] = n
}

// SetLocationDisabled closes a location to this account, or opens it.
func (c *Cloud) SetLocationDisabled(location string, disabled bool) {
	defer c.enter().Unlock()
	c.catalog.disabled[location] = disabled
}

// SetAvailable sets the catalog's hint. It reports whether the type is listed in the location.
func (c *Cloud) SetAvailable(serverType, location string, available bool) bool {
	return c.changeOffers(serverType, []string{location}, func(o *offer) { o.unavailable = !available })
}

// Retire ends the sale of a type in the locations, or in all. It stays in the
// catalog. Retire reports whether it was listed in any of them.
func (c *Cloud) Retire(serverType string, locations ...string) bool {
	return c.changeOffers(serverType, locations, func(o *offer) {
		o.unavailable = true
		o.retired = &schema.DeprecationInfo{Announced: longAgo, UnavailableAfter: stamp(c.now).AddDate(0, 0, -1)}
	})
}

// AnnounceEnd sets the day on which the sale of a type ends everywhere. It reports whether the type is known.
func (c *Cloud) AnnounceEnd(serverType string, day time.Time) bool {
	return c.changeOffers(serverType, nil, func(o *offer) {
		o.retired = &schema.DeprecationInfo{Announced: longAgo, UnavailableAfter: stamp(day)}
	})
}

// RemoveType takes a type out of the catalog; it stays readable by id, and its
// servers keep it. RemoveType reports whether the type is known.
func (c *Cloud) RemoveType(serverType string) bool {
	defer c.enter().Unlock()
	t, ok := byRef(c.catalog.types, serverType)
	if ok {
		t.removed = true
	}
	return ok
}

func (c *Cloud) changeOffers(serverType string, locations []string, change func(*offer)) (changed bool) {
	defer c.enter().Unlock()
	t, ok := byRef(c.catalog.types, serverType)
	if !ok {
		return false
	}
	for i, o := range t.offers {
		if len(locations) == 0 || slices.Contains(locations, o.location.Name) {
			change(&t.offers[i])
			t.json, changed = nil, true
		}
	}
	return changed
}

// takeStock is a create's last check, since it uses the stock up.
func (c *Cloud) takeStock(s *server) *Refusal {
	if c.catalog.disabled[s.location.Name] {
		return refuse(http.StatusPreconditionFailed, OutOfStock.Code, "server location disabled")
	}
	key := offering{s.serverType.Name, s.location.Name}
	left, limited := c.catalog.stock[key]
	flagged := c.opts.Quirks.UnavailableRefuses && s.serverType.offerIn(key.location).unavailable
	if !flagged && (!limited || left != 0) {
		if left > 0 {
			c.catalog.stock[key]--
		}
		return nil
	}
	switch c.opts.Quirks.StockOut {
	case StockOutRefused:
		return OutOfStock
	case StockOutPlacementError:
		return PlacementError
	case StockOutFailsCreate:
		s.noStockAt = CommandCreate
	case StockOutFailsStart:
		s.noStockAt = CommandStart
	}
	return nil
}
