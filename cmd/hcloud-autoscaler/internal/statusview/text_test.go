package statusview

import (
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/disrupt"
)

var now = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

// fullReport sets every field, with suffix at the end of each text.
func fullReport(suffix string) status.Report {
	return status.Report{
		Time: now, Active: true, ListedAt: now.Add(-12 * time.Second), Currency: "EUR" + suffix,
		APIError: "timeout" + suffix, ReloadError: "bad JSON" + suffix,
		Findings: model.Findings{{Severity: model.Warning, Code: model.UnknownKey, Pool: "web" + suffix, Message: "100%s odd" + suffix}},
		Budget:   []status.Bucket{{Name: "api" + suffix, Limit: 3600, Remaining: 3400, Reserve: 720}},
		Pools: []status.Pool{{
			Name: "web" + suffix, Phase: status.Unhealthy, Since: now.Add(-5 * time.Minute), Reason: "no node came" + suffix,
			MinSize: 1, MaxSize: 9, TargetSize: 2, Cost: status.Cost{HourlyCost: 0.0128, MonthlyCost: 7.99, MonthlySurcharge: 2, MaxMonthlyCost: new(50.0)}, Notes: []string{"mind the gap" + suffix},
			StuckPods: map[status.Reason]int{status.OutOfStock: 10},
			Groups: []status.Group{
				{ID: "web" + suffix, ServerType: "cx23", Location: "fsn1", MinSize: 1, MaxSize: 2, TargetSize: 2, Offered: true, Gate: status.Gate{
					Reason: status.OutOfStock, Message: "sold out" + suffix, Until: now.Add(90 * time.Second),
				}},
				{ID: "web/cx33/hel1", ServerType: "cx33", Location: "hel1", MaxSize: 7, Offered: true, Gate: status.Gate{Headroom: 7}},
			},
			Servers: []status.Server{
				{Name: "web-1" + suffix, ID: 41, Group: "web", State: status.Running, AgeSeconds: 900, Outdated: true, Differs: []string{"user data"}, Problem: "overdue" + suffix,
					Load: &status.Load{Pods: 3, Requested: model.Size{Millicores: 500, MiB: 3000}, Allocatable: model.Size{Millicores: 2000, MiB: 4000}}},
				{Name: "web-2", Group: "web", State: status.Requested},
			},
			Failures: []status.Failure{{Time: now.Add(-time.Minute), Server: "web-0" + suffix, Reason: status.StartFailed, Message: "no boot" + suffix}},
		}, {
			Name: "old", Phase: status.Ready, Removed: true, Condition: status.Removed,
		}},
	}
}

func rendered(t *testing.T, report status.Report) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, Document{Report: report}.WriteText(&out))
	return out.String()
}

func TestTextShowsTheWholeReport(t *testing.T) {
	assert.Equal(t, `Provider at 2026-03-01T12:00:00Z: active
Servers listed 12s ago
API error: timeout
Reload failed, the last good configuration is in use: bad JSON
All pools: 0.0000 EUR an hour, 0.00 a month

RATE LIMIT  REQUESTS LEFT  OUT OF  KEPT FOR OTHER TOOLS
api         3400           3600    720

FINDING  CODE         POOL  MESSAGE
warning  unknown-key  web   100%s odd

Pool web: Unhealthy for 5m
  Reason: no node came
  Size 2 (min 1, max 9): 0.0128 EUR an hour, 7.99 a month, of which 2.00 is the surcharge for fallbacks (cap 50.00)
  Note: mind the gap
  Waiting: 10 pods for which no server can be bought (out-of-stock)

  TYPE  LOCATION  SERVERS  CAN BE BOUGHT
  cx23  fsn1      2        not for another 90s, since it is sold out: sold out
  cx33  hel1      0        yes

  SERVER  ID  TYPE  LOCATION  STATE      NODE  PODS  FULL  AGE  ADDRESSES  NOTE
  web-1   41  cx23  fsn1      running    -     3     75%   15m  -          out of date (user data); overdue
  web-2   -   cx23  fsn1      requested  -     -     -     0s   -

  FAILURE  SERVER  REASON        MESSAGE
  60s ago  web-0   start-failed  no boot

Pool old: Removed
  Removed from the configuration; its servers are left as they are
  Size 0 (min 0, max 0): 0.0000 EUR an hour, 0.00 a month
`, rendered(t, fullReport("")))
}

func TestTextGivesAReasonOfTheWholePoolOnce(t *testing.T) {
	const closing, protected = "nodes with pods stay until the next window, since this one is about to close", "its server has delete protection"
	staying := func(why string) status.Server {
		return status.Server{Outlook: status.Outlook{Stays: why, StaysWithPool: why != protected}}
	}
	blocked := status.Server{FailedDrains: 2, Outlook: status.Outlook{Stays: protected, Replacement: "to be replaced; blocked: " + protected}}
	pause := &status.Disruption{Paused: true}
	out := rendered(t, status.Report{Time: now, Pools: []status.Pool{
		{Disruption: pause, Notes: []string{pause.InWords("EUR", now)}, Servers: []status.Server{staying(disrupt.Paused), staying(disrupt.Paused)}},
		{Servers: []status.Server{staying(closing), staying(closing), staying(protected), blocked}},
	}})
	assert.Equal(t, 1, strings.Count(out, "paused"), out)
	assert.Equal(t, 1, strings.Count(out, closing), out)
	assert.Contains(t, out, "  stays, because "+protected+"\n")
	assert.Contains(t, out, "blocked: "+protected+"; 2 failed replacements\n")
}

func TestTextOfAStandby(t *testing.T) {
	out := rendered(t, status.Report{Time: now})
	assert.Contains(t, out, "on standby")
	assert.Contains(t, out, "No pools.")
	assert.NotContains(t, out, "listed")

	out = rendered(t, status.Report{Time: now, Pools: []status.Pool{{Name: "web", Condition: status.Blocked}}})
	assert.Contains(t, out, "Pool web: on standby\n")
}

func TestTextEscapesControlCharacters(t *testing.T) {
	out := rendered(t, fullReport("\x1b[2J\n\r\t\u009b\u202eä"))
	assert.Contains(t, out, `no node came\x1b[2J\n\r\t\u009b\u202eä`)
	assert.Equal(t, strings.Count(rendered(t, fullReport("")), "\n"), strings.Count(out, "\n"))
	assert.False(t, strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }), out)
}
