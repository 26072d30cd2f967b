package charts_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/VictoriaMetrics/metricsql"
	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
)

// series holds the values of each label, by the name under which Prometheus stores a metric.
type series map[string]map[string][]string

// The run behind exported meets only one of the reasons.
var reasons = []status.Reason{
	status.OutOfStock, status.Quota, status.Full, status.Token, status.Config, status.APIError, status.StartFailed,
	status.Timeout, status.DeleteRefused, status.NotJoining, status.UserData, status.Fallback, status.Unlisted, status.Unused,
	status.NodesDying, status.Maximum, status.CostCap, status.ClusterLimit,
}

func scraped(t *testing.T) series {
	t.Helper()
	all := series{}
	for _, family := range exported(t) {
		name, labels := family.GetName(), labelValues(family)
		labels["job"], labels["instance"], labels["pod"] = nil, nil, nil
		if family.GetType() == dto.MetricType_HISTOGRAM {
			name, labels["le"] = name+"_bucket", nil
		}
		if labels["reason"] != nil {
			for _, reason := range reasons {
				labels["reason"] = append(labels["reason"], string(reason))
			}
		}
		all[name] = labels
	}
	// The run has one replacement. Every reason for one is among the removals, which start at zero.
	replacements := all["hcloud_autoscaler_pool_replacements"]
	replacements["reason"] = all["hcloud_autoscaler_removals_total"]["reason"]
	replacements["progress"] = append(replacements["progress"], "under-way", "blocked", "failing")
	return all
}

// check finds metrics, labels and label values that a query names and the provider lacks.
func (all series) check(query string) error {
	expr, err := metricsql.Parse(regexp.MustCompile(`\$__\w+`).ReplaceAllString(query, "5m"))
	if err != nil {
		return err
	}
	var errs []error
	have, named := map[string]bool{}, []string{}
	metricsql.VisitAll(expr, func(expr metricsql.Expr) {
		switch expr := expr.(type) {
		case *metricsql.AggrFuncExpr:
			named = append(named, expr.Modifier.Args...)
		case *metricsql.BinaryOpExpr:
			named = append(named, expr.GroupModifier.Args...)
		case *metricsql.MetricExpr:
			name, filters := expr.LabelFilterss[0][0].Value, expr.LabelFilterss[0][1:]
			if all[name] == nil {
				errs = append(errs, fmt.Errorf("no metric %s", name))
			}
			for label := range all[name] {
				have[label] = true
			}
			for _, filter := range filters {
				errs = append(errs, checkFilter(all[name], filter))
			}
		}
	})
	for _, label := range named {
		if !have[label] {
			errs = append(errs, fmt.Errorf("no label %s", label))
		}
	}
	return errors.Join(errs...)
}

func checkFilter(labels map[string][]string, filter metricsql.LabelFilter) error {
	values, ok := labels[filter.Label]
	if !ok {
		return fmt.Errorf("no label %s", filter.Label)
	}
	for value := range strings.SplitSeq(filter.Value, "|") {
		if isVariable := value == "$"+filter.Label; !isVariable && !slices.Contains(values, value) {
			return fmt.Errorf("no value %s of %s", value, filter.Label)
		}
	}
	return nil
}

// dashboardQueries turns legends and variables into groupings, so that their labels are checked too.
func dashboardQueries(t *testing.T) (queries []string) {
	t.Helper()
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr, LegendFormat string }
		}
		Templating struct {
			List []struct{ Type, Query string }
		}
	}
	require.NoError(t, json.Unmarshal(read(t, dashboardFile), &dashboard))
	require.NotEmpty(t, dashboard.Panels)
	for _, panel := range dashboard.Panels {
		require.NotEmpty(t, panel.Targets, panel.Title)
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
			for _, label := range regexp.MustCompile(`{{(\w+)}}`).FindAllStringSubmatch(target.LegendFormat, -1) {
				queries = append(queries, fmt.Sprintf("count by (%s) (%s)", label[1], target.Expr))
			}
		}
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries = append(queries, regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).ReplaceAllString(variable.Query, "count by ($2) ($1)"))
		}
	}
	return queries
}

func TestQueriesMatchTheMetrics(t *testing.T) {
	all, queries := scraped(t), dashboardQueries(t)
	for _, rule := range alertRules(t) {
		queries = append(queries, rule.Expr)
	}
	for _, query := range queries {
		assert.NoError(t, all.check(query), query)
	}
}

func TestWrongQueriesAreCaught(t *testing.T) {
	all := scraped(t)
	for query, want := range map[string]string{
		`rate(hcloud_autoscaler_launches[5m])`:                  "no metric hcloud_autoscaler_launches",
		`hcloud_autoscaler_active{pool="$pool"}`:                "no label pool",
		`sum by (group) (hcloud_autoscaler_pool_servers)`:       "no label group",
		`hcloud_autoscaler_pool_phase{phase="unhealthy"}`:       "no value unhealthy of phase",
		`hcloud_autoscaler_gate_closed{reason=~"quota|no-ram"}`: "no value no-ram of reason",
	} {
		assert.EqualError(t, all.check(query), want)
	}
}
