package shell

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

const comparisons = "-eq -ne -lt -le -gt -ge"

// classEscape matches escapes such as \w, whose meaning depends on the bash version.
var classEscape = regexp.MustCompile(`\\[\w<>]`)

// test evaluates the arguments of test or [.
func (in *interp) test(st *state, args []string) status {
	if !in.descend() {
		return undecided
	}
	defer in.ascend()
	if len(args) == 3 && textutil.OneOf(args[1], "= == != < > -nt -ot -ef "+comparisons) {
		return in.binaryTest(args[0], args[1], args[2])
	}
	for _, op := range []string{"-o", "-a"} {
		for i, open := 0, 0; i < len(args)-1; i++ {
			switch {
			case args[i] == "(":
				open++
			case args[i] == ")":
				open--
			case args[i] != op || open > 0 || i == 0 || args[i-1] == "!":
			case op == "-o":
				return in.test(st, args[:i]).or(in.test(st, args[i+1:]))
			default:
				return in.test(st, args[:i]).and(in.test(st, args[i+1:]))
			}
		}
	}
	switch {
	case len(args) == 0:
		return failed
	case len(args) == 1:
		return in.unaryTest(st, "-n", args[0])
	case args[0] == "!":
		return in.test(st, args[1:]).not()
	case args[0] == "(" && args[len(args)-1] == ")":
		return in.test(st, args[1:len(args)-1])
	case len(args) == 2 && len(args[0]) == 2 && args[0][0] == '-':
		return in.unaryTest(st, args[0], args[1])
	case slices.ContainsFunc(args, func(a string) bool { return !textutil.Known(a) }):
		return undecided
	}
	return exitCode(2)
}

func (in *interp) unaryTest(st *state, op, operand string) status {
	switch op {
	case "-z":
		return in.equal(operand, "").and(truth(strings.ReplaceAll(operand, textutil.Unknown, "") == ""))
	case "-n":
		return in.unaryTest(st, "-z", operand).not()
	case "-t":
		return failed
	case "-v":
		if v, isSet := in.variable(st, operand); v.text != textutil.Unknown {
			return truth(isSet)
		}
	case "-e", "-a", "-r", "-w", "-f", "-d", "-s", "-x", "-L", "-h":
		return in.fileTest(st, op, operand)
	}
	return undecided
}

func (in *interp) binaryTest(a, op, b string) status {
	switch {
	case op == "=" || op == "==":
		return in.equal(a, b)
	case op == "!=":
		return in.equal(a, b).not()
	case !textutil.OneOf(op, comparisons) || !textutil.Known(a+b):
		return undecided
	case !parseNumber(a).known || !parseNumber(b).known:
		return exitCode(2)
	}
	return calculate(parseNumber(a), op, parseNumber(b)).status()
}

// testExpr evaluates the inside of [[ ]].
func (in *interp) testExpr(st *state, expr syntax.TestExpr) status {
	if !in.descend() {
		return undecided
	}
	defer in.ascend()
	switch expr := expr.(type) {
	case *syntax.Word:
		return in.unaryTest(st, "-n", in.text(st, expr))
	case *syntax.ParenTest:
		return in.testExpr(st, expr.X)
	case *syntax.UnaryTest:
		if expr.Op == syntax.TsNot {
			// The parser lets "!" take all that follows; bash gives it one operand.
			if inner, ok := expr.X.(*syntax.BinaryTest); ok && textutil.OneOf(inner.Op.String(), "&& ||") {
				return in.testExpr(st, &syntax.BinaryTest{Op: inner.Op, X: &syntax.UnaryTest{Op: syntax.TsNot, X: inner.X}, Y: inner.Y})
			}
			return in.testExpr(st, expr.X).not()
		}
		word, _ := expr.X.(*syntax.Word)
		return in.unaryTest(st, expr.Op.String(), in.text(st, word))
	case *syntax.BinaryTest:
		return in.binaryTestExpr(st, expr)
	}
	return undecided
}

func (in *interp) binaryTestExpr(st *state, expr *syntax.BinaryTest) status {
	left, _ := expr.X.(*syntax.Word)
	right, _ := expr.Y.(*syntax.Word)
	switch op := expr.Op.String(); op {
	case "&&":
		// The parser also groups "a && b || c" to the right.
		if next, ok := expr.Y.(*syntax.BinaryTest); ok && next.Op == syntax.OrTest {
			return in.testExpr(st, expr.X).and(in.testExpr(st, next.X)).or(in.testExpr(st, next.Y))
		}
		return in.testExpr(st, expr.X).and(in.testExpr(st, expr.Y))
	case "||":
		return in.testExpr(st, expr.X).or(in.testExpr(st, expr.Y))
	case "=", "==":
		return in.match(in.text(st, left), in.pattern(st, right))
	case "!=":
		return in.match(in.text(st, left), in.pattern(st, right)).not()
	case "=~":
		text := in.text(st, left)
		re := in.compile(in.joined(st, right, func(p piece) string {
			if p.quoted {
				return regexp.QuoteMeta(p.text)
			}
			return p.text
		}))
		if textutil.Known(text) && in.afford(re, text) && (right == nil || !classEscape.MatchString(right.Lit())) {
			return truth(re.MatchString(text))
		}
		return undecided
	default:
		return calculate(in.arithmText(st, in.text(st, left)), op, in.arithmText(st, in.text(st, right))).status()
	}
}
