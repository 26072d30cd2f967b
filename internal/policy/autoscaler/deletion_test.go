package autoscaler_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
)

func second(n int64) time.Time { return time.Unix(1_800_000_000+n, 0) }

func drainedSince(then time.Time) model.Node {
	return model.Node{Taints: []corev1.Taint{{Key: "ToBeDeletedByClusterAutoscaler", Value: fmt.Sprint(then.Unix())}}}
}

func TestDeletionIsRuledOutOnlyByAViewFromAfterTheLoop(t *testing.T) {
	var d autoscaler.Deletion
	d.Shown("web", true, second(0))
	assert.False(t, d.RuledOut(model.Node{}, second(5), second(5)), "its loop is still running")
	d.BeginLoop(second(10))
	for name, c := range map[string]struct {
		node        model.Node
		seenAt, now time.Time
		want        bool
	}{
		"the watch may lag":            {model.Node{}, second(10), second(20), false},
		"no taint in a later view":     {model.Node{}, second(15), second(20), true},
		"tainted":                      {drainedSince(second(5)), second(600), second(600), false},
		"tainted, and long given up":   {drainedSince(second(5)), second(1000), second(1000), true},
		"no Kubernetes":                {model.Node{}, time.Time{}, second(600), false},
		"no Kubernetes, and long over": {model.Node{}, time.Time{}, second(1000), true},
	} {
		assert.Equal(t, c.want, d.RuledOut(c.node, c.seenAt, c.now), name)
	}
}

func TestDeletionBeganElsewhereIfItsTaintIsOlderThanTheGroup(t *testing.T) {
	var d autoscaler.Deletion
	d.Shown("web", true, second(0).Add(time.Second/2))
	assert.False(t, d.BeganElsewhere(drainedSince(second(0))))
	d.Shown("web/cx23/fsn1/due", true, second(10))
	assert.True(t, d.BeganElsewhere(drainedSince(second(0))))
	assert.False(t, d.BeganElsewhere(model.Node{}))
}
