package sim

import (
	"maps"
	"slices"
	"time"
)

// maxLogged bounds the log of a Cloud that serves for days.
const maxLogged = 50_000

// Request is one line of the request log.
type Request struct {
	Time  time.Time
	Route Route
	// ID is the number in the path, or 0.
	ID    int64
	Query string
	// ServerType is what a create asks for.
	ServerType string

	// The rest is not yet known when a Fault's Match sees the request.

	// Name is the name in a create that got past faults, token and rate limit.
	Name string
	// Status is 0 when no reply was sent. Code is the error code in the reply.
	Status int
	Code   string
	// Applied marks a write that took effect at once, whatever the client was told.
	Applied bool
}

// Outcome is what requests are counted by.
type Outcome struct {
	Route  Route
	Status int
}

// Counts holds numbers of requests.
type Counts map[Outcome]int

// Total counts all requests.
func (c Counts) Total() int { return c.Where(func(Outcome) bool { return true }) }

// Route counts the requests to a route.
func (c Counts) Route(route Route) int {
	return c.Where(func(o Outcome) bool { return o.Route == route })
}

// Status counts the replies with an HTTP status.
func (c Counts) Status(status int) int {
	return c.Where(func(o Outcome) bool { return o.Status == status })
}

// Where counts the requests whose outcome matches.
func (c Counts) Where(match func(Outcome) bool) (sum int) {
	for outcome, n := range c {
		if match(outcome) {
			sum += n
		}
	}
	return sum
}

type requestLog struct {
	lines  []Request
	counts Counts
	total  int
}

func (l *requestLog) add(r Request) {
	if len(l.lines) == 2*maxLogged {
		l.lines = slices.Delete(l.lines, 0, maxLogged)
	}
	l.lines = append(l.lines, r)
	l.counts[Outcome{r.Route, r.Status}]++
	l.total++
}

// Requests returns the log since the last reset, oldest first. At least the latest 50,000 lines are kept.
func (c *Cloud) Requests() []Request {
	defer c.enter().Unlock()
	return slices.Clone(c.requests.lines)
}

// Counts returns the numbers of all requests since the last reset.
func (c *Cloud) Counts() Counts {
	defer c.enter().Unlock()
	return maps.Clone(c.requests.counts)
}

// ResetRequests empties the log and the counts.
func (c *Cloud) ResetRequests() {
	defer c.enter().Unlock()
	c.requests.lines = nil
	clear(c.requests.counts)
}
