// Package finding defines what the linter reports, and words the message for a deadlock.
package finding

import (
	"fmt"
	"slices"
)

// Kind is the sort of fault that a finding reports.
type Kind int

const (
	// Deadlock is a wait for something that happens only after the wait ends.
	Deadlock Kind = iota + 1
	// Syntax is user data that cloud-init, or the linter, cannot read in full.
	Syntax
	// NeedsBash is a fault only where /bin/sh is dash.
	NeedsBash
	// Label is a label with which the kubelet does not start.
	Label
)

func (k Kind) String() string {
	switch k {
	case Deadlock:
		return "deadlock"
	case Syntax:
		return "syntax"
	case NeedsBash:
		return "needs bash"
	case Label:
		return "label"
	}
	return fmt.Sprintf("Kind(%d)", int(k))
}

// Finding is one fault in user data.
type Finding struct {
	Kind Kind
	// Certain is false when the outcome depends on the image or on a condition
	// that only the server can decide.
	Certain bool
	// Message is safe to log: of the user data it holds only file paths, unit
	// and function names, and line numbers.
	Message string
}

// EitherRendering merges the findings of two renderings of a template. One stays certain only
// if the other rendering fails in the same way.
func EitherRendering(a, b []Finding) []Finding {
	var all []Finding
	for _, pair := range [][2][]Finding{{a, b}, {b, a}} {
		for _, f := range pair[0] {
			f.Certain = f.Certain && slices.ContainsFunc(pair[1], func(o Finding) bool { return o.Certain && o.Kind == f.Kind })
			if !slices.ContainsFunc(all, func(o Finding) bool { return o.Message == f.Message }) {
				all = append(all, f)
			}
		}
	}
	return all
}
