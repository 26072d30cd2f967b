package ownership

import "time"

// ListInterval is the time from one listing of servers to the next. It can be long, since listings only show what
// others did, and a watch of Nodes shows their deletes at once. eager is set without one, and while servers boot.
func ListInterval(pages int, first, eager bool) time.Duration {
	const (
		// secondListing catches a server that the last process bought just before it died.
		secondListing = 20 * time.Second
		// perPage keeps listings within 360 requests an hour.
		perPage = 10 * time.Second
		quiet   = 4 * time.Minute
	)
	interval := quiet
	if first {
		return secondListing
	} else if eager {
		interval = min(quiet, time.Duration(max(2, pages))*30*time.Second)
	}
	return max(interval, time.Duration(pages)*perPage)
}
