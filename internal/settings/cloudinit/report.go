package cloudinit

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"
)

// source names a piece of shell code in messages.
type source struct {
	name string
	// entries holds the first line of each entry of bootcmd or runcmd.
	entries []int
	// inline is set for code that is in no file, where a line number would add nothing.
	inline bool
}

// hop is one step of a call chain.
type hop struct {
	source   *source
	line     int
	function string
}

func (h hop) String() string {
	place, line := h.source.name, h.line
	entry := sort.SearchInts(h.source.entries, line+1) - 1
	if entry >= 0 {
		place, line = fmt.Sprintf("%s[%d]", place, entry), line-h.source.entries[entry]+1
	}
	if !h.source.inline && (entry < 0 || line > 1) {
		place = fmt.Sprintf("%s line %d", place, line)
	}
	if h.function != "" {
		return fmt.Sprintf("function %s (%s)", printable(h.function), place)
	}
	return place
}

func (w *walker) here() *hop { return &w.trail[len(w.trail)-1] }

const (
	removeWait   = "Remove the wait from the user data, and run it only on static nodes, as a separate step"
	doNotBlock   = "Start the unit with --no-block, or remove its ordering"
	waitTemplate = "%s waits for %s, which happens only after this script has ended. The node hangs there%s. %s."
)

// hang reports a wait at the current statement, once for each place unless a later visit makes it certain.
func (w *walker) hang(g goal, fix string) {
	var hops []string
	place, doubt := g.awaits, cmp.Or(g.doubt, w.doubt)
	for _, h := range w.trail {
		hops = append(hops, h.String())
		if !h.source.inline { // Inline code has no name of its own, so its caller tells it apart.
			place = g.awaits + h.String()
		}
	}
	if wasCertain, seen := w.reported[place]; !w.budget.spend(20*len(hops)) || wasCertain || seen && doubt != "" {
		return
	}
	w.reported[place] = doubt == ""
	// Kubernetes cuts an Event at about a kilobyte, and the fix at the end must survive.
	if len(hops) > 7 {
		hops = slices.Concat(hops[:3], []string{"…"}, hops[len(hops)-3:])
	}
	if doubt != "" {
		doubt = ", unless " + doubt
	}
	w.findings = append(w.findings, Finding{Deadlock, doubt == "", fmt.Sprintf(waitTemplate, strings.Join(hops, " → "), g.awaits, doubt, fix)})
}
