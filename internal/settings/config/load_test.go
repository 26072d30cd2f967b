package config

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

type vars map[string]string

const (
	images  = "imagesForArch: {amd64: debian-13, arm64: debian-13}\n"
	webFlag = "0:3:cx23:fsn1:web"
)

// load reads a cluster config beside further variables and --nodes values.
func load(clusterConfig string, env vars, nodes ...string) *model.Config {
	return Load(Source{Nodes: nodes, Getenv: func(name string) string {
		if name == EnvConfig {
			return clusterConfig
		}
		return env[name]
	}})
}

// web is a config whose one entry, for webFlag, has the given keys.
func web(keys string) string { return images + "nodeConfigs: {web: {" + keys + "}}\n" }

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// findingCase is an input that draws exactly one finding.
type findingCase struct {
	config  string
	env     vars
	nodes   []string
	code    model.Code
	mention string
}

func (tc findingCase) run(t *testing.T, severity model.Severity) *model.Config {
	t.Helper()
	if tc.nodes == nil {
		tc.nodes = []string{webFlag}
	}
	cfg := load(tc.config, tc.env, tc.nodes...)
	require.Len(t, cfg.Findings, 1)
	assert.Equal(t, severity, cfg.Findings[0].Severity)
	assert.Equal(t, tc.code, cfg.Findings[0].Code)
	assert.Contains(t, cfg.Findings[0].Message, tc.mention)
	return cfg
}

func TestWarningsLeaveThePoolRunning(t *testing.T) {
	plain := web("")
	for name, tc := range map[string]findingCase{
		"min above max":      {plain, nil, []string{"5:3:cx23:fsn1:web"}, model.NodesInvalid, "minimum 5 is above the maximum 3"},
		"negative size":      {plain, nil, []string{"-1:3:cx23:fsn1:web"}, model.NodesInvalid, "negative"},
		"timeout nonsense":   {plain, vars{envTimeout: "soon"}, nil, model.ConfigInvalid, "using 5m"},
		"timeout tiny":       {plain, vars{envTimeout: "5s"}, nil, model.ConfigInvalid, "only 5s"},
		"remote plain http":  {plain, vars{EnvEndpoint: "http://proxy.invalid/v1"}, nil, model.ConfigInvalid, "unencrypted"},
		"no network at all":  {plain, vars{"HCLOUD_PUBLIC_IPV4": "0", "HCLOUD_PUBLIC_IPV6": "0"}, nil, model.ConfigInvalid, "cannot start"},
		"ignored file":       {plain, vars{EnvConfigFile: "/missing"}, nil, model.SettingIgnored, EnvConfigFile},
		"ignored token file": {plain, vars{EnvToken: "t", EnvTokenFile: "/missing"}, nil, model.SettingIgnored, EnvTokenFile},
		"large variable":     {plain + "#" + strings.Repeat(" x", 50<<10), nil, nil, model.ConfigInvalid, "128 KiB"},
		"repeated key":       {web("labels: {}, Labels: {}"), nil, nil, model.ConfigInvalid, "nodeConfigs.web.labels: the key is given more than once"},
		"not UTF-8":          {plain + "# \xe4", nil, nil, model.ConfigInvalid, "line 3"},
		"unread subnet":      {web("subnetIPRange: nonsense"), nil, nil, model.ConfigInvalid, "HCLOUD_NETWORK is not set"},
		"misplaced key":      {plain + "cloudInit: x", nil, nil, model.UnknownKey, "belongs in defaults"},
		"another tool's key": {web("user_data: x"), nil, nil, model.UnknownKey, `"cloudInit"`},
		"notes in an entry":  {images + "nodeConfigs: {web: {}, old: {location: fsn1}}", nil, nil, model.PoolConfigUnused, "lacks maxSize, serverType"},
		"label in defaults":  {plain + "defaults: {labels: {a: 'b c'}}", nil, nil, model.LabelInvalid, "defaults.labels.a"},
		"taint, no effect":   {web("taints: [a=b]"), nil, nil, model.TaintInvalid, "nodeConfigs.web.taints[0]"},
		"foreign pool label": {web("serverLabels: {hcloud/node-group: 'not valid'}"), nil, nil, model.LabelInvalid, "replaced"},
		"Hetzner's prefix":   {web("serverLabels: {hetzner.cloud/a: b}"), nil, nil, model.LabelInvalid, "reserves"},
		"six firewalls":      {web("firewalls: [a, b, c, d, e, e]"), vars{"HCLOUD_FIREWALL": "f"}, nil, model.ConfigInvalid, "6 firewalls"},
		"placement group":    {images + "defaults: {placementGroup: g}", nil, []string{webFlag, "0:8:cx23:fsn1:db"}, model.ConfigInvalid, "(web, db) add up to 11"},
		"memory, no unit":    {web("reserved: {memory: 512}"), nil, nil, model.ConfigInvalid, "less than 1Mi"},
		"cpu, no unit":       {web("reserved: {cpu: 300}"), nil, nil, model.ConfigInvalid, "no room for pods on cx23"},
		"binary user data":   {"", vars{envCloudInit: "/9j/", envImage: "a"}, nil, model.ConfigInvalid, "not UTF-8"},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := tc.run(t, model.Warning)
			require.NoError(t, Fatal(cfg))
			assert.Equal(t, "web", cfg.Pools[0].Name)
		})
	}
}

