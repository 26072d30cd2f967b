package cloudinit

import (
	"regexp"
	"strings"
)

// An unclosed tag runs to the end, so that no text is searched twice.
var jinjaTag = regexp.MustCompile(`(?s)\{%.*?(?:%\}|$)|\{\{.*?(?:\}\}|$)|\{#.*?(?:#\}|$)`)

// render approximates a Jinja template: expressions become unknown text, and every block is taken.
func (u *unpacker) render(pt part) part {
	_, template, _ := strings.Cut(strings.TrimSpace(pt.body), "\n")
	rendered := jinjaTag.ReplaceAllStringFunc(template, func(tag string) string {
		pt.guessed = true
		u.conditional = u.conditional || strings.HasPrefix(tag, "{%")
		if strings.HasPrefix(tag, "{{") {
			return unknown
		}
		return strings.Repeat("\n", strings.Count(tag, "\n"))
	})
	pt.body = strings.TrimLeft(rendered, "\r\n") + "\n"
	pt.mediaType = sniff(pt.body, "")
	return pt
}
