package demo

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// actor is who did or saw a thing.
type actor string

const (
	byCluster    actor = "cluster"
	byAutoscaler actor = "autoscaler"
	byProvider   actor = "provider"
	byHetzner    actor = "hetzner"
)

const textWidth = 80

// timeline prints events as they are noticed, each of them once.
type timeline struct {
	out   io.Writer
	start time.Time
	told  map[[2]string]bool
}

func newTimeline(out io.Writer) *timeline {
	return &timeline{out: out, start: time.Now(), told: map[[2]string]bool{}}
}

func (t *timeline) say(who actor, format string, args ...any) {
	line := fmt.Sprintf("%4.1fs  %-10s ", time.Since(t.start).Seconds(), who)
	margin := len(line)
	for word := range strings.FieldsSeq(fmt.Sprintf(format, args...)) {
		if len(line) > margin && len(line)+len(word) > margin+textWidth {
			fmt.Fprintln(t.out, line)
			line = strings.Repeat(" ", margin+2)
		}
		line += " " + word
	}
	fmt.Fprintln(t.out, line)
}

// first reports whether this is the first time that the event befalls the subject.
func (t *timeline) first(event, subject string) bool {
	key := [2]string{event, subject}
	known := t.told[key]
	t.told[key] = true
	return !known
}
