package livecheck_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/livecheck"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

type verdicts map[int]livecheck.Verdict

var usual = verdicts{
	1: livecheck.Untestable, 2: livecheck.Untestable, 12: livecheck.Untestable,
	3: livecheck.Holds, 4: livecheck.Holds, 5: livecheck.Holds, 6: livecheck.Holds, 7: livecheck.Holds,
	8: livecheck.Holds, 9: livecheck.Holds, 10: livecheck.Holds, 11: livecheck.Holds, 13: livecheck.Holds,
}

func differs(numbers ...int) verdicts {
	v := verdicts{}
	for _, n := range numbers {
		v[n] = livecheck.Differs
	}
	return v
}

// project is a simulated project in which cax11 is sold out in hel1.
type project struct {
	*sim.Cloud
	t    *testing.T
	opts livecheck.Options
}

func inProject(t *testing.T, name string, opts sim.Options, test func(*testing.T, *project)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		synctest.Test(t, func(t *testing.T) {
			p := &project{sim.New(opts), t, livecheck.Options{MaxServers: livecheck.DefaultServers, Timeout: livecheck.DefaultTimeout, Log: io.Discard}}
			p.SetAvailable("cax11", "hel1", false)
			p.SetStock("cax11", "hel1", 0)
			test(t, p)
		})
	})
}

func (p *project) client() *api.Client { return api.New(sim.Token, sim.Endpoint, 0, p.Cloud) }

// run runs the checks, and demands what must be true however they went.
func (p *project) run(ctx context.Context) livecheck.Report {
	t := p.t
	t.Helper()
	var log strings.Builder
	p.opts.Log = &log
	report, err := livecheck.Run(ctx, p.client(), p.opts)
	require.NoError(t, err)
	require.NoError(t, report.CleanUpError)
	assert.Empty(t, p.leftovers())
	assert.LessOrEqual(t, len(p.Created()), min(p.opts.MaxServers, report.Servers))

	markdown := report.Markdown("v1")
	for _, secret := range []string{sim.Token[:12], sim.RootPassword} {
		assert.NotContains(t, markdown+log.String(), secret)
	}
	assert.NotRegexp(t, `live-check-|\d{5}|\d+\.\d+\.\d+|\.invalid`, markdown)
	for _, s := range p.Created() {
		assert.NotContains(t, markdown, strconv.FormatInt(s.ID, 10))
	}
	return report
}

// leftovers lists what the project has once all delayed requests have taken effect.
func (p *project) leftovers() (left []string) {
	p.Heal()
	time.Sleep(time.Hour)
	ctx, client := p.t.Context(), p.Client()
	add := func(kind string, n int, err error) {
		require.NoError(p.t, err)
		if n > 0 {
			left = append(left, fmt.Sprint(n, " ", kind))
		}
	}
	add("servers", len(p.Servers()), nil)
	add("groups", len(p.PlacementGroups()), nil)
	networks, err := client.Network.All(ctx)
	add("networks", len(networks), err)
	addresses, err := client.PrimaryIP.All(ctx)
	add("addresses", len(addresses), err)
	snapshots, err := client.Image.AllWithOpts(ctx, hcloud.ImageListOpts{Type: []hcloud.ImageType{hcloud.ImageTypeSnapshot}})
	add("snapshots", len(snapshots), err)
	return left
}

func expect(t *testing.T, report livecheck.Report, unusual verdicts) {
	t.Helper()
	want := maps.Clone(usual)
	maps.Copy(want, unusual)
	got := verdicts{}
	for _, result := range report.Results {
		got[result.Number] = result.Verdict
	}
	assert.Equal(t, want, got, report.Markdown("v1"))
}

func TestAllHoldOnTheSimulator(t *testing.T) {
	t.Parallel()
	inProject(t, "regular", sim.Options{}, func(t *testing.T, p *project) {
		report := p.run(t.Context())
		expect(t, report, nil)
		assert.True(t, report.Passed())
		assert.Equal(t, []string{"cx23 in fsn1"}, report.Offerings)
		assert.Len(t, p.Created(), report.Servers)
		assert.Less(t, p.Bill(), 0.20)
		t.Logf("%d requests, %.4f EUR\n%s", p.Counts().Total(), p.Bill(), report.Markdown("v1"))
	})
}

