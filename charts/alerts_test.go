package charts_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/yaml"
)

const (
	alertsFile    = chart + "/files/alerts.yaml"
	dashboardFile = chart + "/files/dashboard.json"
)

type rule struct{ Alert, Expr string }

func alertRules(t *testing.T) []rule {
	t.Helper()
	var file struct{ Groups []struct{ Rules []rule } }
	require.NoError(t, yaml.Unmarshal(read(t, alertsFile), &file))
	require.Len(t, file.Groups, 1)
	return file.Groups[0].Rules
}

func TestAlerts(t *testing.T) {
	const cases = "testdata/alerts_test.yaml"
	for _, rule := range alertRules(t) {
		assert.Contains(t, string(read(t, cases)), "- alertname: "+rule.Alert+"\n", "no case makes it fire")
		assert.Contains(t, string(read(t, "../docs/metrics.md")), "| `"+rule.Alert+"` |")
	}
	_, err := run(t, "", "promtool", "test", "rules", cases)
	require.NoError(t, err)
}
