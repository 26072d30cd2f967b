package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

func (in *interp) parameter(st *state, p *syntax.ParamExp, quoted bool) []piece {
	one := func(text string) []piece { return []piece{{text: text, quoted: quoted, loose: !quoted}} }
	if p.Param == nil || p.Excl && (p.Index != nil || p.Names != 0) {
		return one(textutil.Unknown)
	}
	name, index := p.Param.Value, ""
	if word, ok := p.Index.(*syntax.Word); ok {
		index = word.Lit()
	}
	if p.Excl {
		if name = in.value(st, name); !syntax.ValidName(name) {
			return one(textutil.Unknown)
		}
	}
	v, isSet := in.variable(st, name)
	var values []string
	if isSet && in.budget.Read(v.text) {
		values = v.items()
	}
	spread, whole := name == "@" || index == "@", textutil.OneOf(name, "@ *") || textutil.OneOf(index, "@ *")
	if !whole && v.text != textutil.Unknown {
		n := exactly(0)
		if p.Index != nil {
			n = in.arithm(st, p.Index)
		}
		if !n.known || n.value < 0 {
			return one(textutil.Unknown)
		}
		isSet = n.value < int64(len(values))
		values = []string{textutil.At(values, int(n.value))}
	}
	text := strings.Join(values, " ")
	switch {
	case p.Length && !textutil.Known(text):
		return one(textutil.Unknown)
	case p.Length && whole:
		return one(strconv.Itoa(len(values)))
	case p.Length:
		return one(strconv.Itoa(len(text)))
	case p.Slice != nil && whole && v.list && p.Slice.Length == nil:
		start := in.arithm(st, p.Slice.Offset)
		if index == "" {
			start.value--
		}
		if !start.known || start.value < 0 {
			return one(textutil.Unknown)
		}
		values = textutil.From(values, int(start.value))
	case p.Slice != nil || p.Repl != nil:
		return one(textutil.Unknown)
	case p.Exp != nil:
		if pieces, changed := in.applyOperator(st, p, text, isSet, quoted); changed {
			return pieces
		}
	}
	if !spread {
		return one(strings.Join(values, " "))
	}
	pieces := make([]piece, len(values))
	for i, value := range values {
		pieces[i] = piece{text: value, quoted: quoted, loose: !quoted, boundary: i > 0}
	}
	return pieces
}

// applyOperator evaluates ${name<op>word}, and reports whether that replaces the value.
func (in *interp) applyOperator(st *state, p *syntax.ParamExp, text string, isSet, quoted bool) ([]piece, bool) {
	one := func(text string) ([]piece, bool) { return []piece{{text: text, quoted: quoted, loose: !quoted}}, true }
	if text == textutil.Unknown {
		return nil, false
	}
	op := p.Exp.Op.String()
	empty := !isSet || strings.HasPrefix(op, ":") && text == ""
	switch op = strings.TrimPrefix(op, ":"); {
	case op == "-" && empty, op == "+" && !empty:
		if p.Exp.Word == nil {
			return one("")
		}
		pieces := in.pieces(st, p.Exp.Word.Parts, quoted)
		for i := range pieces {
			pieces[i].loose = !pieces[i].quoted
		}
		return pieces, true
	case op == "+":
		return one("")
	case op == "=" && empty:
		in.set(st, p.Param.Value, in.text(st, p.Exp.Word))
		return one(in.value(st, p.Param.Value))
	case textutil.OneOf(op, "- = ?"):
		return nil, false
	case op == "^^":
		return one(strings.ToUpper(text))
	case op == ",,":
		return one(strings.ToLower(text))
	}
	return one(textutil.Unknown)
}
