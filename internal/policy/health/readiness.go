package health

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/nodeview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
)

const (
	// viewFreshFor is how old a view of Nodes may be for a pool to be blamed by it.
	viewFreshFor = 30 * time.Second
	// watchGrace is how long the watch may lack a Node before we go on without it.
	watchGrace = 30 * time.Second
)

// Works reports whether a registered server's Node takes pods, given the taints that
// keep them off it. Without Kubernetes, joining is all that we can see.
func Works(s *server.Server, nodes *nodeview.View, blocking []corev1.Taint, now time.Time) bool {
	if node, watched := nodes.Watched(s.ID); nodes.Problem() == "" && watched {
		return node.Readiness != model.NeverReady && len(blocking) == 0
	}
	return nodes.Problem() != "" || now.Sub(s.RegisteredAt) >= watchGrace
}

// KnownUnready reports whether a current view shows that a pending server has no Ready Node.
func KnownUnready(s *server.Server, nodes *nodeview.View, now time.Time) bool {
	since := now.Add(-viewFreshFor)
	if s.Phase() == server.Registered {
		_, watched := nodes.Watched(s.ID)
		return watched && nodes.HeardSince(since)
	}
	return (s.Origin == server.Ordered && !s.HasRun()) || nodes.Since(since, now) != nodeview.Stale
}
