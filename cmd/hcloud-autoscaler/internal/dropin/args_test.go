package dropin

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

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
		"--expander price --nodes=a --leader-elect --scan_interval=1s": {expander: "price",
			nodes: words("a"), passed: words("--expander price --leader-elect --scan_interval=1s"),
		},
		"--nodes-total=3 --max-nodes-total 4 nodes": {passed: words("--nodes-total=3 --max-nodes-total 4 nodes")},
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
		want.variables = config.Flags{}
		assert.Equal(t, want, parseArguments(words(line)), line)
	}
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
		"--nodes", "--cloud-provider=hetzner --kubeconfig",
	} {
		assert.True(t, parseArguments(strings.Fields(line)).stockOnly, line)
	}
}
