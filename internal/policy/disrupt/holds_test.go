package disrupt

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAutoscalerGetsNoTurnBetweenTwoReplacements(t *testing.T) {
	movedAt := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, tt := range []struct {
		unneededTime, later time.Duration
		held                bool
	}{
		{0, 50 * time.Second, true},
		{0, time.Minute, false},
		{20 * time.Second, 30 * time.Second, true},
		{20 * time.Second, 40 * time.Second, false},
		{10 * time.Minute, time.Second, false},
	} {
		var cluster Cluster
		cluster.holdForMove(tt.unneededTime, movedAt)
		cluster.BeginLoop(movedAt.Add(tt.later))
		assert.Equal(t, tt.held, cluster.HoldsAll(), "%+v", tt)
	}
}
