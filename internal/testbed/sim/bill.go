package sim

import (
	"math"
	"time"
)

var ipv4Rate = rate{0.0008, 0.50}

// Bill is the net price in euros of every server so far, with its IPv4 address:
// each started hour, up to the monthly price. It takes all time for one month.
func (c *Cloud) Bill() (euros float64) {
	defer c.enter().Unlock()
	ended := map[int64]time.Time{}
	for _, d := range c.fleet.deletions {
		ended[d.Server.ID] = d.Time
	}
	for _, s := range c.fleet.all {
		end := c.now
		if s.gone {
			end = ended[s.ID]
		}
		hours := max(1, math.Ceil(end.Sub(s.accepted).Hours()))
		rates := []rate{s.serverType.offerIn(s.location.Name).rate}
		if s.ipv4 {
			rates = append(rates, ipv4Rate)
		}
		for _, r := range rates {
			euros += min(hours*r.hourly, r.monthly)
		}
	}
	return euros
}
