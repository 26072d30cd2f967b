package charts_test

import (
	"encoding/json"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
)

const (
	withImage   = "--set=image.repository=registry.example.com/hcloud-autoscaler"
	everyOption = "--values=testdata/every-option.yaml"
	onePool     = `
config:
  imagesForArch: {amd64: ubuntu-24.04}
  nodeConfigs:
    web: {maxSize: 3, serverType: cx33, location: fsn1, cloudInit: "#cloud-config"}
`
)

func podOf(t *testing.T, all objects) corev1.PodTemplateSpec {
	t.Helper()
	return get[appsv1.Deployment](t, all, "Deployment/hcloud-autoscaler").Spec.Template
}

// load reads the rendered variables and config as the provider would.
func load(t *testing.T, all objects) *model.Config {
	t.Helper()
	env := map[string]string{}
	for _, variable := range podOf(t, all).Spec.InitContainers[0].Env {
		env[variable.Name] = variable.Value
	}
	file := filepath.Join(t.TempDir(), "config")
	secret := get[corev1.Secret](t, all, "Secret/hcloud-autoscaler-config")
	require.NoError(t, os.WriteFile(file, secret.Data["config.json"], 0o600))
	env["HCLOUD_CLUSTER_CONFIG_FILE"], env["HCLOUD_TOKEN_FILE"] = file, ""
	return config.Load(config.Source{Getenv: func(name string) string { return env[name] }})
}

func TestOptionsAddObjects(t *testing.T) {
	always := []string{
		"ClusterRole/hcloud-autoscaler", "ClusterRoleBinding/hcloud-autoscaler", "Role/hcloud-autoscaler",
		"RoleBinding/hcloud-autoscaler", "ServiceAccount/hcloud-autoscaler", "Service/hcloud-autoscaler",
		"Deployment/hcloud-autoscaler", "Secret/hcloud-autoscaler-config", "ConfigMap/hcloud-autoscaler-grpc",
	}
	assert.ElementsMatch(t, always, slices.Collect(maps.Keys(render(t, onePool, withImage))))

	all := render(t, "", everyOption)
	assert.ElementsMatch(t, append(always,
		"PodDisruptionBudget/hcloud-autoscaler", "ServiceMonitor/hcloud-autoscaler",
		"PrometheusRule/hcloud-autoscaler", "ConfigMap/hcloud-autoscaler-dashboard",
	), slices.Collect(maps.Keys(all)))

	// Both files hold {{ }} of their own, which must arrive unrendered.
	dashboard := get[corev1.ConfigMap](t, all, "ConfigMap/hcloud-autoscaler-dashboard")
	assert.JSONEq(t, string(read(t, dashboardFile)), dashboard.Data["hcloud-autoscaler.json"])
	assert.Equal(t, "1", dashboard.Labels["grafana_dashboard"])
	rules, err := json.Marshal(all["PrometheusRule/hcloud-autoscaler"]["spec"])
	require.NoError(t, err)
	assert.YAMLEq(t, string(read(t, alertsFile)), string(rules))
}

func TestChartDefaultsAreTheProviders(t *testing.T) {
	got := load(t, render(t, onePool, withImage))
	want := config.Load(config.Source{Getenv: func(string) string { return "" }})
	assert.Empty(t, got.Findings)
	got.Files, got.Pools, want.Findings, got.Findings = want.Files, want.Pools, nil, nil
	got.Text = ""
	assert.Equal(t, want, got)
}

func TestProviderOutlivesTheAutoscaler(t *testing.T) {
	provider := podOf(t, render(t, onePool, withImage)).Spec.InitContainers[0]
	assert.Equal(t, new(corev1.ContainerRestartPolicyAlways), provider.RestartPolicy)
	require.NotNil(t, provider.StartupProbe)
	assert.Equal(t, "/readyz", provider.StartupProbe.HTTPGet.Path)
}

func TestChangedPoolsRestartNothing(t *testing.T) {
	before := render(t, onePool, withImage)
	after := render(t, onePool, withImage, "--set=config.nodeConfigs.web.maxSize=9")
	assert.Equal(t, 9, load(t, after).Pools[0].MaxSize)
	assert.Equal(t, podOf(t, before), podOf(t, after))
	for _, mount := range podOf(t, after).Spec.InitContainers[0].VolumeMounts {
		assert.Empty(t, mount.SubPath, "the kubelet would never update %s", mount.Name)
	}
}