func TestPoolErrorsKeepThePoolListed(t *testing.T) {
	for name, tc := range map[string]findingCase{
		"no entry":           {images, nil, nil, model.PoolConfigMissing, "nodeConfigs"},
		"name of 62":         {images + "defaults: {}", nil, []string{"0:1:cx23:fsn1:" + strings.Repeat("a", 62)}, model.NodesInvalid, "62 characters, want 61"},
		"entry is text":      {images + "nodeConfigs: {web: x}", nil, nil, model.ConfigInvalid, "nodeConfigs.web: found a single value"},
		"labels as a list":   {web("labels: [a]"), nil, nil, model.ConfigInvalid, "nodeConfigs.web.labels: found a list"},
		"unquoted user data": {web("cloudInit: {runcmd: []}"), nil, nil, model.ConfigInvalid, "begin it with |"},
		"own label prefix":   {web("") + "defaults: {serverLabels: {hcloud-autoscaler/x: y}}", nil, nil, model.LabelInvalid, "defaults.serverLabels.hcloud-autoscaler/x"},
		"server label key":   {web("serverLabels: {'a b': c}"), nil, nil, model.LabelInvalid, `key "a b"`},
		"bad subnet":         {web("") + "defaultSubnetIPRange: 10.0.0.0", vars{"HCLOUD_NETWORK": "net"}, nil, model.ConfigInvalid, `defaultSubnetIPRange: found "10.0.0.0"`},
		"bad quantity":       {web("reserved: {memory: 1e999999999}"), nil, nil, model.ConfigInvalid, "reserved.memory"},
		"negative quantity":  {web("reserved: {cpu: -1}"), nil, nil, model.ConfigInvalid, "reserved.cpu"},
		"zero pods":          {web("maxPods: 0"), nil, nil, model.ConfigInvalid, "a whole number from 1"},
		"ratio":              {web("autoscalingOptions: {scaleDownUtilizationThreshold: NaN}"), nil, nil, model.ConfigInvalid, "from 0 to 1"},
		"bad size":           {web("maxSize: ten, serverType: cx23, location: fsn1"), nil, []string{}, model.ConfigInvalid, `found "ten"`},
		"incomplete":         {web("maxSize: 3, location: fsn1"), nil, []string{}, model.ConfigInvalid, "lacks serverType"},
		"broken user data":   {web(`cloudInit: "#cloud-config\na: ["`), nil, nil, model.CloudInitSyntax, "nodeConfigs.web.cloudInit"},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := tc.run(t, model.Error)
			require.NoError(t, Fatal(cfg))
			require.Len(t, cfg.Pools, 1)
			assert.Equal(t, cfg.Pools[0].Name, cfg.Findings[0].Pool)
			assert.NotEmpty(t, cfg.Pools[0].Offerings)
		})
	}
}

