package charts_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr/testr"
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// exported runs the provider until it has exported every metric that it declares.
func exported(t *testing.T) []*dto.MetricFamily {
	t.Helper()
	file := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(file, []byte(`
imagesForArch: {amd64: ubuntu-24.04}
defaults: {maxSize: 5, serverType: cx33, location: fsn1, cloudInit: "#cloud-config"}
nodeConfigs: {web: {}}
`), 0o600))
	env := map[string]string{"HCLOUD_TOKEN": sim.Token, "HCLOUD_ENDPOINT": sim.Endpoint, "HCLOUD_CLUSTER_CONFIG_FILE": file}
	cfg, err := hetzner.LoadClusterConfig(nil, func(name string) string { return env[name] })
	require.NoError(t, err)

	registry := prometheus.NewPedanticRegistry()
	var families []*dto.MetricFamily
	synctest.Test(t, func(t *testing.T) {
		cloud := sim.New(sim.Options{})
		_, err := cloud.AddServer(sim.ServerSpec{Name: "unclaimed", Labels: map[string]string{model.PoolLabel: "web"}, Age: 24 * time.Hour})
		require.NoError(t, err)
		provider, err := hetzner.New(cfg, hetzner.Options{Transport: cloud, Registerer: registry, Logger: testr.New(t)})
		require.NoError(t, err)
		defer provider.Cleanup()
		launch := func() {
			require.NoError(t, provider.Refresh(t.Context()))
			require.NoError(t, provider.NodeGroup("web").IncreaseSize(t.Context(), 1))
			time.Sleep(25 * time.Second)
		}

		launch()
		var node corev1.Node
		node.Name, node.Spec.ProviderID = cloud.Servers()[1].Name, fmt.Sprintf("hcloud://%d", cloud.Servers()[1].ID)
		require.NotNil(t, provider.NodeGroupForNode(&node))
		cloud.SetFate(sim.First(1, "web", sim.Fate{Fail: sim.CommandStart}))
		launch()

		families, err = registry.Gather()
		require.NoError(t, err)
	})

	declared := make(chan *prometheus.Desc, 1000)
	registry.Describe(declared)
	require.Len(t, families, len(declared), "the run above must bring out every metric")
	return families
}

// labelValues returns the values that each label of a metric has taken.
func labelValues(family *dto.MetricFamily) map[string][]string {
	values := map[string][]string{}
	for _, metric := range family.GetMetric() {
		for _, label := range metric.GetLabel() {
			if !slices.Contains(values[label.GetName()], label.GetValue()) {
				values[label.GetName()] = append(values[label.GetName()], label.GetValue())
			}
		}
	}
	return values
}

func TestGeneratedMetricsTable(t *testing.T) {
	const path = "../docs/metrics.md"
	table := "| Name | Type | Labels | Meaning |\n| --- | --- | --- | --- |\n"
	for _, family := range exported(t) {
		var labels []string
		for _, label := range family.GetMetric()[0].GetLabel() {
			labels = append(labels, "`"+label.GetName()+"`")
		}
		table += fmt.Sprintf("| `%s` | %s | %s | %s |\n",
			family.GetName(), strings.ToLower(family.GetType().String()), strings.Join(labels, ", "), family.GetHelp())
	}
	parts := regexp.MustCompile(`(?s)\A(.*<!-- Generated[^\n]*\n).*(<!-- End .*)`).FindStringSubmatch(string(read(t, path)))
	require.NotNil(t, parts, "the table's markers are missing")
	assertCurrent(t, path, parts[1]+"\n"+table+"\n"+parts[2])
}
