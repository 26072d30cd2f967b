// Package schedule holds the weekly windows in which a pool has a higher minimum, or may lose nodes.
package schedule

import (
	"slices"
	"time"
	_ "time/tzdata" // The images have no time zone files.
)

// Lead is how long before a window opens its servers are bought.
const Lead = 5 * time.Minute

// Days is a set of days of the week.
type Days uint8

// EveryDay holds all seven.
const EveryDay Days = 1<<7 - 1

func (d Days) has(day time.Weekday) bool { return d&(1<<day) != 0 }

// Clock is a time of day in minutes.
type Clock int

// Midnight ends a day.
const Midnight Clock = 24 * 60

// Window opens at From on each of its days. If To is earlier, it closes on the next day.
type Window struct {
	Days     Days
	From, To Clock
	Zone     *time.Location
	MinSize  int
}

// open goes by the clock on the wall, and so follows its changes.
func (w Window) open(at time.Time) bool {
	at = at.In(w.Zone)
	now, today := Clock(at.Hour()*60+at.Minute()), at.Weekday()
	if w.From < w.To {
		return w.Days.has(today) && now >= w.From && now < w.To
	}
	return (w.Days.has(today) && now >= w.From) || (w.Days.has((today+6)%7) && now < w.To)
}

// Minimum is the highest of the windows that are open or about to be, and 0 if none is.
func Minimum(windows []Window, now time.Time) (minimum int) {
	for _, w := range windows {
		for ahead := time.Duration(0); ahead <= Lead; ahead += time.Minute {
			if w.open(now.Add(ahead)) {
				minimum = max(minimum, w.MinSize)
			}
		}
	}
	return minimum
}

// Length is how long the window is open each time, by the clock on the wall.
func (w Window) Length() time.Duration {
	minutes := w.To - w.From
	if minutes < 0 {
		minutes += Midnight
	}
	return time.Duration(minutes) * time.Minute
}

// State is whether any of some windows is open, and when that changes.
type State struct {
	Open bool
	// Until is a week away at most.
	Until time.Time
}

// StateOf goes through the week by the minute, so that windows which touch count as one, and clocks may change.
func StateOf(windows []Window, now time.Time) State {
	anyOpen := func(at time.Time) bool {
		return slices.ContainsFunc(windows, func(w Window) bool { return w.open(at) })
	}
	state := State{Open: anyOpen(now), Until: now.Truncate(time.Minute).Add(time.Minute).In(windows[0].Zone)}
	for anyOpen(state.Until) == state.Open && state.Until.Sub(now) < 7*24*time.Hour {
		state.Until = state.Until.Add(time.Minute)
	}
	return state
}
