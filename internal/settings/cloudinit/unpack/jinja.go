package unpack

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/limit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

// An unclosed tag runs to the end, so that no text is searched twice.
var jinjaTag = regexp.MustCompile(`(?s)\{%[-+]?\s*raw\s*[-+]?%\}(.*?)(?:\{%[-+]?\s*endraw\s*[-+]?%\}|$)|\{%[-+]?\s*(\w*).*?(?:%\}|$)|\{\{.*?(?:\}\}|$)|\{#.*?(?:#\}|$)`)

// render approximates a template: expressions become unknown text, and blocks are
// taken or left according to p.conditionsHold. Line numbers are kept.
func (p *unpacker) render(pt part) part {
	_, text, _ := strings.Cut(strings.TrimLeft(pt.body, " \t\r\n"), "\n")
	var out strings.Builder
	var shown []bool // one for each open block
	put := func(piece string, visible bool) {
		if visible && !slices.Contains(shown, false) {
			out.WriteString(piece)
		} else if out.Len() > 0 {
			out.WriteString(strings.Repeat("\n", strings.Count(piece, "\n")))
		}
	}
	for p.budget.Spend(20) && p.budget.Within(len(shown) <= limit.Depth) {
		match := jinjaTag.FindStringSubmatchIndex(text)
		if match == nil {
			put(text, true)
			break
		}
		pt.templated = true
		put(text[:match[0]], true)
		tag := text[match[0]:match[1]]
		switch {
		case match[2] >= 0:
			put(text[match[2]:match[3]], true)
		case match[4] >= 0:
			shown = p.block(shown, text[match[4]:match[5]])
			put(tag, false)
		case strings.HasPrefix(tag, "{{"):
			put(textutil.Unknown, true)
		default:
			put(tag, false)
		}
		text = text[match[1]:]
	}
	pt.body = strings.TrimLeft(out.String(), "\r\n")
	pt.mediaType = sniff(pt.body, "")
	return pt
}

func (p *unpacker) block(shown []bool, keyword string) []bool {
	last := len(shown) - 1
	switch {
	case keyword == "if" || keyword == "for":
		p.HasConditions = true
		return append(shown, p.conditionsHold)
	case keyword == "macro":
		return append(shown, false)
	case last < 0:
	case keyword == "elif":
		shown[last] = false
	case keyword == "else":
		shown[last] = !p.conditionsHold
	case textutil.OneOf(keyword, "endif endfor endmacro"):
		return shown[:last]
	}
	return shown
}
