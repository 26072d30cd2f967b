package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

func parseYAML(text []byte) (Value, error) {
	if roughValues(text) > 2*MaxValues {
		return Value{}, errTooMany
	}
	var root Value
	var converter yamlConverter
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return Value{}, yamlError(err, text)
		}
		value, err := converter.convert(doc.Content[0], 1)
		switch {
		case err != nil:
			return Value{}, err
		case value.Kind == Null:
		case root.Kind != Null:
			return Value{}, fmt.Errorf("holds a second YAML document at line %d; only one is allowed", doc.Line)
		default:
			root = value
		}
	}
}

// roughValues guesses from the punctuation, since the parser builds its whole
// tree before we can count. It counts that inside user data too.
func roughValues(text []byte) int {
	count := func(mark string) int { return bytes.Count(text, []byte(mark)) }
	return max(count("\n"), count("\r")) + count(",") + count("[") + count("{") + count("- ") + count("? ")
}

// longestSearched bounds the search for the line of a fault, which parses the text many times.
const longestSearched = 256 << 10

var parsersLine = regexp.MustCompile(`^line \d+: `)

// yamlError passes the parser's messages on, which are fixed texts but for one.
func yamlError(err error, source []byte) error {
	detail := strings.TrimPrefix(err.Error(), "yaml: ")
	switch {
	case strings.Contains(detail, "unknown anchor"):
		detail = "an alias (*name) has no anchor (&name) before it"
	case strings.Contains(detail, "exceeded max depth"):
		return errTooDeep
	case strings.Contains(detail, "cannot start any token"):
		detail += " (indent with spaces, not tabs, and quote values that start with a symbol)"
	}
	if len(source) <= longestSearched {
		line := text.FirstBadLine(string(source), func(start string) bool {
			failure := yaml.Unmarshal([]byte(start), new(yaml.Node))
			return failure != nil && failure.Error() == err.Error()
		})
		detail = fmt.Sprintf("line %d: %s", line, parsersLine.ReplaceAllString(detail, ""))
	}
	if before, _, found := bytes.Cut(source, []byte(noBreakSpace)); found {
		detail += fmt.Sprintf("; line %d has a no-break space, which YAML does not treat as a space", bytes.Count(before, []byte("\n"))+1)
	}
	return errors.New("is not valid JSON, YAML or base64 of either; as YAML: " + detail)
}

// yamlConverter expands aliases within the limits, which also end a cycle.
type yamlConverter struct{ values, bytes int }

func (c *yamlConverter) convert(node *yaml.Node, depth int) (Value, error) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if c.values++; c.values > MaxValues {
		return Value{}, errTooMany
	}
	if c.bytes += len(node.Value); c.bytes > MaxExpandedBytes {
		return Value{}, errExpanded
	}
	if node.Kind == yaml.ScalarNode {
		return yamlScalar(node)
	}
	if depth > MaxDepth {
		return Value{}, errTooDeep
	}
	children := make([]Value, len(node.Content))
	for i, child := range node.Content {
		var err error
		if children[i], err = c.convert(child, depth+1); err != nil {
			return Value{}, err
		}
	}
	if node.Kind == yaml.SequenceNode {
		return Value{Kind: List, Items: children}, nil
	}
	return yamlObject(node, children)
}

func yamlScalar(node *yaml.Node) (Value, error) {
	switch tag := node.ShortTag(); {
	case tag == "!!null":
		return Value{}, nil
	case node.Style == 0 && strings.Contains(node.Value, noBreakSpace):
		// It has glued a key to its value, or undone a line's indentation.
		return Value{}, fmt.Errorf("has a no-break space at line %d, which YAML does not treat as a space; type a plain one", node.Line)
	case tag == "!!binary" || !strings.HasPrefix(tag, "!!"):
		// Taken as text, the argument of an !include would become user data.
		return Value{}, fmt.Errorf("has a YAML tag at line %d that is not supported; quote a value that starts with an exclamation mark", node.Line)
	}
	return Value{Kind: Scalar, Text: node.Value}, nil
}

// yamlObject pairs keys with values, and puts merged members before the
// object's own.
func yamlObject(node *yaml.Node, children []Value) (Value, error) {
	var own []Member
	var sources []Value
	taken := map[string]bool{}
	for i := 0; i < len(children); i += 2 {
		keyNode, key, value := node.Content[i], children[i], children[i+1]
		switch {
		case keyNode.ShortTag() == "!!merge" && value.Kind == List:
			sources = append(sources, value.Items...)
		case keyNode.ShortTag() == "!!merge":
			sources = append(sources, value)
		case key.Kind == List || key.Kind == Object:
			return Value{}, fmt.Errorf("has a key at line %d that is not text; a {{ template }} may be left unrendered", keyNode.Line)
		default:
			if key.Kind == Null { // A pool or label may be called null.
				key.Text = keyNode.Value
			}
			bare := node.Style&yaml.FlowStyle != 0 && value.Kind == Null && node.Content[i+1].Value == ""
			own = append(own, Member{key.Text, value, bare})
			taken[key.Text] = true
		}
	}
	var merged []Member
	for _, source := range sources {
		if source.Kind != Object && source.Kind != Null {
			return Value{}, fmt.Errorf("merges (<<) something other than an object into the object at line %d", node.Line)
		}
		for _, member := range source.Members {
			if !taken[member.Key] {
				merged = append(merged, member)
			}
		}
		for _, member := range source.Members {
			taken[member.Key] = true
		}
	}
	return Value{Kind: Object, Members: append(merged, own...)}, nil
}
