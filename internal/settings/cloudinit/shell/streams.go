package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/limit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

// input is the unread rest of a standard input.
type input struct {
	text  string
	forks int
}

// output gathers a standard output that something will read. Nil discards it.
type output struct {
	text   strings.Builder
	weight float64
	forks  int
}

func (in *interp) newInput(text string) *input { return &input{text: text, forks: in.forks} }

func (in *interp) readAll() string {
	text := in.stdin.text
	if in.forks != in.stdin.forks && text != "" {
		in.stdin.text = textutil.Unknown
	} else if text != textutil.Unknown {
		in.stdin.text = ""
	}
	in.budget.Read(text)
	return text
}

// print writes to standard output. Text that only some servers print becomes unknown.
func (in *interp) print(st *state, text string) {
	out := in.stdout
	if out == nil || text == "" || !in.budget.Read(text) {
		return
	}
	if in.forks != out.forks || st.weight < out.weight || out.text.Len()+len(text) > limit.Text {
		if text = textutil.Unknown + "\n"; strings.HasSuffix(out.text.String(), text) {
			return
		}
	}
	out.text.WriteString(text)
}

// capture runs code in a subshell and returns its output; st gets its status.
func (in *interp) capture(st *state, run func(*state) *state) string {
	defer in.restore(in.scope)
	in.stdout = &output{weight: st.weight, forks: in.forks}
	if in.subshell(st, run) == nil {
		st.status = undecided
		return textutil.Unknown
	}
	return in.stdout.text.String()
}

// redirected runs the command of s with its redirections.
func (in *interp) redirected(st *state, s *syntax.Stmt) *state {
	if len(s.Redirs) == 0 {
		return in.command(st, s.Cmd)
	}
	var target string
	var appends bool
	stdin, stdout := in.stdin, in.stdout
	for _, r := range s.Redirs {
		descriptor := ""
		if r.N != nil {
			descriptor = r.N.Value
		}
		word := in.text(st, r.Word)
		switch op := r.Op.String(); {
		case textutil.OneOf(op, "<< <<-") && descriptor == "":
			stdin = in.newInput(in.heredoc(st, r))
		case op == "<<<":
			stdin = in.newInput(word + "\n")
		case op == "<" && descriptor == "":
			text, exists := in.read(st, word)
			if !exists.canPass {
				return st.with(failed)
			}
			stdin = in.newInput(text)
		case descriptor != "" && descriptor != "1":
		case op == ">&" && word != "1", textutil.OneOf(word, "/dev/null /dev/stderr /dev/console"):
			target, stdout = "", nil
		case textutil.OneOf(op, "> >> >| &> &>>"):
			target, appends = word, strings.HasSuffix(op, ">>")
			stdout = &output{weight: st.weight, forks: in.forks}
		}
	}
	defer in.restore(in.scope)
	in.stdin, in.stdout = stdin, stdout
	if s.Cmd == nil && target == "" {
		in.print(st, in.readAll()) // $(<file)
	}
	if st = in.command(st, s.Cmd); st != nil && target != "" {
		in.write(st, target, stdout.text.String(), appends)
	}
	return st
}

func (in *interp) heredoc(st *state, r *syntax.Redirect) string {
	if r.Hdoc == nil {
		return ""
	}
	delimiter := r.Word.Lit()
	quoted := delimiter == "" || strings.Contains(delimiter, `\`)
	var out strings.Builder
	for i, part := range r.Hdoc.Parts {
		if !in.budget.Within(out.Len() <= limit.Text) {
			return textutil.Unknown
		}
		lit, ok := part.(*syntax.Lit)
		if !ok {
			out.WriteString(in.text(st, &syntax.Word{Parts: []syntax.WordPart{part}}))
			continue
		}
		text := lit.Value
		if !in.budget.Read(text) {
			return textutil.Unknown
		}
		if r.Op == syntax.DashHdoc {
			if text = leadingTabs.ReplaceAllString(text, "\n"); i == 0 {
				text = strings.TrimLeft(text, "\t")
			}
		}
		if !quoted {
			text = unescape(text, "$`\\")
		}
		out.WriteString(text)
	}
	return out.String()
}
