package shell

import (
	"fmt"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/limit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

var (
	leadingTabs   = regexp.MustCompile(`\n\t+`)
	braceSequence = regexp.MustCompile(`^\{(\d+)\.\.\d+(\.\.\d+)?\}$`)
	braceList     = regexp.MustCompile(`^([^{\\]*)\{([^{}\\]*,[^{}\\]*)\}([^{\\]*)$`)
)

// piece is a part of an expanded word.
type piece struct {
	text string
	// quoted text is not a pattern. loose text is split into fields.
	quoted, loose bool
	// boundary starts a new field, as between the items of "$@".
	boundary bool
}

// unescape drops a backslash before a line end or one of special.
func unescape(text, special string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && strings.IndexByte(special+"\n", text[i+1]) >= 0 {
			if i++; text[i] == '\n' {
				continue
			}
		}
		out.WriteByte(text[i])
	}
	return out.String()
}

func (in *interp) pieces(st *state, parts []syntax.WordPart, quoted bool) []piece {
	if !in.descend() {
		return []piece{{text: textutil.Unknown}}
	}
	defer in.ascend()
	var all []piece
	size := 0
	for _, part := range parts {
		more := in.partPieces(st, part, quoted)
		for _, p := range more {
			size += 1 + len(p.text)
			in.budget.Read(p.text)
		}
		if size > limit.Text || in.budget.Spent() {
			return []piece{{text: textutil.Unknown}}
		}
		all = append(all, more...)
	}
	return all
}

func (in *interp) partPieces(st *state, part syntax.WordPart, quoted bool) []piece {
	text := textutil.Unknown
	switch part := part.(type) {
	case *syntax.Lit:
		if quoted {
			return []piece{{text: unescape(part.Value, "$`\\\""), quoted: true}}
		}
		return literalPieces(part.Value)
	case *syntax.SglQuoted:
		if part.Dollar {
			return []piece{{text: textutil.Unescape(part.Value), quoted: true}}
		}
		return []piece{{text: part.Value, quoted: true}}
	case *syntax.DblQuoted:
		if len(part.Parts) == 0 {
			return []piece{{quoted: true}}
		}
		return in.pieces(st, part.Parts, true)
	case *syntax.ParamExp:
		return in.parameter(st, part, quoted)
	case *syntax.ArithmExp:
		text = in.arithm(st, part.X).String()
	case *syntax.CmdSubst:
		text = strings.TrimRight(in.substitute(st, part.Stmts), "\n")
	case *syntax.ProcSubst:
		if part.Op == syntax.CmdIn {
			text = fmt.Sprintf("/dev/fd/%d", 63+part.Pos().Col())
			in.put(st, text, file{content: in.substitute(st, part.Stmts)})
		}
	}
	return []piece{{text: text, quoted: quoted, loose: !quoted}}
}

// substitute leaves $? alone, since the rest of the command may still read it.
func (in *interp) substitute(st *state, list []*syntax.Stmt) string {
	before, here := st.status, in.trail[len(in.trail)-1]
	text := in.capture(st, func(st *state) *state {
		st.errexit = false
		return in.stmts(st, list)
	})
	in.substituted, st.status, in.trail[len(in.trail)-1] = st.status, before, here
	return text
}

func literalPieces(text string) []piece {
	var all []piece
	for {
		plain, rest, escaped := strings.Cut(text, `\`)
		all = append(all, piece{text: plain})
		if !escaped || rest == "" {
			return all
		}
		if rest[0] != '\n' {
			all = append(all, piece{text: rest[:1], quoted: true})
		}
		text = rest[1:]
	}
}

func (p piece) pattern() string {
	if p.quoted {
		return pattern.QuoteMeta(p.text, 0)
	}
	return p.text
}

func (in *interp) joined(st *state, word *syntax.Word, form func(piece) string) string {
	if word == nil {
		return ""
	}
	var out strings.Builder
	for _, p := range in.pieces(st, word.Parts, false) {
		if p.boundary {
			out.WriteByte(' ')
		}
		out.WriteString(form(p))
	}
	return out.String()
}

// text expands a word to one string, as in an assignment.
func (in *interp) text(st *state, word *syntax.Word) string {
	return in.joined(st, word, func(p piece) string { return p.text })
}

func (in *interp) pattern(st *state, word *syntax.Word) string {
	return in.joined(st, word, piece.pattern)
}

// fields expands words as the arguments of a command.
func (in *interp) fields(st *state, words ...*syntax.Word) []string {
	var all []string
	for _, word := range words {
		if more := braces(word.Lit()); more != nil {
			all = append(all, more...)
		} else {
			all = append(all, in.splitFields(st, in.pieces(st, word.Parts, false))...)
		}
		if len(all) > maxFields || in.budget.Spent() {
			return append(all[:min(len(all), maxFields)], textutil.Unknown)
		}
	}
	return all
}

// braces expands the brace forms of a plain word, or returns nil.
func braces(literal string) []string {
	if !strings.Contains(literal, "{") {
		return nil
	}
	if match := braceSequence.FindStringSubmatch(literal); match != nil {
		return []string{match[1], textutil.Unknown}
	}
	var all []string
	if match := braceList.FindStringSubmatch(literal); match != nil && len(literal) < 1024 {
		for item := range strings.SplitSeq(match[2], ",") {
			all = append(all, match[1]+item+match[3])
		}
	}
	return all
}

func (in *interp) separators(st *state) string {
	if v, ok := st.vars.get("IFS"); ok && textutil.Known(v.text) && len(v.text) < 16 {
		return v.text
	}
	return " \t\n"
}

func (in *interp) splitFields(st *state, pieces []piece) []string {
	var all []string
	var text, glob strings.Builder
	started, wild := false, false
	flush := func() {
		if started && in.budget.Spend(1) {
			var names []string
			if wild {
				names = in.glob(st, glob.String())
			}
			if len(names) == 0 {
				names = []string{text.String()}
			}
			all = append(all, names...)
		}
		text.Reset()
		glob.Reset()
		started, wild = false, false
	}
	add := func(p piece) {
		text.WriteString(p.text)
		glob.WriteString(p.pattern())
		started = started || p.quoted || p.text != ""
		wild = wild || !p.quoted && pattern.HasMeta(p.text, 0) && p.text != "["
	}
	separators := in.separators(st)
	for _, p := range pieces {
		if p.boundary {
			flush()
		}
		for p.loose {
			end := strings.IndexAny(p.text, separators)
			if end < 0 {
				break
			}
			add(piece{text: p.text[:end]})
			flush()
			p.text = p.text[end+1:]
		}
		add(p)
	}
	flush()
	return all
}
