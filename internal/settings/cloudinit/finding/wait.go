package finding

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

// Certainty is the least weight that counts as 1, allowing for rounding.
const Certainty = 0.999

// Source names a piece of shell code in messages.
type Source struct {
	Name string
	// Entries holds the first line of each entry of bootcmd or runcmd.
	Entries []int
	// OneLine is set where a line number would add nothing.
	OneLine bool
}

// Hop is one step of the call chain that leads to a wait.
type Hop struct {
	Source   *Source
	Line     int
	Function string
}

func (h Hop) String() string {
	place := h.Source.Name
	if entry := sort.SearchInts(h.Source.Entries, h.Line+1) - 1; entry >= 0 {
		place = fmt.Sprintf("%s[%d]", place, entry)
		if offset := h.Line - h.Source.Entries[entry]; offset > 0 {
			place = fmt.Sprintf("%s line %d", place, offset+1)
		}
	} else if !h.Source.OneLine && h.Line > 0 {
		place = fmt.Sprintf("%s line %d", place, h.Line)
	}
	if h.Function != "" {
		return fmt.Sprintf("function %s (%s)", textutil.Printable(h.Function), place)
	}
	return place
}

// Goal is an event that cannot happen while cloud-init runs user data.
type Goal struct {
	// What completes "… waits for", and says why the event never comes.
	What string
	// SomeImages is set if only some images hang on it.
	SomeImages bool
	// Ordering is set if the fix is in a unit's ordering, not in a script.
	Ordering bool
}

// Wait is a place in the user data that blocks until its goal is reached.
type Wait struct {
	Goal
	Trail []Hop
	// Weight is the share of servers that are expected to get there.
	Weight float64
	// Caveat is a further reason why the wait may not happen.
	Caveat string
}

// Certain reports whether every server hangs here.
func (w Wait) Certain() bool { return !w.SomeImages && w.Caveat == "" && w.Weight > Certainty }

func (w Wait) message() string {
	var hops []string
	for _, h := range w.Trail {
		hops = append(hops, h.String())
	}
	// Kubernetes cuts an Event at about a kilobyte, and the fix at the end must survive.
	if len(hops) > 7 {
		hops = slices.Concat(hops[:3], []string{"…"}, hops[len(hops)-3:])
	}
	outcome := "The node hangs there"
	switch {
	case w.Caveat != "":
		outcome = "The node hangs there if it gets that far (" + w.Caveat + ")"
	case w.Weight <= Certainty:
		outcome = "The node hangs there if it gets that far (that depends on a condition that only the server can decide)"
	case w.SomeImages:
		outcome = "On such an image the node hangs there"
	}
	fix := "Remove the wait from the user data, and run it only on static nodes, as a separate step"
	if w.Ordering {
		fix = "Start the unit with --no-block, or remove that ordering"
	}
	return fmt.Sprintf("%s waits for %s. %s. %s.", strings.Join(hops, " → "), w.What, outcome, fix)
}

// Deadlocks reports each place once, preferring a call chain that is certain.
func Deadlocks(waits []Wait) []Finding {
	var findings []Finding
	index := map[string]int{}
	for _, w := range waits {
		// A one-liner has no name of its own, so its caller tells it apart.
		place := w.What
		for _, h := range slices.Backward(w.Trail) {
			if place += "\n" + h.String(); !h.Source.OneLine {
				break
			}
		}
		finding := Finding{Kind: Deadlock, Certain: w.Certain(), Message: w.message()}
		if i, seen := index[place]; !seen {
			index[place] = len(findings)
			findings = append(findings, finding)
		} else if finding.Certain && !findings[i].Certain {
			findings[i] = finding
		}
	}
	return findings
}
