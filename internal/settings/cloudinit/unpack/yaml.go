package unpack

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/limit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// Documents are read as nodes: that allows repeated keys, as PyYAML does, and
// expands no alias.

// tab replaces tabs during parsing, since Go's parser accepts them in other places
// than PyYAML, which allows them only in quotes, blocks and comments.
const tab = "\uE001"

var (
	leadingUnknown = regexp.MustCompile(`(?m)^\s*` + textutil.Unknown)
)

// load returns the root of a part, or nil if it is empty or cloud-init drops it.
func (p *unpacker) load(pt part, want yaml.Kind) *yaml.Node {
	if !p.budget.Within(len(pt.body) <= limit.Text) || !p.budget.Spend(len(pt.body)/4) {
		return nil
	}
	root, problem := parseYAML(pt.body, want)
	// An expression at the start of a line may render as any YAML at all.
	if problem != "" && (!pt.templated || !leadingUnknown.MatchString(pt.body)) {
		p.fault(!pt.templated && !pt.untyped, fmt.Sprintf("the cloud-config in %s %s, so cloud-init ignores all of it; mend the YAML, and check it with cloud-init schema --config-file", pt.label, problem))
	}
	return root
}

// parseYAML describes a problem in our own words, as the parser's may quote the text.
func parseYAML(body string, want yaml.Kind) (root *yaml.Node, problem string) {
	decoder := yaml.NewDecoder(strings.NewReader(strings.ReplaceAll(body, "\t", tab)))
	var first, second yaml.Node
	err := decoder.Decode(&first)
	if errors.Is(err, io.EOF) {
		return nil, ""
	}
	if err == nil {
		if err = decoder.Decode(&second); err == nil {
			return nil, fmt.Sprintf("has a second YAML document at line %d", second.Line)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, syntaxProblem(body, err)
	}
	if len(first.Content) == 0 || isNull(first.Content[0]) {
		return nil, ""
	}
	root = first.Content[0]
	switch {
	case root.Kind != want && want == yaml.MappingNode:
		problem = "is not a mapping of keys to values"
	case root.Kind != want:
		problem = "is not a list"
	default:
		problem = unloadable(root, map[string]bool{})
	}
	if problem != "" {
		return nil, problem
	}
	return root, ""
}

func syntaxProblem(body string, err error) string {
	line := text.FirstBadLine(body, func(start string) bool {
		decoder := yaml.NewDecoder(strings.NewReader(strings.ReplaceAll(start, "\t", tab)))
		var document yaml.Node
		return cmp.Or(decoder.Decode(&document), decoder.Decode(&document), io.EOF).Error() == err.Error()
	})
	// The parser may notice a tab only in a later line.
	for i, written := range slices.Backward(strings.Split(body, "\n")[:line]) {
		if i >= line-2 && strings.HasPrefix(strings.TrimLeft(written, " "), "\t") {
			return fmt.Sprintf("has a tab in its indentation at line %d", i+1)
		}
	}
	return fmt.Sprintf("is not valid YAML near line %d", line)
}

// unloadable finds well-formed YAML that PyYAML's safe loader refuses, and puts the tabs back.
func unloadable(n *yaml.Node, anchors map[string]bool) string {
	if n.Style&yaml.TaggedStyle != 0 && !textutil.OneOf(n.ShortTag(), "! !!str !!binary !!int !!float !!bool !!null !!map !!seq !!set !!omap !!pairs !!timestamp !!merge") {
		return fmt.Sprintf("has an unknown YAML tag at line %d", n.Line)
	}
	if strings.Contains(n.Value, tab) {
		if n.Style&^yaml.TaggedStyle == 0 {
			if strings.HasPrefix(n.Value, tab) {
				return fmt.Sprintf("has a tab in its indentation at line %d", n.Line)
			}
			return fmt.Sprintf("has a tab outside quotes near line %d", n.Line)
		}
		n.Value = strings.ReplaceAll(n.Value, tab, "\t")
	}
	if n.Anchor != "" {
		if anchors[n.Anchor] {
			return fmt.Sprintf("defines a YAML anchor again at line %d", n.Line)
		}
		anchors[n.Anchor] = true
	}
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 0 && resolved(child).Kind != yaml.ScalarNode {
			return fmt.Sprintf("has a list or mapping as a key at line %d (an unrendered {{ }}?)", child.Line)
		}
		if problem := unloadable(child, anchors); problem != "" {
			return problem
		}
	}
	return ""
}

func resolved(n *yaml.Node) *yaml.Node {
	if n != nil && n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n == nil || n.ShortTag() == "!!null" }

// isString follows YAML 1.1, in which a bare yes or off is a boolean.
func isString(n *yaml.Node) bool {
	return n.ShortTag() == "!!str" && (n.Style != 0 || !textutil.OneOf(n.Value, "yes Yes YES no No NO on On ON off Off OFF"))
}

func isTrue(n *yaml.Node) bool {
	return textutil.OneOf(strings.ToLower(strings.TrimSpace(scalar(n))), "true yes on 1")
}

func scalar(n *yaml.Node) string {
	if isNull(n) || n.Kind != yaml.ScalarNode {
		return ""
	}
	if n.ShortTag() == "!!binary" {
		data, _ := textutil.LooseBase64(n.Value)
		return data
	}
	return n.Value
}

func items(n *yaml.Node) []*yaml.Node {
	if n == nil || n.Kind != yaml.SequenceNode {
		return nil
	}
	list := make([]*yaml.Node, len(n.Content))
	for i, item := range n.Content {
		list[i] = resolved(item)
	}
	return list
}

// fields reads a mapping. The last of repeated keys wins, and any key wins over "<<".
func (p *unpacker) fields(n *yaml.Node) map[string]*yaml.Node { return p.mergedFields(n, 0) }

func (p *unpacker) mergedFields(n *yaml.Node, depth int) map[string]*yaml.Node {
	if n == nil || n.Kind != yaml.MappingNode || depth > maxPartDepth || !p.budget.Spend(1+len(n.Content)) {
		return nil
	}
	all, own := map[string]*yaml.Node{}, map[string]*yaml.Node{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := resolved(pair[0]), resolved(pair[1])
		if key.ShortTag() != "!!merge" {
			own[key.Value] = value
			continue
		}
		p.budget.Spend(len(value.Content))
		for _, source := range slices.Backward(append(items(value), value)) {
			maps.Copy(all, p.mergedFields(source, depth+1))
		}
	}
	maps.Copy(all, own)
	return all
}
