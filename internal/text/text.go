// Package text words things for a terminal.
package text

import (
	"sort"
	"strconv"
	"strings"
	"time"
)

// Printable spells out the characters that a terminal would act on, or that would break a row.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// Count gives a number with its noun, whose plural must end in a plain s.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// FirstBadLine returns the first line at which a parser, given the text up to
// there, fails as it does on the whole. YAML's own messages name the start of the block.
func FirstBadLine(text string, failsAlike func(start string) bool) int {
	lines := strings.SplitAfter(text, "\n")
	return 1 + sort.Search(len(lines)-1, func(n int) bool { return failsAlike(strings.Join(lines[:n+1], "")) })
}

// Duration words a duration in whole seconds.
func Duration(d time.Duration) string { return d.Round(time.Second).String() }

// Clock words a time of the present or the next day.
func Clock(t time.Time) string { return t.UTC().Format("15:04 MST") }

// Moment words any time, to the minute.
func Moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 MST") }

// Weekly words a time of the coming week, in its own time zone.
func Weekly(t time.Time) string { return t.Format("Mon 15:04 MST") }
