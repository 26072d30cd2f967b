package cloudinit

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"
)

// namesState matches a pattern that looks for a state. The rules give no other part of a command's output.
var namesState = regexp.MustCompile(`(?i)running|done|error|activ|exited`)

// picksState matches the usual ways to cut the state out of the output of cloud-init status.
var picksState = regexp.MustCompile(`^(awk (-F ?:  )?(/\S+/ ?)?\{ ?print \$(2|NF) ?\}|cut -d ?  -f ?2|jq -r \.status)$`)

// test decides the arguments of test(1), if they are known.
func (w *walker) test(args []string) status {
	or, and := slices.Index(args, "-o"), slices.Index(args, "-a")
	switch {
	case len(args) == 0 || !w.budget.spend(len(args)) || slices.Contains(args, "("):
	case or > 0:
		return w.test(args[:or]).or(w.test(args[or+1:]))
	case and > 0:
		return w.test(args[:and]).not().or(w.test(args[and+1:]).not()).not()
	case args[0] == "!":
		return w.test(args[1:]).not()
	case len(args) == 2 && oneOf(args[0], "-e -f -r -s -x"):
		return w.testFile(args[0], w.abs(at(args, 1)))
	case !isKnown(strings.Join(args, "")):
	case len(args) == 1:
		return statusOf(args[0] != "")
	case len(args) == 2 && oneOf(args[0], "-n -z"):
		return statusOf((args[1] == "") == (args[0] == "-z"))
	case len(args) == 3 && oneOf(args[1], "= == !="):
		return statusOf((args[0] == args[2]) != (args[1] == "!="))
	case len(args) == 3:
		a, errA := strconv.Atoi(args[0])
		b, errB := strconv.Atoi(args[2])
		if cmp.Or(errA, errB) == nil {
			return statusOf(map[string]bool{"-eq": a == b, "-ne": a != b, "-lt": a < b, "-le": a <= b, "-gt": a > b, "-ge": a >= b}[args[1]])
		}
	}
	return undecided
}

func (w *walker) testFile(operator, name string) status {
	if _, written := w.read(name); written {
		return passed
	}
	r, _ := w.applyRules([]string{"test", operator, name})
	return r.status
}

// testWords turns the inside of [[ ]] into arguments of test(1). That also restores
// the precedence of !, && and ||, which the parser does not keep.
func (w *walker) testWords(expr syntax.TestExpr) []string {
	asWord := func(s status) []string { return []string{map[status]string{passed: "yes", undecided: unknown}[s]} }
	switch x := expr.(type) {
	case *syntax.Word:
		return []string{w.word(x)}
	case *syntax.UnaryTest:
		return append([]string{x.Op.String()}, w.testWords(x.X)...)
	case *syntax.BinaryTest:
		left, operator, right := w.testWords(x.X), x.Op.String(), w.testWords(x.Y)
		if !w.budget.spend(len(right)) {
			break
		}
		switch operator {
		case "=", "==":
			return asWord(w.matchGlob(left[0], right[0]))
		case "!=":
			return asWord(w.matchGlob(left[0], right[0]).not())
		case "=~":
			return asWord(w.match(left[0], right[0]))
		}
		return slices.Concat(left, []string{strings.NewReplacer("&&", "-a", "||", "-o").Replace(operator)}, right)
	}
	return asWord(undecided)
}

func (w *walker) matchGlob(value, glob string) status {
	expr, err := pattern.Regexp(glob, pattern.EntireString)
	if err != nil || !isKnown(glob) {
		return undecided
	}
	return w.match(value, expr)
}

// match leaves out counted repetition, which can make a short pattern costly.
func (w *walker) match(value, expr string) status {
	if isKnown(value+expr) && len(value+expr) <= maxMatched && !strings.Contains(expr, "{") && w.budget.spend(len(expr)) {
		if matched, err := regexp.MatchString(expr, value); err == nil {
			return statusOf(matched)
		}
	}
	return undecided
}

// filter tells whether a pipe looks for "running" or for "done" in a status. It knows no other use of grep and the like.
func (w *walker) filter(args []string) result {
	flags, operands := splitOptions(args[1:], "")
	plainGrep := args[0] == "grep" && len(operands) == 1 && strings.Trim(strings.Join(flags, ""), "-qsEFiw") == ""
	if plainGrep && (w.stdin == "" || namesState.MatchString(operands[0])) {
		return result{status: w.match(w.stdin, "(?im)"+strings.ReplaceAll(operands[0], `\|`, "|")), output: opaque.output}
	}
	if strings.Contains(strings.ReplaceAll(w.stdin, `"`, ""), "status: running") && picksState.MatchString(strings.Join(args, " ")) {
		return result{status: passed, output: "running\n"}
	}
	return opaque
}
