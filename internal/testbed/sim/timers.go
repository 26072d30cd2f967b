package sim

import (
	"slices"
	"sort"
	"time"
)

type timer struct {
	at  time.Time
	run func()
}

// timers is sorted by time, and by order of arrival within one instant.
type timers []timer

// after schedules run, which will see c.now at the moment that it was due.
func (c *Cloud) after(d time.Duration, run func()) {
	at := c.now.Add(d)
	i := sort.Search(len(c.timers), func(i int) bool { return c.timers[i].at.After(at) })
	c.timers = slices.Insert(c.timers, i, timer{at, run})
}

func (c *Cloud) advance(now time.Time) {
	for len(c.timers) > 0 && !c.timers[0].at.After(now) {
		due := c.timers[0]
		c.timers[0] = timer{}
		c.timers = c.timers[1:]
		c.now = due.at
		due.run()
	}
	c.now = now
}

// stamp gives a time the API's precision.
func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }
