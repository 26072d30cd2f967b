// Package cloudinit finds user data with which a node cannot join: waits for the end of
// cloud-init that run inside cloud-init, and cloud-config or shell that cannot be read.
//
// The unpacker (unpack.go) takes the user data apart as cloud-init does. The walker (boot.go)
// then visits its shell in the order of a first boot, and applies the rules in rules.go.
// Nothing is ever run or fetched.
package cloudinit

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Kind is the sort of fault that a finding reports.
type Kind int

const (
	// Deadlock is a wait for something that happens only after the wait ends.
	Deadlock Kind = iota + 1
	// Syntax is user data that cloud-init, a shell or the linter cannot read in full.
	Syntax
	// NeedsBash is a fault only where /bin/sh is dash.
	NeedsBash
	// Label is a label with which the kubelet does not start.
	Label
)

// Finding is one fault in user data.
type Finding struct {
	Kind Kind
	// Certain is false when the outcome depends on the image or on something that only the server knows.
	Certain bool
	// Message is safe to log: of the user data it holds only paths, line numbers and the names of units and functions.
	Message string
}

const (
	internalFault = "the linter failed on this user data, which was therefore not checked; please report that as a bug"
	overTotal     = "the pools before this one have used up the time for checking user data, so this was not checked"
	overLimit     = "the user data is too large or too deeply nested to check in full; part of it was not checked"
)

// Linter bounds the work on all the user data of one configuration.
type Linter struct{ spent int }

// Lint returns the faults of userData, the certain ones first. User data that is not meant for cloud-init has none.
func (l *Linter) Lint(userData []byte) (findings []Finding) {
	if l.spent >= maxTotalSteps {
		return []Finding{{Kind: Syntax, Message: overTotal}}
	}
	b := &budget{}
	// A bug here must not crash the autoscaler. The value of the panic may quote the user data, so it is dropped.
	defer func() {
		l.spent += b.steps
		if recover() != nil {
			findings = []Finding{{Kind: Syntax, Message: internalFault}}
		}
	}()
	p := unpack(string(userData), b)
	all := slices.Concat(p.faults, boot(p, b))
	if b.exceeded {
		all = append(all, Finding{Kind: Syntax, Message: overLimit})
	}
	for _, certain := range []bool{true, false} {
		for _, f := range all {
			f.Certain = f.Certain && !p.conditional
			repeated := slices.ContainsFunc(findings, func(shown Finding) bool { return shown.Message == f.Message })
			if f.Certain == certain && !repeated && len(findings) < maxFindings {
				findings = append(findings, f)
			}
		}
	}
	return findings
}

// fetches matches user data that may get its settings from where we cannot look.
var fetches = regexp.MustCompile(`(?m)^#include|[A-Za-z0-9+/]{200}|NodeupConfig|ConfigServer`)

// anyComment matches a comment of shell or YAML, on its own line or after a value.
var anyComment = regexp.MustCompile(`(?m)(^|[ \t])#.*$`)

// WithoutComments removes the comments from what Text returned.
func WithoutComments(text string) string { return anyComment.ReplaceAllString(text, "") }

// Text returns the user data with all that cloud-init unpacks from it, and whether that is all there is to read.
func Text(userData []byte) (text string, readable bool) {
	files := unpack(string(userData), &budget{}).all()
	parts := []string{string(userData)}
	for _, f := range files {
		parts = append(parts, f.content)
	}
	hidden := slices.ContainsFunc(parts[min(1, len(files)):], fetches.MatchString)
	return strings.Join(parts, "\n"), utf8.Valid(userData) && !hidden
}
