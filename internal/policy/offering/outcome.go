package offering

import (
	"fmt"
	"strings"
)

// Outcome collects what went wrong with the servers of one scale-up, for the autoscaler's error.
type Outcome struct {
	// Failures holds the messages of the servers that failed, and Unsent those of the orders that this stopped.
	Failures, Unsent []string
}

// String says a refusal once, however many orders it stopped. It is empty if nothing went wrong.
func (o Outcome) String() string {
	lines := o.Failures
	if len(lines) == 0 {
		lines = o.Unsent[:min(1, len(o.Unsent))]
	}
	text := strings.Join(lines, "\n")
	if stopped := len(o.Failures) + len(o.Unsent) - len(lines); stopped > 0 {
		text += fmt.Sprintf("; that stopped %d more", stopped)
	}
	return text
}
