package sim

import (
	"slices"
	"time"
)

// Forever is a Hang that only the client's deadline ends.
const Forever = 100 * 365 * 24 * time.Hour

// Fault is a rule that spoils requests. The first rule that matches a request wins.
type Fault struct {
	// Route limits the rule to one route, and Match to what it accepts. Both are optional.
	Route Route
	Match func(Request) bool
	// Skip spares the first requests that match. Count ends the rule after that many more.
	Skip, Count int
	// The rule starts after Delay and then lasts For. Zero sets no end.
	Delay, For time.Duration
	// Chance hits only this share of the requests. Zero hits all.
	Chance float64

	// Refusal replaces the reply.
	Refusal *Refusal
	// Drop closes the connection in place of a reply.
	Drop bool
	// Hang holds the outcome back. Alone, it makes a slow request that succeeds,
	// unless it is Forever.
	Hang time.Duration
	// Applied lets the request take effect all the same: only its reply is lost.
	Applied bool
	// AppliedAfter is like Applied, but the effect comes this long after the request.
	AppliedAfter time.Duration
	// Omit leaves this many actions out of a poll, or servers out of a page, at random.
	Omit int
}

type activeFault struct {
	Fault
	start time.Time
	seen  int
}

// Inject adds a rule, and returns a function that removes it.
func (c *Cloud) Inject(f Fault) (remove func()) {
	defer c.enter().Unlock()
	added := &activeFault{Fault: f, start: c.now.Add(f.Delay)}
	c.faults = append(c.faults, added)
	return func() {
		defer c.enter().Unlock()
		c.faults = slices.DeleteFunc(c.faults, func(f *activeFault) bool { return f == added })
	}
}

// SetDown refuses all connections, or accepts them again. Actions go on meanwhile.
func (c *Cloud) SetDown(down bool) {
	defer c.enter().Unlock()
	c.down = down
}

// Heal ends every passing fault: rules, downtime, fates of future servers and
// of future deletes, stock-outs, quotas and token trouble. Actions that hang
// stay so, and retired types stay retired.
func (c *Cloud) Heal() {
	defer c.enter().Unlock()
	c.faults, c.down, c.fate = nil, false, nil
	c.access.revoked, c.access.readOnly = false, false
	clear(c.quotas)
	clear(c.catalog.stock)
	clear(c.catalog.disabled)
	for _, s := range c.fleet.all {
		s.fate.FailedDeletes = 0
	}
}

func (c *Cloud) matchFault(req Request) *activeFault {
	c.faults = slices.DeleteFunc(c.faults, func(f *activeFault) bool {
		return f.Count > 0 && f.seen >= f.Skip+f.Count || f.For > 0 && c.now.Sub(f.start) >= f.For
	})
	for _, f := range c.faults {
		if c.now.Before(f.start) || f.Route != "" && f.Route != req.Route || f.Match != nil && !f.Match(req) {
			continue
		}
		if f.Chance > 0 && c.rand.Float64() >= f.Chance {
			continue
		}
		if f.seen++; f.seen > f.Skip {
			return f
		}
	}
	return nil
}

func (c *Cloud) withFaults(req *call, serve func() reply) reply {
	f := c.matchFault(req.Request)
	if f == nil {
		return serve()
	}
	req.omit = f.Omit
	var rep reply
	switch {
	case f.Refusal == nil && !f.Drop && f.Hang != Forever:
		rep = serve()
		rep.hang = f.Hang
		return rep
	case f.AppliedAfter > 0:
		late := *req
		c.after(f.AppliedAfter, func() { c.serve(&late, map[string][]string{}) })
	case f.Applied:
		serve()
	}
	if f.Refusal != nil {
		rep = f.Refusal.reply()
	} else {
		rep.broken = errReset
	}
	rep.hang = f.Hang
	return rep
}

func omit[T any](c *Cloud, req *call, items []T) []T {
	if req.omit > 0 {
		items = slices.Clone(items)
	}
	for range min(req.omit, len(items)) {
		i := c.rand.IntN(len(items))
		items = slices.Delete(items, i, i+1)
	}
	return items
}
