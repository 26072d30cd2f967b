package disrupt_test

import (
	"cmp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/podview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/disrupt"
)

func TestWhichMethodProposesWhat(t *testing.T) {
	const (
		plain         = "serverType: cx23"
		keptCurrent   = plain + ", replace: {outdated: true}"
		withFallback  = plain + ", fallbacks: [{serverType: cpx22}]"
		list          = "serverTypes: [cx23, cx33, cx43]"
		consolidating = list + ", replace: {consolidate: true}"
		// mayBegin is said of a replacement that nothing else holds up, since no inspection is answered here.
		mayBegin = "waits for a check of its pods"
		// hourEnds leaves five minutes of the paid hour.
		hourEnds = 25 * time.Minute
	)
	type change func(*world, *disrupt.Node)
	down := func(_ *world, n *disrupt.Node) { n.Kube.Readiness = model.WasReady }
	empty := func(_ *world, n *disrupt.Node) { n.Load = podview.Load{} }
	requested := func(_ *world, n *disrupt.Node) { n.Kube.Request = model.DrainRequested }
	obstructed := func(w *world, _ *disrupt.Node) { w.obstructed = true }
	second := func(w *world, _ *disrupt.Node) { w.addWorking("cx23", 1500) }
	builtWith := func(edit func(*model.Pool)) change {
		return func(w *world, n *disrupt.Node) {
			cfg, spec := w.pool.Project.Config, w.pool.Spec
			edit(&spec)
			n.Hash, n.Digests = model.SettingsHash(cfg, spec, n.Offering), model.SettingDigests(cfg, spec, n.Offering)
		}
	}
	oldUserData := builtWith(func(p *model.Pool) { p.UserData = "join v1" })
	flags := func(edit func(*autoscaler.Flags)) change {
		return func(w *world, _ *disrupt.Node) { edit(&w.pool.Project.Flags) }
	}
	podWaits := func(w *world, _ *disrupt.Node) {
		needs := &podview.Needs{Requests: model.Size{Millicores: 900}}
		w.pool.Project.Pods.Changed(&podview.Pod{UID: "b", State: podview.Unschedulable, Waiting: &podview.Waiting{UID: "b", Needs: needs}}, w.now)
	}

	// The node of each row is a cx23 with a pod of 1500m, and is judged after a minute, unless the row says otherwise.
	for name, c := range map[string]struct {
		pool, serverType string
		changes          []change
		after            time.Duration

		reason disrupt.Reason
		says   string
		kept   bool
	}{
		"a sound node": {pool: keptCurrent, after: time.Hour},

		"requested":                  {pool: plain, changes: []change{requested}, reason: disrupt.Requested, says: mayBegin},
		"requested at the maximum":   {pool: plain + ", maxSize: 1", changes: []change{requested}, reason: disrupt.Requested, says: mayBegin},
		"requested outside a window": {pool: plain + ", disruption: {windows: [{days: Sun}]}", changes: []change{requested}, reason: disrupt.Requested, says: mayBegin},
		"requested in a pause":       {pool: plain + ", disruption: {paused: true}", changes: []change{requested}, reason: disrupt.Requested, says: "paused"},
		"requested with scale-down off": {
			pool: plain, changes: []change{requested, flags(func(f *autoscaler.Flags) { f.ScaleDownEnabled = false })}, reason: disrupt.Requested, says: "--scale-down-enabled=false",
		},

		"down for 19 minutes": {pool: plain, changes: []change{down}, after: 19 * time.Minute, reason: disrupt.Dead, says: "in case it comes back"},
		"dead at the minimum": {pool: plain + ", minSize: 1", changes: []change{down}, after: 21 * time.Minute, reason: disrupt.Dead, says: mayBegin},
		"dead, never":         {pool: plain + ", replace: {notReadyFor: never}", changes: []change{down}, after: time.Hour},
		"dead under a patient autoscaler": {
			pool: plain, changes: []change{down, flags(func(f *autoscaler.Flags) { f.UnreadyTime = 24 * time.Hour })}, after: time.Hour, reason: disrupt.Dead, says: "in case it comes back",
		},
		"dead with a local volume": {
			pool: plain, changes: []change{down, func(_ *world, n *disrupt.Node) { n.LocalVolume = "pv-data" }}, after: time.Hour, reason: disrupt.Dead, says: "blocked: it holds the local",
		},
		"switched off": {
			pool: plain, changes: []change{down, func(_ *world, n *disrupt.Node) { n.Status = model.Off }}, after: time.Hour, reason: disrupt.Dead, says: "blocked: its server is switched off",
		},
		"down in a partition": {pool: plain, changes: []change{down, second, func(w *world, _ *disrupt.Node) { down(w, w.nodes[1]) }}, after: time.Hour},
		"drained and left": {
			pool: plain, changes: []change{empty, func(_ *world, n *disrupt.Node) {
				n.Kube.Taints = []corev1.Taint{{Key: autoscaler.DeletionTaint, Value: "0"}}
			}},
			reason: disrupt.Abandoned, says: "has drained it and not deleted it",
		},

		"out of date":                  {pool: keptCurrent, changes: []change{oldUserData}, reason: disrupt.Outdated, says: "(user data); " + mayBegin},
		"out of date, by default":      {pool: plain, changes: []change{oldUserData}},
		"out of date outside a window": {pool: keptCurrent + ", disruption: {windows: [{days: Sun}]}", changes: []change{oldUserData}, reason: disrupt.Outdated, says: "the window that opens"},
		"out of date and dead":         {pool: keptCurrent, changes: []change{oldUserData, down}, after: time.Hour, reason: disrupt.Dead, says: mayBegin},
		"a new server label":           {pool: keptCurrent + ", serverLabels: {team: shop}", changes: []change{builtWith(func(p *model.Pool) { p.ServerLabels = nil })}},
		"older than maxAge":            {pool: plain + ", replace: {maxAge: 48h}", reason: disrupt.Aged, says: mayBegin},
		"younger than maxAge":          {pool: plain + ", replace: {maxAge: 49h}"},

		"empty within its hour":          {pool: plain, changes: []change{empty}, after: hourEnds, kept: true},
		"empty as its hour ends":         {pool: plain, changes: []change{empty}, after: 28 * time.Minute, reason: disrupt.Empty},
		"empty at the minimum":           {pool: plain + ", minSize: 1", changes: []change{empty}, after: 28 * time.Minute},
		"empty and in the way":           {pool: plain, changes: []change{empty, obstructed}, after: 2 * time.Minute, reason: disrupt.Empty},
		"empty for less than one minute": {pool: plain, changes: []change{empty, obstructed}, after: 50 * time.Second, kept: true},

		"a fallback within its hour":  {pool: withFallback, serverType: "cpx22", reason: disrupt.Fallback, says: "the end of its paid hour"},
		"a fallback as its hour ends": {pool: withFallback, serverType: "cpx22", after: hourEnds, reason: disrupt.Fallback, says: mayBegin},
		"a fallback on the old price": {
			pool: withFallback, serverType: "cpx22", changes: []change{func(_ *world, n *disrupt.Node) { n.CreatedAt = n.CreatedAt.AddDate(-1, 0, 0) }},
			after: hourEnds, reason: disrupt.Fallback, says: "blocked: it may be on an older and lower price",
		},

		"too large":                  {pool: consolidating, serverType: "cx43", after: hourEnds, reason: disrupt.Downsize, says: "fit a cx23, which saves 10.00 EUR"},
		"too large within its hour":  {pool: consolidating, serverType: "cx43"},
		"too large, by default":      {pool: list, serverType: "cx43", after: hourEnds},
		"too large with a Job":       {pool: consolidating, serverType: "cx43", changes: []change{func(_ *world, n *disrupt.Node) { n.Load.Jobs = 1 }}, after: hourEnds},
		"two that fit one":           {pool: consolidating, changes: []change{second}, after: hourEnds, reason: disrupt.Merge, says: "fit one cx33, which saves 3.00 EUR"},
		"two at the minimum":         {pool: consolidating + ", minSize: 2", changes: []change{second}, after: hourEnds},
		"two, of which one is young": {pool: consolidating, changes: []change{second, func(w *world, _ *disrupt.Node) { w.nodes[1].CreatedAt = start.Add(-23 * time.Hour) }}, after: hourEnds},
		"a pod waits at the maximum": {pool: consolidating + ", maxSize: 1", changes: []change{podWaits, obstructed}, reason: disrupt.Upsize, says: "a cx33 holds them"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.pool)
			n := w.addWorking(cmp.Or(c.serverType, "cx23"), 1500)
			for _, change := range c.changes {
				change(w, n)
			}
			w.pass(cmp.Or(c.after, time.Minute))
			outlook := w.queue.Outlook(n.ID)
			assert.Equal(t, c.reason, disrupt.Reason(outlook.ReplaceReason))
			assert.Contains(t, outlook.Replacement, c.says)
			assert.Equal(t, c.kept, outlook.Kept)
		})
	}
}
