package shell

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

const grepOptions = "-e -f -m -A -B -C --regexp --max-count"

func (in *interp) grep(tool string, opts options, patterns []string, text string) (string, status) {
	re := in.grepRegexp(tool, opts, patterns)
	if !in.afford(re, text) || opts.has("-f -r -R -A -B -C -L") {
		return textutil.Unknown + "\n", undecided
	}
	// Of cloud-init's log, only the closing line is known.
	if strings.HasPrefix(text, logStart) && strings.Contains(strings.ToLower(re.String()), "finished") &&
		re.MatchString(closingLine) && !re.MatchString(earlierLines) {
		text = in.either(goalClosingLine, "", closingLine)
	}
	var out []string
	result := failed
	for _, line := range textutil.Lines(text) {
		switch {
		case !textutil.Known(line):
			result, out = result.or(undecided), append(out, textutil.Unknown)
		case re.MatchString(line) == opts.has("-v --invert-match"):
		case opts.has("-o --only-matching"):
			result, out = passed, append(out, re.FindAllString(line, -1)...)
		default:
			result, out = passed, append(out, line)
		}
	}
	switch {
	case opts.has("-q --quiet --silent"):
		out = nil
	case opts.has("-c --count") && textutil.Known(text):
		out = []string{strconv.Itoa(len(out))}
	case opts.has("-c --count -l -n") && len(out) > 0:
		out = []string{textutil.Unknown}
	}
	if !result.decided() {
		result = undecided
	}
	if len(out) == 0 {
		return "", result
	}
	return strings.Join(out, "\n") + "\n", result
}

func (in *interp) grepRegexp(tool string, opts options, patterns []string) *regexp.Regexp {
	alternatives := make([]string, len(patterns))
	for i, expr := range patterns {
		switch {
		case tool == "fgrep" || opts.has("-F --fixed-strings"):
			expr = regexp.QuoteMeta(expr)
		case tool != "egrep" && !opts.has("-E -P --extended-regexp --perl-regexp"):
			expr = extended(expr)
		}
		alternatives[i] = expr
	}
	expr := "(?:" + strings.NewReplacer(`\<`, `\b`, `\>`, `\b`, "\n", "|").Replace(strings.Join(alternatives, "|")) + ")"
	if opts.has("-w --word-regexp") {
		expr = `\b` + expr + `\b`
	}
	if opts.has("-x --line-regexp") {
		expr = "^" + expr + "$"
	}
	if opts.has("-i --ignore-case") {
		expr = "(?i)" + expr
	}
	return in.compile(expr)
}

// extended rewrites a basic regular expression, in which (){}|+? are special only when escaped.
func extended(basic string) string {
	var out strings.Builder
	for i := 0; i < len(basic); i++ {
		escaped := basic[i] == '\\' && i+1 < len(basic)
		if escaped {
			i++
		}
		if escaped != (strings.IndexByte("(){}|+?", basic[i]) >= 0) {
			out.WriteByte('\\')
		}
		out.WriteByte(basic[i])
	}
	return out.String()
}
