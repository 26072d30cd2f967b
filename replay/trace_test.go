package replay

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
)

// arrival is one row of a trace.
type arrival struct {
	at  time.Duration
	pod harness.Pod
}

// longestTrace bounds arrivals and durations, in seconds.
const longestTrace = 31 * 24 * 3600

var columns = []string{"arrival_s", "duration_s", "cpu_millicores", "memory_mib"}

func readTrace(r io.Reader) (trace []arrival, err error) {
	rows, err := csv.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop))).ReadAll()
	if err != nil {
		return nil, err
	}
	if len(rows) < 2 {
		return nil, fmt.Errorf("want a header with %s, and a row for each pod", strings.Join(columns, ","))
	}
	column := func(name string) int {
		return slices.IndexFunc(rows[0], func(cell string) bool { return strings.EqualFold(strings.TrimSpace(cell), name) })
	}
	for line, row := range rows[1:] {
		var values [4]float64
		for i, name := range columns {
			at := column(name)
			if at < 0 {
				return nil, fmt.Errorf("the header has no column %s; want %s", name, strings.Join(columns, ","))
			}
			values[i], err = strconv.ParseFloat(strings.TrimSpace(row[at]), 64)
			if inRange := values[i] >= 0 && values[i] <= longestTrace; err != nil || !inRange {
				return nil, fmt.Errorf("row %d: %s is %q, want a number from 0 to %d", line+2, name, row[at], longestTrace)
			}
		}
		pod := harness.Pod{Duration: seconds(max(1, values[1])), Millicores: int64(values[2]), MiB: int64(values[3])}
		// Without the column, every pod may be evicted.
		if at := column("evictable"); at >= 0 {
			evictable, err := strconv.ParseBool(strings.TrimSpace(row[at]))
			if err != nil {
				return nil, fmt.Errorf("row %d: evictable is %q, want 0 or 1", line+2, row[at])
			}
			if !evictable {
				pod = asJob(pod)
			}
		}
		trace = append(trace, arrival{seconds(values[0]), pod})
	}
	slices.SortStableFunc(trace, func(a, b arrival) int { return cmp.Compare(a.at, b.at) })
	return trace, nil
}

// asJob also sets safe-to-evict to false, since the stock autoscaler would otherwise evict a Job's pod.
func asJob(pod harness.Pod) harness.Pod {
	pod.Owner, pod.Workload, pod.Pinned = harness.Job, "job", true
	return pod
}

func seconds(s float64) time.Duration { return time.Duration(math.Round(s)) * time.Second }

// burstyDay is half a day of CI: about every half hour, a burst of jobs of 3 to 13 minutes.
func burstyDay() (trace []arrival) {
	r := rand.New(rand.NewPCG(1, 1))
	for at := time.Minute; at < 12*time.Hour; at += seconds(1200 + 1200*r.Float64()) {
		for range 8 + r.IntN(12) {
			trace = append(trace, arrival{at, asJob(harness.Pod{Duration: seconds(180 + 600*r.Float64()), Millicores: 1800, MiB: 3600})})
		}
	}
	return trace
}

func TestReadTrace(t *testing.T) {
	trace, err := readTrace(strings.NewReader("\ufeffduration_s, arrival_s,cpu_millicores,memory_mib\r\n5,9,100,200\r\n0,1,1,1\r\n"))
	require.NoError(t, err)
	require.Equal(t, arrival{9 * time.Second, harness.Pod{Duration: 5 * time.Second, Millicores: 100, MiB: 200}}, trace[1])

	header := strings.Join(columns, ",") + ",evictable\n"
	trace, err = readTrace(strings.NewReader(header + "1,1,1,1,0\n2,1,1,1,1"))
	require.NoError(t, err)
	require.True(t, trace[0].pod.Pinned)
	require.False(t, trace[1].pod.Pinned)

	for text, want := range map[string]string{
		"": "want a header", "a;b\n1;2": "no column arrival_s", header + "1,x,1,1,1": "row 2: duration_s", header + "1,1,1,1,2": "row 2: evictable",
	} {
		_, err := readTrace(strings.NewReader(text))
		require.ErrorContains(t, err, want)
	}
}
