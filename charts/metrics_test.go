package charts_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// exported runs the provider until it has exported every metric that it declares.
func exported(t *testing.T) []*dto.MetricFamily {
	t.Helper()
	const pool = "nodeConfigs:\n  web: {maxSize: 1, serverType: cx23, location: fsn1}\n"
	var families []*dto.MetricFamily
	declared := make(chan *prometheus.Desc, 1000)
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Configure(harness.BaseConfig + pool)
		w.AddServer(sim.ServerSpec{Name: "unclaimed", Labels: map[string]string{model.PoolLabel: "web"}, Age: 24 * time.Hour})
		w.ConnectKubernetes()
		w.Boot()
		a := harness.NewAutoscaler(w)
		a.Submit(2, harness.Pod{Millicores: 1500})
		a.Run(3 * time.Minute)
		a.Annotate(w.Cloud.Servers()[1].ID, model.ReplaceAnnotation, "true")
		w.Cloud.SetStock("cx23", "fsn1", 0)
		w.Configure(harness.BaseConfig + strings.Replace(pool, "maxSize: 1", "maxSize: 2", 1))
		a.Run(90 * time.Second)

		var err error
		families, err = w.Registry.Gather()
		w.NoError(err)
		w.Registry.Describe(declared)
	})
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
