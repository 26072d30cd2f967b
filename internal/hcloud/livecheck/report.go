package livecheck

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// Verdict is the outcome of one check.
type Verdict string

// The verdicts.
const (
	Holds   Verdict = "holds"
	Differs Verdict = "DIFFERS"
	// NotSeen means that the experiment ran, and the situation to judge did not arise.
	NotSeen Verdict = "not seen"
	// Unfinished means that an error or a ceiling stopped the experiment.
	Unfinished Verdict = "UNFINISHED"
	// Untestable means that the API cannot show the answer.
	Untestable Verdict = "not testable"
)

// Finding is a verdict with its evidence. The evidence holds no id, address,
// name of a resource or message of Hetzner's, so that it can be published.
type Finding struct {
	Verdict  Verdict
	Evidence string
}

func judge(holds bool, format string, args ...any) Finding {
	finding := Finding{Differs, fmt.Sprintf(format, args...)}
	if holds {
		finding.Verdict = Holds
	}
	return finding
}

// Result is the finding on one assumption.
type Result struct {
	Number     int
	Assumption string
	Finding
}

// Report is the outcome of a run.
type Report struct {
	Results []Result
	// Offerings were used for the checks. StockOuts were marked available, and could not be had.
	Offerings, StockOuts []string
	// Servers counts the orders that were not clearly refused.
	Servers int
	Took    time.Duration
	// CleanUpError names what may be left. It holds ids, so Markdown does not quote it.
	CleanUpError error
}

// Passed reports whether all checks finished, none differs, and nothing is left.
func (r Report) Passed() bool {
	return r.CleanUpError == nil && !slices.ContainsFunc(r.Results, func(result Result) bool {
		return result.Verdict == Differs || result.Verdict == Unfinished
	})
}

// Markdown words the report for an issue.
func (r Report) Markdown(version string) string {
	var out strings.Builder
	fmt.Fprintf(&out, "### Live checks of hcloud-autoscaler %s\n\n", version)
	out.WriteString("| # | Assumption | Result | Evidence |\n| --- | --- | --- | --- |\n")
	for _, result := range r.Results {
		fmt.Fprintf(&out, "| %d | %s | %s | %s |\n", result.Number, result.Assumption, result.Verdict, text.Printable(result.Evidence))
	}
	fmt.Fprintf(&out, "\n- Ordered %s in %s.\n", text.Count(r.Servers, "server"), text.Duration(r.Took))
	if len(r.Offerings) > 0 {
		fmt.Fprintf(&out, "- Ran on %s.\n", text.Printable(strings.Join(r.Offerings, ", ")))
	}
	if len(r.StockOuts) > 0 {
		fmt.Fprintf(&out, "- Marked available, but out of stock: %s.\n", text.Printable(strings.Join(r.StockOuts, ", ")))
	}
	if r.CleanUpError != nil {
		out.WriteString("- **The clean-up failed, and what is left may be billed.**\n")
	} else {
		out.WriteString("- Nothing is left in the project.\n")
	}
	return out.String()
}

var errorCode = regexp.MustCompile(`^[a-z_]{1,60}$`)

// describe words an error by its status and code alone. Hetzner's messages can quote ids and the token.
func describe(err error) string {
	quote := func(code string) string {
		if !errorCode.MatchString(code) {
			return "an unusual code"
		}
		return "`" + code + "`"
	}
	if stop, ok := errors.AsType[stopError](err); ok {
		return stop.Error()
	}
	if failed, ok := errors.AsType[hcloud.ActionError](err); ok {
		return "a failed action with " + quote(failed.Code)
	}
	if refusal, ok := errors.AsType[hcloud.Error](err); ok {
		return fmt.Sprintf("HTTP %d with %s", statusOf(err), quote(string(refusal.Code)))
	}
	return "a request got no usable answer"
}

// statusOf returns the HTTP status of a refused request, or 0.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[hcloud.Error](err); ok && refusal.Response() != nil {
		return refusal.Response().StatusCode
	}
	return 0
}

func actionFailed(err error) bool {
	_, failed := errors.AsType[hcloud.ActionError](err)
	return failed
}
