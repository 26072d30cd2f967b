package cost

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
)

// Spending is the list price of the servers that exist or are ordered.
type Spending struct {
	Monthly model.Money
	// Unpriced counts the servers whose price is not known.
	Unpriced int
}

// Add counts n more servers at a price, which is zero if it is not known. n may be negative.
func (s *Spending) Add(price model.Price, n int) {
	s.Monthly += model.Money(n) * price.Monthly
	if price.Monthly == 0 {
		s.Unpriced += n
	}
}

// Bill adds up the hours that began while this process was at work.
type Bill struct {
	Hours int
	Total model.Money
}

// Meter is one server's part of a bill.
type Meter struct {
	// Price is zero while it is not known.
	Price model.Price
	hours int
}

// Read adds the server's new hours to the bill. Those that began before activatedAt
// were counted by another process, but for the first hour of a server that this one has ordered.
func (m *Meter) Read(s *server.Server, bill *Bill, activatedAt, now time.Time) {
	hours := Hours(s.CreatedAt, now)
	if s.ID == 0 || m.hours >= hours {
		return
	}
	if m.hours > 0 || s.Origin != server.Ordered {
		m.hours = max(m.hours, Hours(s.CreatedAt, activatedAt))
	}
	for m.hours < hours {
		m.hours++
		bill.Hours++
		bill.Total += Charge(m.Price, s.CreatedAt, m.hours)
	}
}

// Rate is what servers cost, and how much of that the preferred offerings would save.
type Rate struct{ Price, Surcharge model.Price }

// Add counts further servers.
func (r *Rate) Add(other Rate) {
	*r = Rate{r.Price.Plus(other.Price), r.Surcharge.Plus(other.Surcharge)}
}

// Status is the rate as the status shows it, beside a cap that may be nil.
func (r Rate) Status(most *model.Money) status.Cost {
	cost := status.Cost{
		HourlyCost: r.Price.Hourly.Float(), MonthlyCost: r.Price.Monthly.Float(),
		HourlySurcharge: r.Surcharge.Hourly.Float(), MonthlySurcharge: r.Surcharge.Monthly.Float(),
	}
	if most != nil {
		cost.MaxMonthlyCost = new(most.Float())
	}
	return cost
}
