package cloudinit

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var identifier = regexp.MustCompile(`[A-Za-z_]\w*`)

func (w *walker) setArgs(args []string) { w.vars["@"] = strings.Join(args, separator) }

func (w *walker) args() []string {
	w.budget.spend(len(w.vars["@"]) / 8)
	if w.vars["@"] == "" {
		return nil
	}
	return strings.Split(w.vars["@"], separator)
}

// parameter expands $name, with or without a default.
func (w *walker) parameter(p *syntax.ParamExp) string {
	if !isPlain(p) || p.Exp != nil && !oneOf(p.Exp.Op.String(), ":- := :?") {
		return unknown
	}
	name := p.Param.Value
	value, isSet := w.vars[name]
	switch position, _ := strconv.Atoi(name); {
	case name == "SECONDS", w.vars["@"] == unknown && (position > 0 || name == "#"):
		return unknown
	case name == "@" || name == "*":
		return strings.Join(w.args(), " ")
	case name == "#":
		return strconv.Itoa(len(w.args()))
	case position > 0:
		value = at(w.args(), position-1)
	case !isSet && (p.Exp == nil || w.foreign): // A default is presumed to apply if nothing sets the variable.
		return unknown
	}
	if value == "" && p.Exp != nil {
		value = w.word(p.Exp.Word)
		if p.Exp.Op == syntax.AssignUnsetOrNull {
			w.vars[name] = value
		}
	}
	return value
}

func (w *walker) assign(a *syntax.Assign) {
	w.vars[a.Name.Value] = w.word(a.Value)
	if a.Array != nil || a.Index != nil || a.Append {
		w.forget(a.Name.Value)
	}
}

// declare handles local, export, readonly and declare.
func (w *walker) declare(c *syntax.DeclClause) {
	for _, a := range c.Args {
		if a.Name == nil { // An option, or computed names as in export $(cat file).
			w.foreign = w.foreign || !strings.HasPrefix(w.word(a.Value), "-")
			continue
		}
		if _, saved := w.locals[a.Name.Value]; c.Variant.Value == "local" && w.locals != nil && !saved {
			w.locals[a.Name.Value] = cmp.Or(w.vars[a.Name.Value], unknown)
		}
		if !a.Naked {
			w.assign(a)
		}
	}
}

// forget makes unknown the variables that the words name.
func (w *walker) forget(words ...string) {
	for _, word := range words {
		if !w.budget.read(word) {
			return
		}
		for _, name := range identifier.FindAllString(word, maxMatched) {
			w.vars[name] = unknown
			w.budget.spend(1)
		}
	}
}

// literals lists the literal text under a node, which includes the variables that arithmetic may change.
func (w *walker) literals(root syntax.Node) (words []string) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Lit:
			words = append(words, n.Value)
		case *syntax.SglQuoted:
			words = append(words, n.Value)
		}
		return w.budget.spend(1)
	})
	return words
}

// runForeignCode accounts for sourced code that we cannot read. It may override any setting, but is presumed to leave paths alone.
func (w *walker) runForeignCode() {
	w.foreign = true
	for name, value := range w.copyVars() {
		if !strings.HasPrefix(value, "/") {
			w.forget(name)
		}
	}
}