func TestErrorsThatConcernEveryPool(t *testing.T) {
	plain := web("")
	for name, tc := range map[string]findingCase{
		"no source":       {"", nil, nil, model.ConfigInvalid, EnvConfigFile},
		"missing file":    {"", vars{EnvConfigFile: "/no/such.yaml"}, nil, model.ConfigInvalid, `"/no/such.yaml" cannot be read`},
		"directory":       {"", vars{EnvConfigFile: t.TempDir()}, nil, model.ConfigInvalid, "cannot be read"},
		"empty file":      {"", vars{EnvConfigFile: writeFile(t, "")}, nil, model.ConfigInvalid, "is empty"},
		"huge file":       {"", vars{EnvConfigFile: writeFile(t, strings.Repeat(" ", 4<<20+1))}, nil, model.ConfigInvalid, "4 MiB"},
		"placeholder":     {"", vars{envCloudInit: "<base64 here>"}, nil, model.ConfigInvalid, envCloudInit},
		"pools as a list": {"nodeConfigs: [a]", nil, nil, model.ConfigInvalid, "nodeConfigs: found a list"},
		"bad defaults":    {plain + "defaults: {readyTimeout: 0}", nil, nil, model.ConfigInvalid, "defaults.readyTimeout"},
		"too many":        {plain + "defaults: {firewalls: [" + strings.Repeat("a,", 1001) + "]}", nil, nil, model.ConfigInvalid, "1001 entries"},
		"endpoint":        {plain, vars{EnvEndpoint: "api.invalid"}, nil, model.ConfigInvalid, EnvEndpoint},
		"cluster name":    {plain, vars{"HCLOUD_CLUSTER_NAME": "a,b"}, nil, model.ConfigInvalid, `"a,b"`},
		"mode":            {plain, vars{"HCLOUD_SCALE_UP_MODE": "async"}, nil, model.ConfigInvalid, "background or blocking"},
		"whole reserve":   {plain, vars{"HCLOUD_REQUEST_RESERVE": "100"}, nil, model.ConfigInvalid, "below 100"},
		"reserve share":   {plain, vars{"HCLOUD_REQUEST_RESERVE": "0.2"}, nil, model.ConfigInvalid, "not a fraction"},
		"empty token":     {plain, vars{EnvTokenFile: writeFile(t, "\n")}, nil, model.ConfigInvalid, "is empty"},
		"unmarked UTF-16": {plain, vars{EnvTokenFile: writeFile(t, "a\x00b\x00")}, nil, model.ConfigInvalid, "byte order mark"},
		"two-line token":  {plain, vars{EnvToken: "a\nb"}, nil, model.ConfigInvalid, "token alone"},
		"only a bad flag": {plain, nil, []string{"0:x:cx23:fsn1:web"}, model.NodesInvalid, `maximum "x"`},
	} {
		t.Run(name, func(t *testing.T) {
			require.ErrorContains(t, Fatal(tc.run(t, model.Error)), tc.mention)
		})
	}
}

func TestBadFlagIsFatalOnlyWithNoUsablePool(t *testing.T) {
	require.NoError(t, Fatal(load(web(""), nil, "1:2", webFlag)))
	require.ErrorContains(t, Fatal(load(web("maxPods: x"), nil, "1:2", webFlag)), `"1:2"`)
}

func TestUnusedEntryIsNeverAnError(t *testing.T) {
	cfg := load(images+`nodeConfigs: {web: {}, old: {labels: [a], serverLabels: {a: "@"}, cloudInit: "#cloud-config\n["}}`, nil, webFlag)
	require.NotEmpty(t, cfg.Findings)
	for _, f := range cfg.Findings {
		assert.Equal(t, model.Warning, f.Severity, f.Message)
	}
}

func TestVariables(t *testing.T) {
	cfg := load(web(""), vars{envTimeout: "0", EnvEndpoint: "http://[::1]:80/v1"}, webFlag)
	assert.Equal(t, 10*time.Minute, cfg.Pools[0].ReadyTimeout)
	cfg.Pools = nil
	assert.Equal(t, &model.Config{
		Endpoint: "http://[::1]:80/v1", PublicIPv4: true, PublicIPv6: true, ZoneLabel: true,
		CreationTimeout: 5 * time.Minute, ScaleUpMode: model.Background, RequestReserve: 0.2,
	}, cfg)

	cfg = load("{}", vars{
		EnvToken: "token\n", envTimeout: "15", "HCLOUD_NETWORK": "n\n", "HCLOUD_FIREWALL": "f", "HCLOUD_SSH_KEY": "my key",
		"HCLOUD_PUBLIC_IPV4": "off", "HCLOUD_PUBLIC_IPV6": "F", "HCLOUD_INSTANCES_ZONE_LABEL_ENABLED": "no",
		"HCLOUD_CLUSTER_NAME": "prod", "HCLOUD_SCALE_UP_MODE": "Blocking", "HCLOUD_REQUEST_RESERVE": "50 %",
	})
	assert.Equal(t, &model.Config{
		Token: "token", Network: "n", Firewall: "f", SSHKey: "my key", ClusterName: "prod",
		CreationTimeout: 15 * time.Minute, ScaleUpMode: model.Blocking, RequestReserve: 0.5,
	}, cfg)
}

