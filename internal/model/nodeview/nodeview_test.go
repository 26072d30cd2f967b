package nodeview_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/nodeview"
)

var node = model.Node{Name: "web-1", ProviderID: "hcloud://1"}

func at(second int64) time.Time { return time.Unix(1e9+second, 0) }

func TestFind(t *testing.T) {
	for _, tc := range []struct {
		name, providerID  string
		found, registered bool
	}{
		{"renamed", "hcloud://1", true, true},
		{"WEB-1.example.com", "", true, false},
		{"web-1", "k3s://web-1", true, false},
		{"web-1", "hcloud://2", false, false},
		{"web-10", "", false, false},
	} {
		watched, shown := nodeview.New(""), nodeview.New("")
		watched.Changed(model.Node{Name: tc.name, ProviderID: tc.providerID}, at(0))
		shown.Show(tc.name, tc.providerID, at(0))
		for _, v := range []nodeview.View{watched, shown} {
			_, found := v.Find(&model.Server{ID: 1, Name: "web-1"})
			assert.Equal(t, tc.found, found, tc)
			assert.Equal(t, tc.registered, v.Registered(1), tc)
		}
	}
}

func TestAListDropsOnlyWhatIsOlderThanIt(t *testing.T) {
	for began, kept := range map[int64]bool{9: true, 11: false} {
		v := nodeview.New("")
		v.Changed(node, at(10))
		v.Listed(nil, at(began))
		assert.Equal(t, kept, v.Registered(1), began)
	}
}

func TestReadinessRemembersWhatWasSeen(t *testing.T) {
	for _, tc := range []struct{ first, then, want model.Readiness }{
		{model.Ready, model.NeverReady, model.WasReady},
		{model.NeverReady, model.WasReady, model.NeverReady},
		{model.WasReady, model.Ready, model.Ready},
	} {
		v, n := nodeview.New(""), node
		for _, n.Readiness = range []model.Readiness{tc.first, tc.then} {
			v.Changed(n, at(0))
		}
		got, _ := v.Watched(1)
		assert.Equal(t, tc.want, got.Readiness, tc)
	}
}

func TestAShownNodeIsForgottenAfterTwoLoopsAndFiveMinutes(t *testing.T) {
	for _, tc := range []struct {
		loops []int64
		kept  bool
	}{{[]int64{900}, true}, {[]int64{10, 300}, true}, {[]int64{10, 301}, false}} {
		v := nodeview.New("")
		v.BeginLoop(at(0))
		v.Show("web-1", "hcloud://1", at(0))
		for _, second := range tc.loops {
			v.BeginLoop(at(second))
		}
		v.Expire()
		assert.Equal(t, tc.kept, v.Registered(1), tc)
	}
}

func TestEvidenceSinceSecondTen(t *testing.T) {
	list := func(v *nodeview.View, second int64) { v.Listed([]model.Node{node}, at(second)) }
	loop := func(v *nodeview.View, second int64) { v.BeginLoop(at(second)); v.Show("a", "", at(second)) }
	for name, tc := range map[string]struct {
		events func(*nodeview.View)
		want   nodeview.Evidence
	}{
		"fresh list":             {func(v *nodeview.View) { list(v, 10) }, nodeview.Current},
		"old list":               {func(v *nodeview.View) { list(v, 9) }, nodeview.Stale},
		"old list, live watch":   {func(v *nodeview.View) { list(v, 9); v.Heard(at(15)) }, nodeview.Current},
		"failed list":            {func(v *nodeview.View) { list(v, 10); v.ListFailed("down") }, nodeview.Stale},
		"fresh loop":             {func(v *nodeview.View) { loop(v, 18) }, nodeview.Current},
		"loop still showing":     {func(v *nodeview.View) { loop(v, 19) }, nodeview.Stale},
		"loop before an absence": {func(v *nodeview.View) { loop(v, 18); v.ForgetLoops() }, nodeview.Stale},
		"empty loop":             {func(v *nodeview.View) { v.BeginLoop(at(15)); v.CompleteLoop() }, nodeview.Empty},
	} {
		v := nodeview.New("")
		tc.events(&v)
		assert.Equal(t, tc.want, v.Since(at(10), at(20)), name)
	}
}
