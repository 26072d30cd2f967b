package cloudinit

import (
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// separator stands between fields. No shell value can contain it.
const separator = "\x00"

var (
	// These match a backslash and the character that it quotes in each context.
	bareEscape    = regexp.MustCompile(`(?s)\\(.)`)
	quotedEscape  = regexp.MustCompile("\\\\([$`\\\\\"])")
	heredocEscape = regexp.MustCompile("\\\\([$`\\\\])")

	blanks = strings.NewReplacer(" ", separator, "\t", separator, "\n", separator)
)

// fields expands the words of a command.
func (w *walker) fields(words []*syntax.Word) (fields []string) {
	for _, word := range words {
		value, quoted := "", false
		for _, part := range word.Parts {
			piece := w.expand(part, bareEscape)
			switch p := part.(type) {
			case *syntax.ParamExp, *syntax.CmdSubst:
				piece = blanks.Replace(piece)
			case *syntax.SglQuoted:
				quoted = true
			case *syntax.DblQuoted:
				quoted = !isAllArgs(p)
				if !quoted {
					piece = w.vars["@"]
				}
			}
			value = w.budget.join(value, piece)
		}
		w.budget.spend(strings.Count(value, separator))
		for field := range strings.SplitSeq(value, separator) {
			if field != "" || quoted && value == "" {
				fields = append(fields, field)
			}
		}
	}
	return fields
}

// isAllArgs recognises "$@".
func isAllArgs(quoted *syntax.DblQuoted) bool {
	if len(quoted.Parts) != 1 {
		return false
	}
	p, ok := quoted.Parts[0].(*syntax.ParamExp)
	return ok && isPlain(p) && p.Param.Value == "@"
}

func isPlain(p *syntax.ParamExp) bool {
	return p.Param != nil && !p.Excl && !p.Length && p.Index == nil && p.Slice == nil && p.Repl == nil
}

// word expands a word that is not split into fields.
func (w *walker) word(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	return w.expandAll(word.Parts, bareEscape)
}

func (w *walker) expandAll(parts []syntax.WordPart, escape *regexp.Regexp) (value string) {
	for _, part := range parts {
		value = w.budget.join(value, w.expand(part, escape))
	}
	return value
}

func (w *walker) expand(part syntax.WordPart, escape *regexp.Regexp) string {
	if !w.budget.spend(1) {
		return unknown
	}
	switch p := part.(type) {
	case *syntax.Lit:
		return escape.ReplaceAllString(p.Value, "$1")
	case *syntax.SglQuoted:
		if !p.Dollar {
			return p.Value
		}
	case *syntax.DblQuoted:
		return w.expandAll(p.Parts, quotedEscape)
	case *syntax.ParamExp:
		return w.parameter(p)
	case *syntax.CmdSubst:
		if len(p.Stmts) > 0 && p.Stmts[0].Cmd != nil { // $(< file) has no command.
			return strings.TrimRight(w.subshell(p.Stmts...).output, "\n")
		}
	case *syntax.ArithmExp:
		w.forget(w.literals(p)...)
	}
	return unknown
}