func TestFilesAreListedEvenWhenUnreadable(t *testing.T) {
	env := vars{EnvTokenFile: writeFile(t, "\xff\xfea\x00b\x00\r\x00\n\x00"), EnvConfigFile: writeFile(t, "{}")}
	cfg := load("", env)
	assert.Empty(t, cfg.Findings)
	assert.Equal(t, "ab", string(cfg.Token))
	assert.ElementsMatch(t, []string{env[EnvTokenFile], env[EnvConfigFile]}, cfg.Files)
	assert.ElementsMatch(t, []string{"/no/a", "/no/b"}, load("", vars{EnvTokenFile: "/no/a", EnvConfigFile: "/no/b"}).Files)
}

func TestLegacyUserDataIsDecodedOnce(t *testing.T) {
	const script, talos = "#!/bin/sh\necho hi\n\n", "version: v1alpha1\nmachine: {}\n"
	encoded := base64.StdEncoding.EncodeToString([]byte(script))
	for value, want := range map[string]string{
		encoded: script, strings.TrimRight(encoded, "="): script, script: script, talos: talos,
		base64.StdEncoding.EncodeToString([]byte(encoded)): encoded,
	} {
		cfg := load("", vars{envCloudInit: value, envImage: "debian-13"}, webFlag)
		require.Empty(t, cfg.Findings)
		assert.Equal(t, want, string(cfg.Pools[0].UserData))
	}
}

func TestMessagesHideMisplacedSecrets(t *testing.T) {
	token, script := strings.Repeat("SECRET12", 8), `"#!/bin/sh\njoin SECRET"`
	for _, cfg := range []*model.Config{
		load("", vars{EnvTokenFile: token, EnvConfigFile: `{"cloudInit": "SECRET"}`}),
		load("", vars{EnvConfigFile: token + token, "HCLOUD_PUBLIC_IPV4": token, EnvToken: "Bearer SECRET"}),
		load("", vars{envCloudInit: "join --token=SECRET", EnvEndpoint: "ftp://user:SECRET@host"}),
		load(images+"nodeConfigs: {web: SECRET}", nil, webFlag),
		load(web("labels: SECRET, maxPods: "+script+", TOKEN=SECRET: 1, serverLabels: {a: "+script+"}, cloudInit: [SECRET]"), nil, webFlag),
	} {
		require.NotEmpty(t, cfg.Findings)
		assert.NotContains(t, fmt.Sprintf("%+v", cfg.Findings), "SECRET")
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(web("taints: ['a=b:NoSchedule', {key: a}], reserved: {cpu: 1}, fallbacks: [{location: ash}], subnetIPRange: 10.0.0.1/8"), webFlag, "5m")
	f.Add(`{"defaults": {"maxSize": 1, "serverType": "cax11", "location": "x", "serverLabels": {"a": "b"}}, "nodeConfigs": {"a.b": null}}`, "1:2", "20%")
	f.Add(layered, " 1:1:A:B:gpu", "on")
	f.Fuzz(func(t *testing.T, clusterConfig, nodes, value string) {
		env := vars{"HCLOUD_NETWORK": value, envTimeout: value, "HCLOUD_REQUEST_RESERVE": value, envCloudInit: value}
		cfg := load(clusterConfig, env, nodes)
		require.Equal(t, cfg, load(clusterConfig, env, nodes), "a reload must see no change")
		names := map[string]bool{"": true}
		for _, pool := range cfg.Pools {
			require.False(t, names[pool.Name])
			names[pool.Name] = true
			require.Empty(t, validation.IsValidLabelValue(pool.Name))
			require.NotEmpty(t, pool.Offerings)
			require.GreaterOrEqual(t, min(pool.MinSize, pool.MaxSize), 0)
			require.Positive(t, pool.MaxPods)
			require.Positive(t, pool.ReadyTimeout)
		}
	})
}
