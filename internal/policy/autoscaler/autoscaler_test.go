package autoscaler_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
)

func at(second int64) time.Time { return time.Unix(1e9+second, 0) }

func TestKindOf(t *testing.T) {
	reason := func(r string) map[string]string {
		return map[string]string{"k8s.io/cluster-autoscaler/fake-node-reason": r}
	}
	for _, tc := range []struct {
		meta       metav1.ObjectMeta
		providerID string
		want       autoscaler.NodeKind
	}{
		{metav1.ObjectMeta{Name: "web-1"}, "hcloud://1", autoscaler.RealNode},
		{metav1.ObjectMeta{}, "", autoscaler.RealNode},
		{metav1.ObjectMeta{Annotations: reason("create-error")}, "hcloud-pending://web-1", autoscaler.FailedNode},
		{metav1.ObjectMeta{Annotations: reason("unregistered")}, "hcloud://1", autoscaler.PlaceholderNode},
		{metav1.ObjectMeta{}, "hcloud-pending://web-1", autoscaler.PlaceholderNode},
		{metav1.ObjectMeta{Name: "hcloud://1"}, "hcloud://1", autoscaler.PlaceholderNode},
		{metav1.ObjectMeta{Name: "template-node-for-web-1"}, "", autoscaler.PlaceholderNode},
		{metav1.ObjectMeta{Labels: map[string]string{"cluster-autoscaler.kubernetes.io/template-node": "true"}}, "", autoscaler.PlaceholderNode},
	} {
		assert.Equal(t, tc.want, autoscaler.KindOf(&corev1.Node{ObjectMeta: tc.meta, Spec: corev1.NodeSpec{ProviderID: tc.providerID}}), tc)
	}
}

func TestSilence(t *testing.T) {
	for _, tc := range []struct {
		seconds                int64
		blocked, calling, gone bool
	}{{14, false, true, false}, {15, false, false, false}, {299, false, false, false}, {300, false, false, true}, {900, true, true, false}} {
		var p autoscaler.Presence
		p.Called(at(0))
		if tc.blocked {
			p.Block()
		}
		assert.Equal(t, tc.calling, p.Calling(at(tc.seconds)), tc)
		assert.Equal(t, tc.gone, p.Gone(at(tc.seconds)), tc)
	}
}

func TestTheLastCallEndsAnAbsence(t *testing.T) {
	for name, tc := range map[string]struct {
		calls []int64
		want  bool
	}{
		"first call":         {[]int64{0}, true},
		"short silence":      {[]int64{0, 29}, false},
		"long silence":       {[]int64{0, 30}, true},
		"long scan interval": {[]int64{0, 60, 120, 180}, false},
		"second absence":     {[]int64{0, 140, 150, 260}, true},
		"well beyond that":   {[]int64{0, 60, 120, 210}, true},
		"interval forgotten": {[]int64{0, 60, 120, 130, 140, 150, 160, 220}, true},
	} {
		var p autoscaler.Presence
		var returned bool
		for _, second := range tc.calls {
			returned = p.Called(at(second))
			p.BeginLoop()
		}
		assert.Equal(t, tc.want, returned, name)
		assert.Equal(t, tc.want, p.AwaySince(at(tc.calls[len(tc.calls)-1]-1)), name)
	}
}

func TestLeavingOutlastsABlockedCall(t *testing.T) {
	var p autoscaler.Presence
	p.Called(at(0))
	p.Block()
	p.Left()
	p.Unblock(at(1))
	assert.True(t, p.Gone(at(1)))
}

func TestPause(t *testing.T) {
	// loop has judged its nodes, and then read the sizes so many times more.
	loop := func(rechecks int) (l autoscaler.Loop) {
		l.OptionsRead("web", 2, func() bool { return false })
		for range rechecks {
			l.SizeRead("web")
		}
		return l
	}
	asked := autoscaler.Loop{Asked: true}
	for name, tc := range map[string]struct {
		loops []autoscaler.Loop
		want  bool
	}{
		"after a scale-up":          {[]autoscaler.Loop{asked}, true},
		"sizes not read again":      {[]autoscaler.Loop{loop(0)}, true},
		"sizes read again":          {[]autoscaler.Loop{asked, loop(1)}, false},
		"no node judged":            {[]autoscaler.Loop{asked, {}}, false},
		"a loop that deleted":       {[]autoscaler.Loop{loop(2), asked, loop(1)}, false},
		"one read more, for minima": {append(slices.Repeat([]autoscaler.Loop{loop(2)}, 6), asked, loop(1)), true},
	} {
		var p autoscaler.Pause
		for i, l := range tc.loops {
			p.Next(l, at(int64(10*i)))
		}
		assert.Equal(t, tc.want, p.Running, name)
	}
}
