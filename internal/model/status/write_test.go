package status

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWriteJSONGivesWhatEncodingJSONWould(t *testing.T) {
	node := Node{Labels: map[string]string{"role": "web"}}
	web := Pool{Name: "web", Groups: []Group{{ID: "web", Template: func() Node { return node }}, {ID: "web/overdue"}}}
	for _, pools := range [][]Pool{{}, {web}, {web, {Name: "ci"}}} {
		report := Report{Identity: "ours", Pools: pools}
		var got bytes.Buffer
		require.NoError(t, report.WriteJSON(&got))
		want, err := json.Marshal(report)
		require.NoError(t, err)
		assert.JSONEq(t, string(want), got.String())

		var read Report
		require.NoError(t, json.Unmarshal(got.Bytes(), &read))
		if len(pools) > 0 {
			assert.Equal(t, node, read.Pools[0].Groups[0].Template())
			assert.Nil(t, read.Pools[0].Groups[1].Template)
		}
	}
}
