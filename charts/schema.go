// Package charts holds the Helm chart.
package charts

import _ "embed"

// ValuesSchema is the JSON Schema by which Helm checks the chart's values.
//
//go:embed hcloud-autoscaler/values.schema.json
var ValuesSchema []byte
