package autoscaler_test

import (
	"flag"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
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

func TestAnAbsenceIsLongerThanAScanAndALease(t *testing.T) {
	for _, tc := range []struct {
		scan, silence int64
		want          bool
	}{{10, 29, false}, {10, 30, true}, {60, 104, false}, {60, 105, true}} {
		p := autoscaler.Presence{ScanInterval: time.Duration(tc.scan) * time.Second}
		assert.True(t, p.Called(at(0)), "the first call ends one too")
		assert.Equal(t, tc.want, p.Called(at(tc.silence)), tc)
		assert.Equal(t, tc.want, p.AwaySince(at(1)), tc)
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

func TestLimitsOnTheWholeCluster(t *testing.T) {
	cluster, node := autoscaler.Totals{Nodes: 3, Size: model.Size{Millicores: 6000, MiB: 12 << 10}}, model.Size{Millicores: 2000, MiB: 4 << 10}
	for argument, want := range map[string]struct {
		headroom int
		mayLose  bool
	}{
		"--max-nodes-total=5":  {2, true},
		"--max-nodes-total=2":  {0, true},
		"--cores-total=0:9":    {1, true},
		"--cores-total=5:6":    {0, false},
		"--memory-total=8:24":  {3, true},
		"--memory-total=9:100": {22, false},
	} {
		flags, set := autoscaler.StockFlags(), flag.NewFlagSet("", flag.ContinueOnError)
		flags.Register(set)
		assert.False(t, flags.LimitsTotals())
		require.NoError(t, set.Parse([]string{argument}))
		assert.True(t, flags.LimitsTotals())
		headroom, culprit := flags.Headroom(cluster, node)
		assert.Equal(t, want.headroom, headroom, argument)
		assert.Equal(t, argument, culprit)
		assert.Equal(t, want.mayLose, flags.MayLose(cluster, node), argument)
	}
}
