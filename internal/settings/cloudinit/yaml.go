package cloudinit

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// cloud-init uses PyYAML, which differs from Go's parser on tabs and on a few escapes.
// Those are hidden from the parser behind private-use characters, and judged afterwards.
const tab, backslash = "\uE001", "\uE002"

var (
	hide = strings.NewReplacer("\t", tab, `\\`, `\\`, "\\\t", backslash+tab, `\/`, backslash+"/", `\'`, backslash+"'",
		`\ud`, backslash+"ud", `\uD`, backslash+"uD", "%YAML 1.2", "%YAML 1.1")
	reveal         = strings.NewReplacer(tab, "\t", backslash, `\`)
	revealInQuotes = strings.NewReplacer(tab, "\t", backslash, "")

	invisible      = regexp.MustCompile(`[^\PC\t\r\n\x{E000}]|[^\PZ ]`)
	invisibleNames = map[rune]string{'\u00A0': "a no-break space", '\u200B': "a zero-width space", '\uFEFF': "a byte order mark"}
)

// load returns the root of a part, or nil if it is empty or cloud-init drops it.
func (u *unpacker) load(pt part, want yaml.Kind) *yaml.Node {
	if !u.budget.within(len(pt.body) <= maxText) || !u.budget.spend(len(pt.body)/4) {
		return nil
	}
	root, line, problem := parseYAML(pt.body, want)
	if problem == "" {
		return root
	}
	// The approximation of a template may be broken where no real rendering is.
	if isKnown(pt.body) && !u.conditional {
		u.fault(!pt.guessed, "the cloud-config in %s %s line %d%s, so cloud-init ignores all of it; fix the YAML, and check it with cloud-init schema --config-file",
			pt.label, problem, line, invisibleCause(pt.body, line))
	}
	return nil
}

// parseYAML describes a problem in our own words, as the parser's may quote the text.
// It returns nodes, since that allows repeated keys, as PyYAML does, and expands no alias.
func parseYAML(body string, want yaml.Kind) (root *yaml.Node, line int, problem string) {
	var first, second yaml.Node
	decode := func(start string) error {
		decoder := yaml.NewDecoder(strings.NewReader(hide.Replace(start)))
		return cmp.Or(decoder.Decode(&first), decoder.Decode(&second))
	}
	switch err := decode(body); {
	case err == nil:
		return nil, second.Line, "has a second YAML document at"
	case !errors.Is(err, io.EOF):
		return nil, text.FirstBadLine(body, func(start string) bool { return fmt.Sprint(decode(start)) == err.Error() }), "is not valid YAML near"
	case len(first.Content) == 0 || isNull(first.Content[0]):
		return nil, 0, ""
	}
	root = first.Content[0]
	if root.Kind != want {
		return nil, root.Line, map[yaml.Kind]string{yaml.MappingNode: "is not a mapping of keys to values at", yaml.SequenceNode: "is not a list at"}[want]
	}
	line, problem = unloadable(root, false, map[string]bool{})
	return root, line, problem
}

// unloadable finds well-formed YAML that PyYAML's safe loader refuses, and puts the hidden characters back.
func unloadable(n *yaml.Node, isKey bool, anchors map[string]bool) (line int, problem string) {
	switch {
	case n.Style&yaml.TaggedStyle != 0 && !oneOf(n.ShortTag(), "! !!str !!binary !!int !!float !!bool !!null !!map !!seq !!set !!omap !!pairs !!timestamp !!merge"):
		return n.Line, "has an unknown YAML tag at"
	case n.Style == 0 && strings.Contains(n.Value, tab):
		return n.Line, "has a tab outside quotes near"
	case n.Style == 0 && !isKey && oneOf(n.Value, "= <<"):
		return n.Line, "has a lone " + n.Value + ", which needs quotes, at"
	case n.Style == yaml.DoubleQuotedStyle && strings.Contains(n.Value, backslash+"'"):
		return n.Line, `has \' in double quotes, which is no escape in YAML, at`
	case isKey && resolved(n).Kind != yaml.ScalarNode:
		return n.Line, "has a list or mapping as a key (an unrendered {{ }}?) at"
	case anchors[n.Anchor]:
		return n.Line, "defines a YAML anchor again at"
	case n.Style == yaml.DoubleQuotedStyle:
		n.Value = revealInQuotes.Replace(n.Value)
	}
	n.Value = reveal.Replace(n.Value)
	anchors[n.Anchor] = n.Anchor != ""
	for i := 0; i < len(n.Content) && problem == ""; i++ {
		line, problem = unloadable(n.Content[i], n.Kind == yaml.MappingNode && i%2 == 0, anchors)
	}
	return line, problem
}

// invisibleCause names a character that an editor does not show, near a line where the parser may have noticed it.
func invisibleCause(body string, line int) string {
	lines := strings.Split(body, "\n")
	for _, n := range []int{line, line - 1, line + 1, line - 2} {
		written := at(lines, n-1)
		if found := []rune(invisible.FindString(written)); len(found) > 0 {
			return fmt.Sprintf(" (it has %s, %U, at line %d)", cmp.Or(invisibleNames[found[0]], "an invisible character"), found[0], n)
		}
		if strings.HasPrefix(strings.TrimLeft(written, " -"), "\t") {
			return fmt.Sprintf(" (it has a tab in its indentation at line %d)", n)
		}
	}
	return ""
}
