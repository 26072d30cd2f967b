package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

// number is an integer, or the zero value for an unknown one.
type number struct {
	value int64
	known bool
}

func exactly(value int64) number { return number{value, true} }

func parseNumber(text string) number {
	value, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil {
		return number{}
	}
	return exactly(value)
}

func numberOf(s status) number {
	switch {
	case !s.decided():
		return number{}
	case s.canPass:
		return exactly(1)
	}
	return exactly(0)
}

func (n number) String() string {
	if !n.known {
		return textutil.Unknown
	}
	return strconv.FormatInt(n.value, 10)
}

func (n number) status() status {
	if !n.known {
		return undecided
	}
	return truth(n.value != 0)
}

func (in *interp) arithm(st *state, expr syntax.ArithmExpr) number {
	if !in.descend() {
		return number{}
	}
	defer in.ascend()
	switch expr := expr.(type) {
	case *syntax.Word:
		return in.arithmText(st, in.text(st, expr))
	case *syntax.ParenArithm:
		return in.arithm(st, expr.X)
	case *syntax.UnaryArithm:
		x := in.arithm(st, expr.X)
		switch op := expr.Op.String(); op {
		case "!":
			return numberOf(x.status().not())
		case "++", "--":
			next := in.assignNumber(st, expr.X, calculate(x, op[:1], exactly(1)))
			if expr.Post {
				return x
			}
			return next
		default:
			return calculate(exactly(0), op, x)
		}
	case *syntax.BinaryArithm:
		return in.binaryArithm(st, expr)
	}
	return number{}
}

// arithmText evaluates an operand, which may be a name or a whole expression.
func (in *interp) arithmText(st *state, text string) number {
	text = strings.TrimSpace(text)
	switch n := parseNumber(text); {
	case n.known:
		return n
	case text == "":
		return exactly(0)
	case text == textutil.Unknown || len(text) > maxPattern || !in.descend():
		return number{}
	}
	defer in.ascend()
	if syntax.ValidName(text) {
		if value := in.value(st, text); value != text {
			return in.arithmText(st, value)
		}
		return number{}
	}
	if list := in.parse("((" + text + "))"); len(list) == 1 {
		if cmd, ok := list[0].Cmd.(*syntax.ArithmCmd); ok {
			if _, bare := cmd.X.(*syntax.Word); !bare {
				return in.arithm(st, cmd.X)
			}
		}
	}
	return number{}
}

func (in *interp) binaryArithm(st *state, expr *syntax.BinaryArithm) number {
	op, x := expr.Op.String(), in.arithm(st, expr.X)
	switch {
	case op == "&&" && x == exactly(0), op == "||" && x.known && x.value != 0:
		return numberOf(x.status())
	case op == "?" && x.known:
		if choice, ok := expr.Y.(*syntax.BinaryArithm); ok && x.value != 0 {
			return in.arithm(st, choice.X)
		} else if ok {
			return in.arithm(st, choice.Y)
		}
	}
	y := in.arithm(st, expr.Y)
	switch {
	case op == "&&":
		return numberOf(x.status().and(y.status()))
	case op == "||":
		return numberOf(x.status().or(y.status()))
	case op == ",":
		return y
	case op == "=":
		return in.assignNumber(st, expr.X, y)
	case strings.HasSuffix(op, "=") && !textutil.OneOf(op, "== != <= >="):
		return in.assignNumber(st, expr.X, calculate(x, strings.TrimSuffix(op, "="), y))
	}
	return calculate(x, op, y)
}

func (in *interp) assignNumber(st *state, target syntax.ArithmExpr, n number) number {
	if word, ok := target.(*syntax.Word); ok && len(word.Parts) > 0 {
		if element, ok := word.Parts[0].(*syntax.ParamExp); ok && element.Param != nil {
			in.set(st, element.Param.Value, textutil.Unknown)
		} else {
			in.set(st, word.Lit(), n.String())
		}
	}
	return n
}

func calculate(x number, op string, y number) number {
	if !x.known || !y.known {
		return number{}
	}
	a, b := x.value, y.value
	switch op {
	case "+":
		return exactly(a + b)
	case "-":
		return exactly(a - b)
	case "*":
		return exactly(a * b)
	case "/":
		if b != 0 {
			return exactly(a / b)
		}
	case "%":
		if b != 0 {
			return exactly(a % b)
		}
	case "==", "-eq":
		return numberOf(truth(a == b))
	case "!=", "-ne":
		return numberOf(truth(a != b))
	case "<", "-lt":
		return numberOf(truth(a < b))
	case "<=", "-le":
		return numberOf(truth(a <= b))
	case ">", "-gt":
		return numberOf(truth(a > b))
	case ">=", "-ge":
		return numberOf(truth(a >= b))
	}
	return number{}
}
