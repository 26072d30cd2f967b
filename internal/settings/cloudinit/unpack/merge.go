package unpack

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

// cloudConfig holds the lists that write or run something, merged over all parts.
type cloudConfig map[string][]*yaml.Node

// mergers maps the names of cloud-init's mergers (dict, list, str) to their settings.
type mergers map[string][]string

var mergerCall = regexp.MustCompile(`(\w+)\(([^)]*)\)`)

func (p *unpacker) cloudConfig(pt part) {
	fields := p.fields(p.load(pt, yaml.MappingNode))
	how := p.mergers(cmp.Or(fields["merge_how"], fields["merge_type"]), pt.mergeType)
	if _, merges := how["dict"]; !merges {
		return
	}
	if p.config == nil {
		p.config = cloudConfig{}
	}
	for _, key := range []string{"bootcmd", "write_files", "runcmd"} {
		value, set := fields[key]
		if !set {
			continue
		}
		if !isNull(value) && value.Kind != yaml.SequenceNode && textutil.Known(value.Value) {
			p.fault(key == "runcmd" && !pt.templated, fmt.Sprintf("%s in %s is not a list, so cloud-init skips it; start each entry with a dash", key, pt.label))
		}
		if old, had := p.config[key]; had {
			p.config[key] = how.merge(old, items(value))
		} else {
			p.config[key] = items(value)
		}
	}
}

// mergers reads the merge rules of a part; the first for each type counts.
func (p *unpacker) mergers(inline *yaml.Node, header string) mergers {
	var spec strings.Builder
	spec.WriteString(scalar(inline))
	for _, entry := range items(inline) {
		words := items(entry)
		if fields := p.fields(entry); fields != nil {
			words = append([]*yaml.Node{fields["name"], fields["settings"]}, items(fields["settings"])...)
		}
		if len(words) == 0 || !p.budget.Spend(len(words)) {
			continue
		}
		spec.WriteString("+" + textutil.Printable(scalar(words[0])) + "(")
		for _, word := range words[1:] {
			spec.WriteString(textutil.Printable(scalar(word)) + ",")
		}
		spec.WriteString(")")
	}
	how := mergers{}
	text := strings.ToLower(strings.ReplaceAll(spec.String()+"+"+header, "-", "_"))
	for _, call := range slices.Backward(mergerCall.FindAllStringSubmatch(text, 16)) {
		how[call[1]] = strings.Fields(strings.ReplaceAll(call[2], ",", " "))
	}
	if len(how) == 0 {
		how["dict"] = []string{"replace"}
	}
	return how
}

func (m mergers) merge(old, next []*yaml.Node) []*yaml.Node {
	has := func(merger, setting string) bool { return slices.Contains(m[merger], setting) }
	_, mergesLists := m["list"]
	switch {
	case has("dict", "replace"):
		return next
	case !mergesLists, !has("dict", "recurse_array") && !has("dict", "recurse_list"):
		return old
	case has("list", "append"):
		return slices.Concat(old, next)
	case has("list", "prepend"):
		return slices.Concat(next, old)
	case has("list", "no_replace"):
		return old
	}
	merged := slices.Clone(old)
	copy(merged, next)
	return merged
}
