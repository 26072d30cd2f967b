package check

import (
	"bytes"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/document"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/spelling"
)

const carryOver = "holds values for cluster-autoscaler's own Helm chart, not a cluster config or values for this chart. " +
	"To keep that chart, change only its image. To move to this chart, write each item of autoscalingGroups as config.nodeConfigs.NAME " +
	"with the same name, minSize and maxSize, with instanceType as serverType and with region as location. " +
	"Then copy HCLOUD_CLUSTER_CONFIG to config, and the other variables of extraEnv to hetzner. docs/migrate.md has the steps"

var (
	configKeys   = []string{"nodeConfigs", "defaults", "imagesForArch"}
	ownChartKeys = []string{"config", "existingConfig"}
	// upstreamKeys are at the top of the values of cluster-autoscaler's own chart, and not of this one.
	upstreamKeys = []string{"autoscalingGroups", "autoDiscovery", "cloudProvider", "extraArgs", "extraEnv", "extraEnvSecrets", "envFromSecret"}
	// valuesKeys hold a chart's values in the objects of Flux, Argo CD, k3s, Helmfile and Kustomize.
	valuesKeys = []string{"values", "valuesObject", "valuesContent", "valuesInline", "values.yaml", "hcloud-autoscaler", "cluster-autoscaler"}
)

// unwrapValues looks at a file that may be neither a cluster config nor this chart's values.
// It returns the values that a GitOps object holds for this chart, or says why the
// file cannot be checked. Any other file is returned as it is.
func unwrapValues(text []byte) (values []byte, refusal string) {
	// The loader's limit on values has not been applied yet, and parsing takes far more memory than the text.
	const largest = 512 << 10
	if len(text) > largest {
		return text, ""
	}
	roots := yamlDocuments(document.ToUTF8(text))
	if len(roots) == 0 || hasKey(roots[0], configKeys...) || hasKey(roots[0], ownChartKeys...) {
		return text, ""
	}
	subject, upstream := "the file", false
	for _, root := range roots {
		for _, found := range append(embeddedValues(root), root) {
			if found != root && (hasKey(child(found, "config"), configKeys...) || hasKey(found, "existingConfig")) {
				if inner, err := yaml.Marshal(found); err == nil {
					return inner, ""
				}
			}
			if !upstream && hasKey(found, upstreamKeys...) {
				subject, upstream = describeFile(root), true
			}
		}
	}
	switch last := roots[len(roots)-1]; {
	case upstream:
		return nil, subject + " " + carryOver
	case hasKey(last, "apiVersion") && hasKey(last, "kind"):
		return nil, describeFile(last) + " holds no values for this chart; check the cluster config or the Helm values as a file of their own. " +
			"If it installs cluster-autoscaler's own chart, docs/migrate.md shows how autoscalingGroups are carried over"
	}
	return text, ""
}

func describeFile(root *yaml.Node) string {
	if kind := child(root, "kind"); kind != nil {
		return "the Kubernetes object of kind " + spelling.Quote(kind.Value)
	}
	return "the file"
}

// yamlDocuments returns the objects of a file, up to the first document that is not valid.
func yamlDocuments(text []byte) (roots []*yaml.Node) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var doc yaml.Node
		if decoder.Decode(&doc) != nil {
			return roots
		}
		if doc.Content[0].Kind == yaml.MappingNode {
			roots = append(roots, doc.Content[0])
		}
	}
}

// embeddedValues returns the values at any depth, whether they are an object, a list of objects or YAML in a string.
func embeddedValues(node *yaml.Node) (found []*yaml.Node) {
	for i, value := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 && slices.Contains(valuesKeys, node.Content[i-1].Value) {
			if value.Kind == yaml.SequenceNode {
				found = append(found, value.Content...)
			}
			found = append(append(found, value), yamlDocuments([]byte(value.Value))...)
		}
		found = append(found, embeddedValues(value)...)
	}
	return found
}

// child returns the value of a key, or nil.
func child(object *yaml.Node, key string) *yaml.Node {
	if object == nil || object.Kind != yaml.MappingNode {
		return nil
	}
	for pair := range slices.Chunk(object.Content, 2) {
		if strings.EqualFold(pair[0].Value, key) {
			return pair[1]
		}
	}
	return nil
}

func hasKey(object *yaml.Node, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return child(object, key) != nil })
}