// TestEachQuirk finds the quirks by reflection, so that a new one is covered at once.
func TestEachQuirk(t *testing.T) {
	t.Parallel()
	values := map[string][]int64{
		"ListLag":       {int64(20 * time.Second)},
		"DeletedLinger": {int64(20 * time.Second)},
		"HistoryTTL":    {int64(time.Hour)},
		"StockOut":      {int64(sim.StockOutPlacementError), int64(sim.StockOutFailsCreate), int64(sim.StockOutFailsStart)},
	}
	for field := range reflect.TypeFor[sim.Quirks]().Fields() {
		try := func(name string, set func(reflect.Value)) {
			var quirks sim.Quirks
			set(reflect.ValueOf(&quirks).Elem().FieldByName(field.Name))
			underQuirks(t, name, quirks)
		}
		if field.Type.Kind() == reflect.Bool {
			try(field.Name, func(v reflect.Value) { v.SetBool(true) })
			continue
		}
		require.NotEmpty(t, values[field.Name], "give the quirk %s a value", field.Name)
		for _, value := range values[field.Name] {
			try(fmt.Sprint(field.Name, "=", value), func(v reflect.Value) { v.SetInt(value) })
		}
	}
}

func TestQuirksTogether(t *testing.T) {
	t.Parallel()
	for seed := range uint64(10) {
		underQuirks(t, fmt.Sprint(seed), sim.RandomQuirks(seed))
	}
}

func underQuirks(t *testing.T, name string, quirks sim.Quirks) {
	t.Helper()
	unusual := verdicts{}
	if quirks.Locks {
		unusual[5] = livecheck.Differs
	}
	if quirks.NoProgress {
		unusual[8] = livecheck.NotSeen
	}
	if quirks.StockOut != sim.StockOutRefused {
		unusual[11] = livecheck.Differs
	}
	opts := sim.Options{Quirks: quirks, ReadLatency: 100 * time.Millisecond, WriteLatency: 400 * time.Millisecond}
	inProject(t, name, opts, func(t *testing.T, p *project) { expect(t, p.run(t.Context()), unusual) })
}

