package cloudinit

import (
	"fmt"
	"slices"
	"sort"
	"strings"
)

// source names a piece of shell for messages.
type source struct {
	name string
	// entries holds the first line of each entry of bootcmd or runcmd.
	entries []int
	// brief marks a one-liner, whose line number says nothing.
	brief bool
}

// hop is one step on the way to a wait.
type hop struct {
	source   *source
	line     int
	function string
}

func (h hop) String() string {
	place := h.source.name
	if entry := sort.SearchInts(h.source.entries, h.line+1) - 1; entry >= 0 {
		place = fmt.Sprintf("%s[%d]", place, entry)
		if offset := h.line - h.source.entries[entry]; offset > 0 {
			place = fmt.Sprintf("%s line %d", place, offset+1)
		}
	} else if !h.source.brief && h.line > 0 {
		place = fmt.Sprintf("%s line %d", place, h.line)
	}
	if h.function != "" {
		return fmt.Sprintf("function %s (%s)", printable(h.function), place)
	}
	return place
}

// goal is something that does not happen while cloud-init runs user data.
type goal struct {
	// what completes "… waits for", and says why that never comes.
	what string
	// someImages is set if other images do reach the goal.
	someImages bool
	// ordering is set if a unit's order is to be mended, not a script.
	ordering bool
}

// wait is a place that blocks until its goal is reached.
type wait struct {
	goal
	trail []hop
	// weight is that of the state which got there.
	weight float64
	// caveat says why the place may not be reached, if not because of a condition.
	caveat string
	// files is what had been written by then.
	files *table[file]
}

func (w wait) certain() bool { return !w.someImages && w.caveat == "" && w.weight > almostOne }

func (w wait) message() string {
	var hops []string
	for _, h := range w.trail {
		hops = append(hops, h.String())
	}
	// Events are cut at about a kilobyte, and the mend comes last.
	if len(hops) > 7 {
		hops = slices.Concat(hops[:3], []string{"…"}, hops[len(hops)-3:])
	}
	outcome := "The node hangs there"
	switch {
	case w.caveat != "":
		outcome = "The node hangs there if it gets that far (" + w.caveat + ")"
	case w.weight <= almostOne:
		outcome = "The node hangs there if it gets that far (that depends on a condition that only the server can decide)"
	case w.someImages:
		outcome = "On such an image the node hangs there"
	}
	mend := "Remove the wait from the user data, and run it only on static nodes, as a separate step"
	if w.ordering {
		mend = "Start the unit with --no-block, or remove that ordering"
	}
	return fmt.Sprintf("%s waits for %s. %s. %s.", strings.Join(hops, " → "), w.what, outcome, mend)
}

// deadlocks reports each place once, by the surest way that reaches it.
func deadlocks(waits []wait) []Finding {
	var findings []Finding
	index := map[string]int{}
	for _, w := range waits {
		// A one-liner has no name of its own, so its caller tells it apart.
		place := w.what
		for _, h := range slices.Backward(w.trail) {
			if place += "\n" + h.String(); !h.source.brief {
				break
			}
		}
		finding := Finding{Kind: Deadlock, Certain: w.certain(), Message: w.message()}
		if i, seen := index[place]; !seen {
			index[place] = len(findings)
			findings = append(findings, finding)
		} else if finding.Certain && !findings[i].Certain {
			findings[i] = finding
		}
	}
	return findings
}
