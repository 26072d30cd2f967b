package cloudinit

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n == nil || n.ShortTag() == "!!null" }

// isString follows YAML 1.1, in which a bare yes or off is a boolean.
func isString(n *yaml.Node) bool {
	return n.ShortTag() == "!!str" && (n.Style != 0 || !oneOf(n.Value, "yes Yes YES no No NO on On ON off Off OFF"))
}

func isTrue(n *yaml.Node) bool { return oneOf(strings.ToLower(scalar(n)), "true yes on 1") }

func scalar(n *yaml.Node) string {
	if isNull(n) {
		return ""
	}
	if n.ShortTag() == "!!binary" {
		data, _ := looseBase64(n.Value)
		return data
	}
	return n.Value
}

func items(n *yaml.Node) (list []*yaml.Node) {
	for i := 0; n != nil && n.Kind == yaml.SequenceNode && i < len(n.Content); i++ {
		list = append(list, resolved(n.Content[i]))
	}
	return list
}

// allText joins the scalars under a node, without following aliases.
func (u *unpacker) allText(n *yaml.Node) string {
	all := scalar(n)
	for i := 0; n != nil && i < len(n.Content); i++ {
		all = u.budget.join(all, u.allText(n.Content[i]))
	}
	return all
}

// fields reads a mapping. The last of repeated keys wins, and any key wins over "<<".
func (u *unpacker) fields(n *yaml.Node, depth int) map[string]*yaml.Node {
	if n == nil || n.Kind != yaml.MappingNode || depth > maxPartDepth || !u.budget.spend(1+len(n.Content)) {
		return nil
	}
	all, own := map[string]*yaml.Node{}, map[string]*yaml.Node{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := resolved(pair[0]), resolved(pair[1])
		own[key.Value] = value
		if key.ShortTag() == "!!merge" && u.budget.spend(len(value.Content)) {
			for _, base := range slices.Backward(append(items(value), value)) {
				maps.Copy(all, u.fields(base, depth+1))
			}
		}
	}
	maps.Copy(all, own)
	return all
}