func TestEachCheckCanFail(t *testing.T) {
	t.Parallel()
	ofArm := func(r sim.Request) bool { return r.ServerType == "45" }
	for name, c := range map[string]struct {
		opts  sim.Options
		fault *sim.Fault
		want  verdicts
	}{
		"listed late":          {opts: sim.Options{Quirks: sim.Quirks{ListLag: 35 * time.Second}}, want: differs(3)},
		"listed after minutes": {opts: sim.Options{Quirks: sim.Quirks{ListLag: 10 * time.Minute}}, want: differs(3)},
		"gone late":            {opts: sim.Options{Quirks: sim.Quirks{DeletedLinger: 35 * time.Second}}, want: differs(3)},
		"names repeat":         {opts: sim.Options{Deviations: sim.Deviations{DuplicateNames: true}}, want: differs(4)},
		"create locks":         {opts: sim.Options{Quirks: sim.Quirks{Locks: true}}, want: differs(5)},
		"addresses stay":       {opts: sim.Options{Deviations: sim.Deviations{KeepsAddresses: true}}, want: differs(5, 6)},
		"slow delete":          {opts: sim.Options{Deviations: sim.Deviations{SlowDelete: 20 * time.Second}}, want: differs(6)},
		"no server history":    {fault: &sim.Fault{Route: sim.ServerHistory, Omit: 1}, want: differs(7)},
		"no network history":   {fault: &sim.Fault{Route: sim.NetworkHistory, Omit: 1}, want: differs(7)},
		"slow and no progress": {opts: sim.Options{BootTime: 70 * time.Second, Quirks: sim.Quirks{NoProgress: true}}, want: differs(8)},
		"one rate limit":       {opts: sim.Options{RateLimit: sim.OneBucket}, want: differs(9)},
		"no rate limit":        {opts: sim.Options{RateLimit: sim.NoRateLimit}, want: differs(9)},
		"no price":             {opts: sim.Options{Deviations: sim.Deviations{RemovedTypesUnpriced: true}}, want: differs(10)},
		"unreadable type":      {fault: &sim.Fault{Route: sim.GetServerType, Refusal: &sim.Refusal{Status: 404, Code: "not_found"}}, want: differs(10)},
		"billed stock-out":     {opts: sim.Options{Quirks: sim.Quirks{StockOut: sim.StockOutFailsStart}}, want: differs(11)},
		"412 with a server": {
			opts:  sim.Options{Quirks: sim.Quirks{StockOut: sim.StockOutFailsStart}},
			fault: &sim.Fault{Match: ofArm, Refusal: sim.OutOfStock, Applied: true}, want: differs(11),
		},
		"new subnet error": {opts: sim.Options{Deviations: sim.Deviations{FullSubnetCode: "subnet_exhausted"}}, want: differs(13)},
	} {
		inProject(t, name, c.opts, func(t *testing.T, p *project) {
			if c.fault != nil {
				p.Inject(*c.fault)
			}
			report := p.run(t.Context())
			expect(t, report, c.want)
			assert.False(t, report.Passed())
		})
	}
	slow := sim.Options{Quirks: sim.Quirks{LateRelease: true}, Deviations: sim.Deviations{SlowDelete: 24 * time.Second}}
	inProject(t, "each part of a late release is timed", slow, func(t *testing.T, p *project) {
		assert.Equal(t, "out of the group after 40s; out of the subnet after 40s; free of addresses after 40s; able to reuse the name after 40s",
			p.run(t.Context()).Results[5].Evidence)
	})
}

func TestStock(t *testing.T) {
	t.Parallel()
	inProject(t, "the flag is wrong", sim.Options{}, func(t *testing.T, p *project) {
		p.SetStock("cax11", "hel1", sim.Unlimited)
		report := p.run(t.Context())
		expect(t, report, nil)
		assert.Contains(t, report.Results[10].Evidence, "started all the same")
	})
	inProject(t, "only an expensive type is flagged", sim.Options{}, func(t *testing.T, p *project) {
		p.SetAvailable("cax11", "hel1", true)
		p.SetAvailable("ccx63", "hel1", false)
		expect(t, p.run(t.Context()), verdicts{11: livecheck.NotSeen})
	})
	for _, form := range []sim.StockOutForm{sim.StockOutRefused, sim.StockOutFailsCreate} {
		inProject(t, fmt.Sprint("the cheapest runs out in form ", form), sim.Options{Quirks: sim.Quirks{StockOut: form}}, func(t *testing.T, p *project) {
			p.SetAvailable("cax11", "hel1", true)
			p.SetStock("cx23", "fsn1", 3)
			report := p.run(t.Context())
			expect(t, report, verdicts{11: livecheck.NotSeen})
			assert.Equal(t, []string{"cx23 in fsn1", "cx23 in nbg1"}, report.Offerings)
			assert.Len(t, report.StockOuts, 1)
		})
	}
	inProject(t, "Europe is closed", sim.Options{}, func(t *testing.T, p *project) {
		for _, location := range []string{"fsn1", "nbg1", "hel1"} {
			p.SetLocationDisabled(location, true)
		}
		report := p.run(t.Context())
		expect(t, report, nil)
		assert.Equal(t, []string{"cpx02 in sin"}, report.Offerings)
	})
	inProject(t, "nothing is in stock", sim.Options{}, func(t *testing.T, p *project) {
		p.Inject(sim.Fault{Route: sim.CreateServer, Refusal: sim.OutOfStock})
		report := p.run(t.Context())
		assert.Equal(t, livecheck.Finding{Verdict: livecheck.Unfinished, Evidence: "no cheap server type is in stock"}, report.Results[2].Finding)
	})
}
