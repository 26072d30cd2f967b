package offering_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

func TestLeast(t *testing.T) {
	free, one, full := offering.Limit{Headroom: 5}, offering.Limit{Headroom: 1}, offering.Limit{}
	probe, a, b := offering.Probe("p", "", false), offering.Closed("a", ""), offering.Probe("b", "", true)
	for _, tc := range [][3]offering.Limit{{free, probe, probe}, {probe, full, full}, {one, probe, probe}, {a, full, a}, {a, b, a}, {b, a, b}} {
		assert.Equal(t, tc[2], offering.Least(tc[0], tc[1]), tc)
	}
}

func TestMinimum(t *testing.T) {
	for _, tc := range []struct {
		minimum, turn int
		targets, want []int
	}{
		{2, 0, []int{5}, []int{2}},
		{0, 0, []int{2, 3}, []int{0, 0}},
		{5, 0, []int{2, 3}, []int{2, 3}},
		{3, 0, []int{2, 2, 2}, []int{2, 1, 0}},
		{3, 1, []int{2, 2, 2}, []int{1, 0, 2}},
		{3, 2, []int{2, 2, 2}, []int{0, 2, 1}},
		{3, 3, []int{2, 2, 2}, []int{2, 1, 0}},
	} {
		for own, want := range tc.want {
			assert.Equal(t, want, offering.Minimum(sum(tc.targets)-tc.minimum, tc.targets, own, tc.turn), tc)
		}
	}
}

func TestATurnOutlastsTheUnneededTime(t *testing.T) {
	for unneededTime, length := range map[time.Duration]time.Duration{0: 30 * time.Minute, time.Hour: 80 * time.Minute} {
		var turn offering.Turn
		start := time.Unix(1e9, 0)
		turn.Pass(unneededTime, start)
		turn.Pass(unneededTime, start.Add(length-time.Second))
		assert.Equal(t, 0, turn.Number)
		turn.Pass(unneededTime, start.Add(length))
		assert.Equal(t, 1, turn.Number)
	}
}

func sum(values []int) (n int) {
	for _, value := range values {
		n += value
	}
	return n
}
