package dropin

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
)

func TestParseArguments(t *testing.T) {
	words := strings.Fields
	for line, want := range map[string]arguments{
		"":                                   {},
		"--cloud-provider=hetzner --nodes=a": {nodes: words("a")},
		"--cloud-provider hetzner --nodes a,b --nodes=c=d": {nodes: words("a,b c=d")},
		"--cloud_provider=hetzner --cloud_config x":        {cloudConfig: "x"},
		"--cloud-provider=aws --cloud-provider=hetzner":    {},
		"--expander price --nodes=a --leader-elect --max_inactivity=1s": {expander: "price",
			nodes: words("a"), passed: words("--expander price --leader-elect --max_inactivity=1s"),
		},
		"--nodes-total=3 --max-nodes-per-scaleup 4 nodes": {passed: words("--nodes-total=3 --max-nodes-per-scaleup 4 nodes")},
		"--kubeconfig /k --namespace=ca --address :9": {
			kubeconfig: "/k", namespace: "ca", address: ":9", passed: words("--kubeconfig /k --namespace=ca --address :9"),
		},
		"--namespace --nodes=a":         {namespace: "--nodes=a", passed: words("--namespace --nodes=a")},
		"--nodes=a -- --nodes=b --help": {nodes: words("a"), passed: words("-- --nodes=b --help")},
		"--v=4":                         {verbosity: 4, passed: words("--v=4")},
		"--v 4":                         {verbosity: 4, passed: words("--v 4")},
		"-v 4":                          {verbosity: 4, passed: words("-v 4")},
		"-v=4":                          {verbosity: 4, passed: words("-v=4")},
		"-v4":                           {verbosity: 4, passed: words("-v4")},
		"-v=300":                        {verbosity: 255, passed: words("-v=300")},
		"--v=loud --vmodule=x=1":        {passed: words("--v=loud --vmodule=x=1")},
	} {
		want.address, want.expander = cmp.Or(want.address, ":8085"), cmp.Or(want.expander, "least-waste")
		want.variables, want.autoscaler = config.Flags{}, hetzner.StockAutoscalerFlags()
		assert.Equal(t, want, parseArguments(words(line)), line)
	}
}

func TestAutoscalerFlagsAreReadAndPassedOn(t *testing.T) {
	type flags = hetzner.AutoscalerFlags
	for line, change := range map[string]func(*flags){
		"--scale-down-enabled=false":                  func(f *flags) { f.ScaleDownEnabled = false },
		"--scale_down_unready_time 24h":               func(f *flags) { f.UnreadyTime = 24 * time.Hour },
		"--max-nodes-total=3 --max-nodes-total 4":     func(f *flags) { f.MaxNodesTotal = 4 },
		"--cores-total 2:64":                          func(f *flags) { f.CoresTotal.Min, f.CoresTotal.Max = 2, 64 },
		"--drain-priority-config 100:20,0:900":        func(f *flags) { f.PriorityGraceSeconds = 900 },
		"--scale-down-enabled --min-replica-count=2":  func(f *flags) { f.MinReplicas = 2 },
		"--scale-down-enabled=0 --scale-down-enabled": func(*flags) {},
		"--skip-nodes-with-local-storage false":       func(*flags) {},
		"-- --scale-down-enabled=false":               func(*flags) {},
	} {
		want := hetzner.StockAutoscalerFlags()
		change(&want)
		a := parseArguments(strings.Fields(line))
		assert.Equal(t, want, a.autoscaler, line)
		assert.Equal(t, strings.Fields(line), a.passed, line)
	}
}

func TestBadValueIsLeftToTheStockBinary(t *testing.T) {
	args := []string{"--scan-interval", "soon", "--cores-total=many"}
	assert.Equal(t, args, parseArguments(args).passed)
}

func TestVariablesCanBeFlags(t *testing.T) {
	a := parseArguments(strings.Fields("--hcloud-cluster-name prod --hcloud-public-ipv6 --v=1 --hcloud_network=a=b --hcloud-token=x"))
	assert.Equal(t, config.Flags{"HCLOUD_CLUSTER_NAME": "prod", "HCLOUD_PUBLIC_IPV6": "true", "HCLOUD_NETWORK": "a=b"}, a.variables)
	assert.Equal(t, []string{"--v=1", "--hcloud-token=x"}, a.passed, "the stock binary refuses it")
}

func TestArgumentsThatNeedNoProvider(t *testing.T) {
	for _, line := range []string{
		"--help", "-h", "--nodes=a --help=true",
		"--cloud-provider=aws", "--cloud-provider externalgrpc", "--cloud-provider=", "--cloud-provider=hetzner --cloud_provider=gce",
		"--nodes", "--cloud-provider=hetzner --kubeconfig", "--scan-interval",
	} {
		assert.True(t, parseArguments(strings.Fields(line)).stockOnly, line)
	}
}
