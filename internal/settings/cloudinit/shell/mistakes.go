package shell

import (
	"errors"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/finding"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/limit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

// Mistakes finds what keeps a script from reaching its end, other than a wait.
// With once, nothing runs it again after a reboot.
func Mistakes(text string, source *finding.Source, once bool, budget *limit.Budget) (findings []finding.Finding) {
	first, _, _ := strings.Cut(text, "\n")
	words := strings.Fields(strings.TrimPrefix(first, "#!"))
	interpreter := path.Base(textutil.At(words, 0))
	if interpreter == "env" {
		interpreter = textutil.At(words, 1)
	}
	if !strings.HasPrefix(first, "#!") || !textutil.OneOf(interpreter, "sh dash bash") || !textutil.Known(text) || len(text) > limit.Text || !budget.Spend(20+len(text)) {
		return nil
	}
	report := func(kind finding.Kind, at syntax.Pos, what string) {
		findings = append(findings, finding.Finding{Kind: kind, Message: finding.Hop{Source: source, Line: int(at.Line())}.String() + " " + what}) //nolint:gosec // Bounded by the text.
	}
	// dash reads &> as two operators, and goes on.
	text = strings.ToValidUTF8(strings.NewReplacer("\x00", "", "&>", " >").Replace(text), "?")
	list, err := parseAs(text, syntax.LangBash)
	_, posixErr := parseAs(text, syntax.LangPOSIX)
	exits := slices.ContainsFunc(list, func(s *syntax.Stmt) bool {
		return textutil.OneOf(textutil.At(literalWords(s), 0), "exit exec") && len(s.Redirs) == 0
	})
	const dash = "has syntax that only bash knows, and /bin/sh is dash on this image, which stops there; put it in a script that begins with #!/bin/bash"

	if broken, ok := errors.AsType[syntax.ParseError](err); ok {
		if posixErr != nil && !exits && surelyBroken(broken) {
			report(finding.Syntax, broken.Pos, "is not valid shell, so nothing from there on runs; look for a missing quote, bracket, fi or done, as with bash -n")
		}
	} else if err == nil && interpreter != "bash" {
		if feature, ok := errors.AsType[syntax.LangError](posixErr); ok {
			report(finding.NeedsBash, feature.Pos, dash)
		} else if other, ok := errors.AsType[syntax.ParseError](posixErr); ok {
			report(finding.NeedsBash, other.Pos, dash)
		}
	}
	for i, s := range list {
		if once && reboots(s) && slices.ContainsFunc(list[i+1:], doesWork) {
			report(finding.Syntax, s.Pos(), "reboots or halts the server, and what follows it is never run again; move it to the end, or use power_state")
			break
		}
	}
	return findings
}

// surelyBroken leaves out what shells accept or judge only when they get there.
func surelyBroken(err syntax.ParseError) bool {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(err.Text, part) })
	}
	return !has("here-document", "((", "arithmetic", "${", "expression", "parameter") &&
		has("reached EOF", "must end with", "must be followed by", "can only be used", "can only immediately follow", "can only contain words")
}

func literalWords(s *syntax.Stmt) (words []string) {
	if call, ok := s.Cmd.(*syntax.CallExpr); ok {
		for _, arg := range call.Args {
			word := arg.Lit()
			if quoted, ok := arg.Parts[0].(*syntax.SglQuoted); ok {
				word = quoted.Value
			}
			if word != "sudo" || len(words) > 0 {
				words = append(words, word)
			}
		}
	}
	return words
}

func reboots(s *syntax.Stmt) bool {
	if chain, ok := s.Cmd.(*syntax.BinaryCmd); ok && chain.Op == syntax.AndStmt && !s.Background {
		for left := chain.X; ; {
			inner, isChain := left.Cmd.(*syntax.BinaryCmd)
			if !isChain { // After a test, a reboot is the exception.
				return textutil.OneOf(textutil.At(literalWords(left), 0), "apt apt-get dnf yum zypper sleep sync echo") && reboots(chain.Y)
			}
			left = inner.X
		}
	}
	words := literalWords(s)
	has := func(choices string) bool {
		return slices.ContainsFunc(words[1:], func(w string) bool { return textutil.OneOf(w, choices) })
	}
	switch name := path.Base(textutil.At(words, 0)); {
	case s.Background:
		return false
	case name == "shutdown":
		return has("now +0 0")
	case name == "systemctl":
		return textutil.OneOf(textutil.At(words, 1), "reboot poweroff halt")
	case name == "init" || name == "telinit":
		return has("0 6")
	default:
		return textutil.OneOf(name, "reboot poweroff halt")
	}
}

func doesWork(s *syntax.Stmt) bool {
	return !textutil.OneOf(textutil.At(literalWords(s), 0), "exit echo printf sleep sync true : logger") && !reboots(s)
}
