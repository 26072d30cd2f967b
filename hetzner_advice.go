package hetzner

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/status"
)

// minimumPatience leaves the autoscaler a few loops to enforce a minimum by itself.
const minimumPatience = 2 * time.Minute

// advice holds what is logged once per pool and stays in its status.
type advice struct {
	missingLabels string
	belowMinimum  string
	belowSince    time.Time
}

// compareLabels tells users that `labels` only describes a node: applying them is the user data's job.
func (m *manager) compareLabels(s *server, node *corev1.Node) {
	p := s.pool
	if s.labelsCompared || s.outdated() {
		return
	}
	s.labelsCompared = true
	var missing []string
	for key, want := range p.spec.Labels {
		if got, ok := node.Labels[key]; !ok || got != want {
			missing = append(missing, key+"="+want)
		}
	}
	if len(missing) == 0 || p.missingLabels != "" {
		return
	}
	slices.Sort(missing)
	p.missingLabels = fmt.Sprintf("Node %s joined without the labels %q that the pool's template promises; only the user data can set them, as with the kubelet's --node-labels",
		node.Name, missing)
	m.log.Error(nil, "Node lacks labels of its pool", "pool", p.name, "advice", p.missingLabels)
}

func (m *manager) adviseOnMinimum(p *pool, now time.Time) {
	switch {
	case p.removed || p.target() >= p.spec.MinSize:
		p.belowSince, p.belowMinimum = time.Time{}, ""
	case p.belowSince.IsZero() || p.fillsShortfall(now) == nil || p.phase != status.Ready:
		p.belowSince = now // The flag would not help: the gate is shut, or the pool is being asked.
	case p.belowMinimum == "" && now.Sub(p.belowSince) >= minimumPatience:
		p.belowMinimum = fmt.Sprintf("the pool has %d of its minimum of %d servers; the autoscaler grows a pool to its minimum only with --enforce-node-group-min-size",
			p.target(), p.spec.MinSize)
		m.log.Error(nil, "Pool stays below its minimum", "pool", p.name, "advice", p.belowMinimum)
	}
}