func TestNumbersKeepTheirDigits(t *testing.T) {
	all := render(t, "", everyOption)
	cfg, pod := load(t, all), podOf(t, all)
	assert.Equal(t, "4000000", cfg.Network)
	assert.Equal(t, "100000000", cfg.Pools[0].Images[model.AMD64])
	assert.Equal(t, "registry.example.com:5000/hcloud-autoscaler:20260101", pod.Spec.InitContainers[0].Image)
	assert.Equal(t, map[string]string{
		"build": "100000000", "app.kubernetes.io/name": "hcloud-autoscaler", "app.kubernetes.io/instance": "hcloud-autoscaler",
	}, pod.Labels)
}

func TestTextStaysText(t *testing.T) {
	const userData = "## template: jinja\n#cloud-config\r\n---\nhostname: {{ v1.local_hostname }}\t# <no value> $(x) \"é\" \\n \n\n"
	file := filepath.Join(t.TempDir(), "user-data")
	require.NoError(t, os.WriteFile(file, []byte(userData), 0o600))
	all := render(t, onePool+`
hetzner:
  sshKey: "me: {{ .Release.Name }} # <no value>\n- $(HOME)"
autoscaler:
  extraArgs: ["--status-taint=a: b # c"]
`, withImage, "--set-file=config.nodeConfigs.web.cloudInit="+file)

	assert.Equal(t, model.Secret(userData), load(t, all).Pools[0].UserData)
	pod := podOf(t, all).Spec
	// The kubelet turns $$ back into $.
	assert.Contains(t, pod.InitContainers[0].Env,
		corev1.EnvVar{Name: "HCLOUD_SSH_KEY", Value: "me: {{ .Release.Name }} # <no value>\n- $$(HOME)"})
	assert.Contains(t, pod.Containers[0].Args, "--status-taint=a: b # c")
}

func TestBlockingModeOutlastsACreate(t *testing.T) {
	all := render(t, "", everyOption)
	var client struct {
		Timeout string `json:"grpc_timeout"`
	}
	require.NoError(t, yaml.Unmarshal([]byte(get[corev1.ConfigMap](t, all, "ConfigMap/hcloud-autoscaler-grpc").Data["grpc.yaml"]), &client))
	timeout, err := time.ParseDuration(client.Timeout)
	require.NoError(t, err)
	assert.Greater(t, timeout, load(t, all).CreationTimeout)
	assert.Subset(t, podOf(t, all).Spec.Containers[0].Args, []string{"--max-inactivity=30m", "--max-failing-time=35m"})
}

func TestOnlyThePriorityExpanderListsConfigMaps(t *testing.T) {
	rule := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"list", "watch"}}
	for args, want := range map[string]bool{
		`[]`:                               false,
		`[--expander=priority]`:            true,
		`[--expander, "price,priority"]`:   true,
		`[--expander=price, --x=priority]`: false,
	} {
		role := get[rbacv1.Role](t, render(t, onePool+"autoscaler: {extraArgs: "+args+"}", withImage), "Role/hcloud-autoscaler")
		if want {
			assert.Contains(t, role.Rules, rule, args)
		} else {
			assert.NotContains(t, role.Rules, rule, args)
		}
	}
}

// The manifests' role is rendered from this one.
func TestRoleLetsTheProviderDrain(t *testing.T) {
	granted := map[string][]string{}
	for _, rule := range get[rbacv1.ClusterRole](t, render(t, onePool, withImage), "ClusterRole/hcloud-autoscaler").Rules {
		for _, resource := range rule.Resources {
			key := path.Join(rule.APIGroups[0], resource)
			granted[key] = append(granted[key], rule.Verbs...)
		}
	}
	assert.ElementsMatch(t, []string{"get", "list", "watch", "update"}, granted["nodes"])
	for resource, verbs := range map[string]string{
		"pods":                        "get list watch",
		"pods/eviction":               "create",
		"events":                      "create patch",
		"namespaces":                  "list",
		"persistentvolumeclaims":      "get",
		"persistentvolumes":           "get list watch",
		"apps/daemonsets":             "list",
		"policy/poddisruptionbudgets": "list",
		"storage.k8s.io/csinodes":     "get",
	} {
		assert.Subset(t, granted[resource], strings.Fields(verbs), resource)
	}
}

