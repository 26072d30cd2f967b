// Package cloudinit finds user data that can never finish: waits for the end of
// cloud-init that run inside cloud-init, and cloud-config that does not load.
//
// It unpacks the user data as cloud-init does and follows the shell in it with
// an abstract interpreter. Nothing is ever run, fetched or changed.
package cloudinit

import (
	"slices"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/finding"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/limit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/unpack"
)

type (
	// Finding is one fault in user data.
	Finding = finding.Finding
	// Kind is the sort of fault that a finding reports.
	Kind = finding.Kind
)

// The kinds of finding.
const (
	Deadlock  = finding.Deadlock
	Syntax    = finding.Syntax
	NeedsBash = finding.NeedsBash
	Label     = finding.Label
)

const (
	maxFindings = 10

	internalFault = "the linter failed on this user data, which was therefore not checked; please report that as a bug"
	overTotal     = "the pools before this one have used up the time for checking user data, so this was not checked"
	overLimit     = "the user data is too large or too deeply nested to check in full; part of it was not checked"
)

// Lint returns the faults of userData, the certain ones first. User data that
// is not meant for cloud-init has none. It is safe for concurrent use.
func Lint(userData []byte) []Finding { return new(Linter).Lint(userData) }

// Linter bounds the work on all the user data of one configuration.
type Linter struct{ spent int }

// Lint is the function of that name, until the total is spent.
func (l *Linter) Lint(userData []byte) []Finding {
	if l.spent >= limit.TotalSteps {
		return []Finding{{Kind: Syntax, Message: overTotal}}
	}
	findings, hasConditions := l.lintOnce(string(userData), true)
	if hasConditions {
		others, _ := l.lintOnce(string(userData), false)
		findings = finding.EitherRendering(findings, others)
	}
	var certain, uncertain []Finding
	for _, f := range findings {
		if f.Certain {
			certain = append(certain, f)
		} else {
			uncertain = append(uncertain, f)
		}
	}
	findings = slices.Concat(certain, uncertain)
	return findings[:min(len(findings), maxFindings)]
}

// lintOnce lints one rendering of the Jinja templates in userData, and reports
// whether there is another.
func (l *Linter) lintOnce(userData string, conditionsHold bool) (findings []Finding, hasConditions bool) {
	// A bug here must not crash the autoscaler. The value of the panic is
	// dropped, since it may quote the user data.
	defer func() {
		if recover() != nil {
			findings = []Finding{{Kind: Syntax, Message: internalFault}}
		}
	}()
	budget, forMistakes := limit.NewBudget(), limit.NewBudget()
	payload := unpack.UserData(userData, conditionsHold, budget)
	waits := boot(payload, budget)
	findings = slices.Concat(payload.Faults, mistakes(payload, forMistakes))
	l.spent += budget.Used() + forMistakes.Used()
	if budget.Exceeded() {
		findings = append(findings, Finding{Kind: Syntax, Message: overLimit})
	}
	return append(findings, finding.Deadlocks(waits)...), payload.HasConditions
}
