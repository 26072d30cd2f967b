package hetzner

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
)

const (
	fakeNodeAnnotation = "k8s.io/cluster-autoscaler/fake-node-reason"
	templateLabel      = "cluster-autoscaler.kubernetes.io/template-node"
	templatePrefix     = "template-node-for-"

	// namesakeMemory outlasts a few broken loops, since forgetting one costs its pods.
	namesakeMemory = 5 * time.Minute
	// watchGrace is how long the watch may lack a Node before we go on without it.
	watchGrace  = 30 * time.Second
	vettingTime = 10 * time.Second
)

// nodeKind tells the Nodes of the cluster from those that the autoscaler makes up.
type nodeKind int

const (
	realNode    nodeKind = iota
	failedNode           // Stands for an instance that we reported as failed.
	standInNode          // Stands for an unregistered instance, or is a copy for a simulation.
)

func kindOf(node *corev1.Node) nodeKind {
	switch reason := node.Annotations[fakeNodeAnnotation]; {
	case reason == "create-error":
		return failedNode
	case reason != "", isAlias(node.Spec.ProviderID), node.Name != "" && node.Name == node.Spec.ProviderID,
		node.Labels[templateLabel] != "", strings.HasPrefix(node.Name, templatePrefix):
		return standInNode
	}
	return realNode
}

// nodeState is what we know of a server's Node.
type nodeState struct {
	// joined is set for good once a Node with the server's provider id is seen.
	joined   bool
	joinedAt time.Time
	// arrived is joined and, where we can tell, Ready.
	arrived bool
	// unready is set while the watch shows a Node that has never been Ready.
	unready bool
	// seenAbsent is set once we have really waited for the Node.
	seenAbsent bool

	// The latest Node seen for the server. Its provider id is another if it is only a namesake.
	nodeName, nodeProviderID string
	nodeSeenAt               time.Time
	nodeSeenIn               int

	// Until this loop and time, the server could have had a Node without our knowing.
	blindIn    int
	blindUntil time.Time

	// excused marks a server that is never to rest its pool; struck one that has.
	excused, struck  bool
	labelsCompared   bool
	refusedUndrained bool
}

// sight records a Node, and returns the server whose provider id it has, if any.
func (m *manager) sight(name, providerID string) *server {
	id, _ := parseProviderID(providerID)
	s := m.servers.byID[id]
	if s == nil {
		if namesake := m.servers.named(name); namesake != nil {
			m.noteNode(namesake, name, providerID)
		}
		return nil
	}

	m.noteNode(s, name, providerID)
	if !s.joined {
		now := time.Now()
		s.joined, s.joinedAt, s.unexamined = true, now, false
		to, group := s.stage, s.group
		if to == launching && s.found {
			to = settled
		}
		if group == nil {
			group = m.groupFor(s)
		}
		m.servers.move(s, to, group)
		if m.isReady(s, now) {
			m.arrive(s, now)
		}
	}
	return s
}

func (m *manager) noteNode(s *server, name, providerID string) {
	s.nodeName, s.nodeProviderID, s.nodeSeenAt, s.nodeSeenIn = name, providerID, time.Now(), m.loop
	if s.deletion != nil && !s.deletion.drained {
		m.log.Info("A Node has appeared; the server will not be deleted", "pool", s.pool.name, "server", s.name)
		m.keep(s)
	}
}

// nodeChanged hears from the watch.
func (m *manager) nodeChanged(node kube.Node) {
	defer m.lock()()
	if s := m.sight(node.Name, node.ProviderID); s != nil && node.Ready && !s.arrived {
		m.arrive(s, time.Now())
	}
}

// hasNode reports whether a Node for the server exists now, under its id or only its name.
func (m *manager) hasNode(s *server) bool {
	if m.watcher != nil {
		name := s.nodeName
		if name == "" {
			name = strings.ToLower(s.name)
		}
		if _, exists := m.watcher.Get(name); exists {
			return true
		}
	}
	if s.nodeSeenAt.IsZero() {
		return false
	}
	// The autoscaler shows us every Node in every loop.
	return m.loop-s.nodeSeenIn <= 1 || (s.nodeProviderID != s.instanceID() && time.Since(s.nodeSeenAt) < namesakeMemory)
}

// isReady judges a joined server. Without a watch, joining is all that we can see.
func (m *manager) isReady(s *server, now time.Time) bool {
	if m.watcher == nil {
		return true
	}
	if node, exists := m.watcher.Get(s.nodeName); exists {
		// A lapse is only a guess, and yields to having seen the Node unready from the start.
		ready := node.Ready || (node.Lapsed && !s.unready)
		s.unready = !ready
		return ready
	}
	return !s.unready && now.Sub(s.joinedAt) >= watchGrace
}

// mayBeReady is true of a joined server on which the watch has no word yet.
func (s *server) mayBeReady() bool { return s.joined && !s.unready }

// loseSight notes that the autoscaler has not been showing us its Nodes.
func (m *manager) loseSight(now time.Time) {
	for _, s := range m.servers.byID {
		s.blindIn, s.blindUntil = m.loop, now
	}
}

// vetted reports whether the lack of a Node means anything yet. After a blind
// spell that takes one whole loop of the autoscaler, and some time in case that
// loop was cut short.
func (m *manager) vetted(s *server, now time.Time) bool {
	return s.blindUntil.IsZero() || (m.loop >= s.blindIn+2 && now.Sub(s.blindUntil) >= vettingTime)
}

func (s *server) namesakeProblem() string {
	what := fmt.Sprintf("the provider id %q", s.nodeProviderID)
	if s.nodeProviderID == "" {
		what = "no provider id"
	}
	return fmt.Sprintf("Node %s has %s, not %s, so the Hetzner cloud controller manager is missing or the kubelet lacks --cloud-provider=external",
		strings.ToLower(s.name), what, s.instanceID())
}
