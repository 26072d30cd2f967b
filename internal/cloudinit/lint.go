// Package cloudinit finds user data that can never finish: waits for the end of
// cloud-init that run inside cloud-init, and cloud-config that does not load.
//
// It unpacks the user data as cloud-init does and follows the shell in it with
// an abstract interpreter. Nothing is ever run, fetched or changed.
package cloudinit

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
)

func (k Kind) String() string {
	switch k {
	case Deadlock:
		return "deadlock"
	case Syntax:
		return "syntax"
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

// Lint returns the faults of userData, the certain ones first. User data that
// is not meant for cloud-init has none. It is safe for concurrent use.
func Lint(userData []byte) []Finding {
	findings, branches := lintOnce(string(userData), true)
	if branches {
		others, _ := lintOnce(string(userData), false)
		findings = eitherRendering(findings, others)
	}
	var certain, doubtful []Finding
	for _, f := range findings {
		if f.Certain {
			certain = append(certain, f)
		} else {
			doubtful = append(doubtful, f)
		}
	}
	findings = slices.Concat(certain, doubtful)
	return findings[:min(len(findings), maxFindings)]
}

const internalFault = "the linter failed on this user data, which was therefore not checked; please report that as a bug"

// lintOnce lints one rendering of the Jinja templates in userData, and reports
// whether there is another.
func lintOnce(userData string, conditionsHold bool) (findings []Finding, branches bool) {
	// A linter's advice is not worth the autoscaler's life. The value of the
	// panic is dropped, since it may quote the user data.
	defer func() {
		if recover() != nil {
			findings = []Finding{{Kind: Syntax, Message: internalFault}}
		}
	}()
	p := &payload{budget: newBudget(), conditionsHold: conditionsHold}
	p.unpack(userData)
	waits := boot(p)
	if p.budget.exceeded {
		p.fault(false, "the user data is too large or too deeply nested to check in full; part of it was not checked")
	}
	return append(p.findings, deadlocks(waits)...), p.branches
}
