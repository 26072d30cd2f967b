// Package cost prices servers and pods, and holds the rules that follow from how Hetzner bills a server:
// by the started hour, up to a monthly price.
package cost

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// priceRise applied only to new orders, so an older server may cost less than the list says.
var priceRise = time.Date(2026, time.June, 15, 0, 0, 0, 0, time.UTC)

// OldPrice reports whether a server created then may be on an older and lower price.
func OldPrice(created time.Time) bool { return !created.IsZero() && created.Before(priceRise) }

// Hours is how many hours of a server have begun.
func Hours(created, now time.Time) int { return int(max(0, now.Sub(created))/time.Hour) + 1 }

// HourStart is when a server's nth hour begins, counted from 1.
func HourStart(created time.Time, n int) time.Time {
	return created.Add(time.Duration(n-1) * time.Hour)
}

// PaidUntil is the end of the hour that has begun.
func PaidUntil(created, now time.Time) time.Time { return HourStart(created, Hours(created, now)+1) }

// Charge is what a server's nth hour adds to the bill.
func Charge(price model.Price, created time.Time, n int) model.Money {
	start := HourStart(created, n).UTC()
	month := time.Date(start.Year(), start.Month(), 1, 0, 0, 0, 0, time.UTC)
	earlier := model.Money(min(n-1, int(start.Sub(month)/time.Hour)))
	return max(0, min(price.Hourly, price.Monthly-earlier*price.Hourly))
}
