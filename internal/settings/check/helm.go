package check

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/hcloudautoscaler/hcloud-autoscaler/charts"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/clusterfile"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/document"
)

// HelmVariables maps the keys under `hetzner` to the variables that the chart sets from them.
var HelmVariables = map[string]string{
	"network": "HCLOUD_NETWORK", "firewall": "HCLOUD_FIREWALL", "sshKey": "HCLOUD_SSH_KEY", "allowMissing": "HCLOUD_ALLOW_MISSING",
	"publicIPv4": "HCLOUD_PUBLIC_IPV4", "publicIPv6": "HCLOUD_PUBLIC_IPV6", "clusterName": "HCLOUD_CLUSTER_NAME", "scaleUpMode": "HCLOUD_SCALE_UP_MODE",
	"serverCreationTimeoutMinutes": "HCLOUD_SERVER_CREATION_TIMEOUT", "requestReservePercent": "HCLOUD_REQUEST_RESERVE",
	"zoneLabel": "HCLOUD_INSTANCES_ZONE_LABEL_ENABLED", "endpoint": "HCLOUD_ENDPOINT",
}

func isHelmValues(root document.Value) bool {
	has := func(keys ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return root.Get(key).Kind != document.Null })
	}
	return has(ownChartKeys...) || (has("hetzner", "provider", "autoscaler", "token", "image") && !has(configKeys...))
}

// fromHelm returns what the chart would give the provider. Only the way to Hetzner is taken from the environment.
func fromHelm(src config.Source, values document.Value) config.Source {
	env := config.Flags{}
	for _, v := range config.Variables() {
		if v.Name != config.EnvToken && v.Name != config.EnvTokenFile && v.Name != config.EnvEndpoint {
			env[v.Name] = ""
		}
	}
	for key, variable := range HelmVariables {
		// A file must not be able to send the token elsewhere.
		if variable != config.EnvEndpoint {
			env[variable] = clusterfile.Joined(values.Get("hetzner").Get(key)).Text
		}
	}
	for _, item := range values.Get("provider").Get("extraEnv").Items {
		if _, known := env[item.Get("name").Text]; known {
			env[item.Get("name").Text] = item.Get("value").Text
		}
	}
	args := values.Get("provider").Get("extraArgs").Items
	for i, arg := range args {
		if pool, found := strings.CutPrefix(arg.Text, "--nodes="); found {
			src.Nodes = append(src.Nodes, pool)
		} else if arg.Text == "--nodes" && i+1 < len(args) {
			src.Nodes = append(src.Nodes, args[i+1].Text)
		}
	}
	src.Getenv, src.Parsed, src.SecretsElsewhere = env.Over(src.Getenv), new(values.Get("config")), true
	return src
}

// helmFindings holds the values against the chart's schema, as Helm will. Its messages may quote them, so they are not passed on.
func helmFindings(text []byte, values document.Value) (findings model.Findings) {
	add := func(format string, args ...any) {
		findings = append(findings, model.Finding{Severity: model.Error, Code: model.ConfigInvalid, Message: fmt.Sprintf(format, args...)})
	}
	if values.Get("existingConfig").Get("secretName").Text != "" {
		add("the values set existingConfig, so the cluster config is not in them; run check on the file from which you made that Secret")
	}
	var walk func(*jsonschema.ValidationError)
	walk = func(e *jsonschema.ValidationError) {
		path := ""
		for _, key := range e.InstanceLocation {
			path = clusterfile.Join(path, key)
		}
		switch problem := e.ErrorKind.(type) {
		case *kind.AdditionalProperties:
			for _, key := range problem.Properties {
				add("%s: Helm will refuse this unknown key", clusterfile.Join(path, key))
			}
		case *kind.Required:
			if len(e.InstanceLocation) > 1 && e.InstanceLocation[1] != "image" { // The chart's own values supply the others.
				add("%s: Helm will refuse it without %s", path, strings.Join(problem.Missing, ", "))
			}
		case *kind.Type:
			if problem.Got != "null" { // Helm drops such a key.
				add("%s: Helm will refuse a %s here; want %s", path, problem.Got, problem.Want[0])
			}
		default:
			if len(e.Causes) == 0 {
				add("%s: Helm will refuse this value, because it breaks the rule %q of the chart's schema", path, strings.Join(e.ErrorKind.KeywordPath(), "/"))
			}
		}
		for _, cause := range e.Causes {
			walk(cause)
		}
	}
	if err := validateValues(text); err != nil {
		if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
			walk(invalid)
		} else {
			add("Helm cannot read these values as YAML")
		}
	}
	slices.SortFunc(findings, func(a, b model.Finding) int { return strings.Compare(a.Message, b.Message) })
	return findings
}

func validateValues(text []byte) error {
	const name = "urn:values"
	compiler := jsonschema.NewCompiler()
	rules, err := jsonschema.UnmarshalJSON(bytes.NewReader(charts.ValuesSchema))
	if err = errors.Join(err, compiler.AddResource(name, rules)); err != nil {
		return err
	}
	var values any
	if err := yaml.Unmarshal(document.ToUTF8(text), &values); err != nil {
		return err
	}
	return compiler.MustCompile(name).Validate(values)
}