func TestBadValuesNameTheirCause(t *testing.T) {
	for name, tc := range map[string]struct{ values, want string }{
		"no image":            {onePool + `image: {repository: ""}`, "image.repository is required"},
		"tag in repository":   {onePool + `image: {repository: "example.com/x:v1"}`, "repository"},
		"tag read as 1.1":     {onePool + `image: {repository: x, tag: 1.10}`, "tag"},
		"no pools":            {"", "no pools are configured"},
		"two configs":         {onePool + `existingConfig: {secretName: pools}`, "both set"},
		"misspelt value":      {onePool + `replicas: 2`, "replicas"},
		"misspelt pool key":   {strings.Replace(onePool, "maxSize", "maxSzie", 1), "maxSzie"},
		"negative size":       {strings.Replace(onePool, "3", "-3", 1), "maxSize"},
		"unknown mode":        {onePool + `hetzner: {scaleUpMode: sync}`, "scaleUpMode"},
		"variable set twice":  {onePool + `provider: {extraEnv: [{name: HCLOUD_SCALE_UP_MODE, value: blocking}]}`, "HCLOUD_SCALE_UP_MODE"},
		"misplaced --nodes":   {onePool + `autoscaler: {extraArgs: ["--nodes=0:1:cx33:fsn1:web"]}`, "provider.extraArgs"},
		"a flag for one only": {onePool + `provider: {extraArgs: [--scale-down-enabled=false]}`, "move it to autoscaler.extraArgs"},
		"unnamed account":     {onePool + `serviceAccount: {create: false}`, "serviceAccount.name"},
	} {
		t.Run(name, func(t *testing.T) {
			var args []string
			if !strings.Contains(tc.values, "\nimage:") {
				args = append(args, withImage)
			}
			_, err := template(t, tc.values, args...)
			assert.ErrorContains(t, err, tc.want)
		})
	}
}

func TestValuesAsPeopleTypeThem(t *testing.T) {
	all := render(t, onePool+`  defaults:
    taints: ci=yes:NoSchedule, gpu:NoExecute
    replace: {maxAge: Never}
    schedule: [{days: Sat,Sun, from: 7am, minSize: 1}]
hetzner: {publicIPv6: "Off", allowMissing: [network, firewall], requestReservePercent: 30%}
spareRoom: {web: {replicas: 1, cpu: 1}}
`, withImage)
	cfg := load(t, all)
	require.Empty(t, cfg.Findings)
	assert.EqualValues(t, 1<<time.Saturday|1<<time.Sunday, cfg.Pools[0].Schedule[0].Days)
	assert.False(t, cfg.PublicIPv6)
	assert.Equal(t, []model.Resource{model.Network, model.Firewall}, cfg.AllowMissing)
	spare := get[appsv1.Deployment](t, all, "Deployment/hcloud-autoscaler-spare-web").Spec.Template.Spec
	assert.Equal(t, []corev1.Toleration{{Key: "ci", Operator: "Exists"}, {Key: "gpu", Operator: "Exists"}}, spare.Tolerations)
}

func TestSpareRoomRendersPlaceholdersThatFitThePool(t *testing.T) {
	values := onePool + "  defaults: {taints: [ci=yes:NoSchedule, {key: gpu, effect: NoExecute}]}\nspareRoom: {web: {replicas: 2, cpu: 1500m}}\n"
	spare := get[appsv1.Deployment](t, render(t, values, withImage), "Deployment/hcloud-autoscaler-spare-web").Spec
	assert.Equal(t, int32(2), *spare.Replicas)
	pod := spare.Template.Spec
	assert.Equal(t, map[string]string{model.PoolLabel: "web"}, pod.NodeSelector)
	assert.Equal(t, []corev1.Toleration{{Key: "ci", Operator: "Exists"}, {Key: "gpu", Operator: "Exists"}}, pod.Tolerations)
	assert.Equal(t, "1500m", pod.Containers[0].Resources.Requests.Cpu().String())
	assert.Contains(t, pod.PriorityClassName, "spare")
}
