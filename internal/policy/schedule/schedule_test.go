package schedule

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWindowsFollowTheWallClock(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	windows := []Window{{EveryDay, 7 * 60, 19 * 60, berlin, 3}, {1 << time.Saturday, 22 * 60, 8 * 60, berlin, 5}}
	for utc, want := range map[string]int{ // The clocks go forward in the night to Sunday, 29 March.
		"03-28 05:54": 0, "03-28 05:55": 3, "03-28 17:59": 3, "03-28 18:00": 0, "03-28 21:00": 5, "03-29 01:00": 5,
		"03-29 05:59": 5, "03-29 06:00": 3, "03-29 17:00": 0, "03-29 21:00": 0, "03-30 04:55": 3,
	} {
		now, err := time.Parse("2006-01-02 15:04", "2026-"+utc)
		require.NoError(t, err)
		assert.Equal(t, want, Minimum(windows, now), utc)
	}
}
