package spelling

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBool(t *testing.T) {
	for want, texts := range map[bool]string{true: "1 t T true True TRUE yes Y ON enabled", false: "0 f F false False FALSE No n off disabled"} {
		for text := range strings.FieldsSeq(texts) {
			got, err := Bool(text + "\r\n")
			require.NoError(t, err, text)
			assert.Equal(t, want, got, text)
		}
	}
	_, err := Bool("${on}")
	require.Error(t, err)
}

func TestDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"5": 5 * time.Minute, "+5": 5 * time.Minute, "0": 0, "5M": 5 * time.Minute, " 5 minutes\n": 5 * time.Minute,
		"00:05:00": 5 * time.Minute, "1h 30min": 90 * time.Minute, "1.5h": 90 * time.Minute,
		"5m0s": 5 * time.Minute, "2.5": 150 * time.Second, "250ms": 250 * time.Millisecond, "1 day": 24 * time.Hour,
		"1,5h": 90 * time.Minute, "1.125h": 4050 * time.Second, "1h,5m": 65 * time.Minute, "2w": 14 * day, "1 Week and 2 days": 9 * day, "3 months": 90 * day, "1y": 365 * day,
	} {
		got, err := Duration(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "-5", "m", "5 moons", "1h30", "1,500h", "5:00", "1e9", "99999999999999999999h"} {
		_, err := Duration(text)
		require.ErrorIs(t, err, errDuration, text)
	}
	for _, text := range []string{"PT5M", "P1D"} {
		_, err := Duration(text)
		require.ErrorContains(t, err, "not ISO 8601", text)
	}
}

func FuzzDuration(f *testing.F) {
	for _, seed := range []string{"5", "1h 30min", "00:05:00", ".5s"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := Duration(text)
		require.GreaterOrEqual(t, got, time.Duration(0))
		// Where Go's own syntax applies too, the two must agree.
		if want, goErr := time.ParseDuration(text); err == nil && goErr == nil {
			require.InDelta(t, float64(want), float64(got), float64(time.Millisecond))
		}
	})
}

func TestNearest(t *testing.T) {
	names := []string{"labels", "taints", "cloudInit", "serverLabels", "cx23", "cx33", "shop-jobs"}
	for word, want := range map[string]string{
		"lables": "labels", "taint": "taints", "cloud_init": "cloudInit", "server-labels": "serverLabels",
		"cx22": "cx23", "jobs": "shop-jobs", "owner": "", "x": "", "": "", "-": "",
	} {
		assert.Equal(t, want, Nearest(word, names), word)
	}
}

func TestQuoteHidesWhatCouldBeASecret(t *testing.T) {
	for _, text := range []string{
		"", "NoSchedul", "4O", "-1", "1,5h", "5:00", "600 MB", "5 months", "10.0.0.0/33", "cost centre", "a\tb", " web\r\n",
		"“cx23”", "cx23\u200b", "${MAX_SIZE}", "<name>", "scaleDownUtilizationThreshold", "1234567890123456789",
	} {
		assert.Equal(t, strconv.Quote(text), Quote(text))
	}
	for _, text := range []string{
		strings.Repeat("t", 64), "a\nb", "TOKEN=abc", "export TOKEN", "join abc123", "echo my secret", "curl example.com|sh",
		"K10abc::server:xyz", "token: abc", "abcdef.0123456789abcdef", "c2VjcmV0IHRva2VuIGhlcmU", "hunter2!", "/opt/join",
	} {
		assert.Equal(t, fmt.Sprintf("a text of %d bytes", len(text)), Quote(text))
	}
}
