package shell

import (
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/pattern"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/limit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

const maxPattern = 1024

var longRepeat = regexp.MustCompile(`\{[\d,]*\d\d`)

// compile returns nil for an expression that is unknown, too costly, or beyond Go's syntax.
func (in *interp) compile(expr string) *regexp.Regexp {
	if len(expr) > maxPattern || !textutil.Known(expr) || longRepeat.MatchString(expr) || strings.Count(expr, "{") > 4 || !in.budget.Spend(10+len(expr)) {
		return nil
	}
	re, _ := regexp.Compile(expr)
	return re
}

// afford charges the budget for a search, and reports whether it may run.
func (in *interp) afford(re *regexp.Regexp, text string) bool {
	return re != nil && in.budget.Spend(1+len(text)*len(re.String())/limit.BytesPerStep)
}

// globRegexp compiles a shell pattern. Unknown text in it matches anything.
func (in *interp) globRegexp(glob string, mode pattern.Mode) *regexp.Regexp {
	if len(glob) > maxPattern {
		return nil
	}
	expr, err := pattern.Regexp(strings.ReplaceAll(glob, textutil.Unknown, "*"), mode|pattern.EntireString)
	if err != nil {
		return nil
	}
	return in.compile(expr)
}

// match tells whether text matches a shell pattern.
func (in *interp) match(text, glob string) status {
	if !pattern.HasMeta(glob, 0) && !strings.Contains(glob, `\`) {
		return in.equal(text, glob)
	}
	re := in.globRegexp(glob, 0)
	switch {
	case !in.afford(re, text):
		return undecided
	case textutil.Known(glob) && re.MatchString(text) && (textutil.Known(text) || !strings.ContainsAny(glob, "?[")):
		return passed
	case textutil.Known(text) && !re.MatchString(text):
		return failed
	}
	return undecided
}

// equal compares two texts. If one is partly unknown, its known start and end
// can still rule out a match.
func (in *interp) equal(a, b string) status {
	if !in.budget.Read(a) {
		return undecided
	}
	if textutil.Known(a) {
		a, b = b, a
	}
	if textutil.Known(a) {
		return truth(a == b)
	}
	start, _, _ := strings.Cut(a, textutil.Unknown)
	end := a[strings.LastIndex(a, textutil.Unknown)+len(textutil.Unknown):]
	if textutil.Known(b) && (!strings.HasPrefix(b, start) || !strings.HasSuffix(b, end)) {
		return failed
	}
	return undecided
}
