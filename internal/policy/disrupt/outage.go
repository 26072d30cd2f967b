package disrupt

import (
	"maps"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

const (
	// together is how close in time Nodes must go down for one fault to be their likely cause.
	together = 5 * time.Minute
	// longestOutage is how long such Nodes are left alone. They may all be dead.
	longestOutage = 24 * time.Hour
	// blindAfter without a loop, we cannot tell what has happened meanwhile.
	blindAfter = 5 * time.Minute
)

// outage is a node's part in a fault that has taken so many Nodes down that it is likely not theirs.
type outage struct {
	lasts, told bool
	// endedAt is the latest time at which it lasted, or may have.
	endedAt time.Time
}

// watchOutages judges each node that is down by those that went down with it. A node
// that has long been left for dead thus holds up no repair, and neither does one that its owner has stopped.
func (s *step) watchOutages() {
	q := s.queue
	if s.doubt != "" || s.sinceLastLoop > max(blindAfter, 2*s.Project.Flags.ScanInterval) {
		q.blindAt = s.now
	}
	q.steppedAt = s.now
	if !slices.ContainsFunc(s.Nodes, func(n Node) bool { return n.down() }) {
		return
	}
	inCluster, clusterSize := s.Project.Nodes.Down()
	inPool, explained := map[string]time.Time{}, map[string]bool{}
	for name := range inCluster {
		explained[name] = s.Cluster.explained[name]
	}
	for _, n := range s.Nodes {
		explained[n.Kube.Name] = n.Status == model.Off || n.BootedRescue || s.diedOfItsSettings(&n)
		if n.down() && !explained[n.Kube.Name] {
			inPool[n.Kube.Name] = n.Kube.Since
		}
	}
	s.Cluster.explained = explained
	maps.DeleteFunc(inCluster, func(name string, _ time.Time) bool { return explained[name] })
	poolTimes, clusterTimes := slices.SortedFunc(maps.Values(inPool), time.Time.Compare), slices.SortedFunc(maps.Values(inCluster), time.Time.Compare)
	for i := range s.Nodes {
		n := &s.Nodes[i]
		if !n.down() {
			continue
		}
		r := s.recordOf(n)
		wide := manyDown(poolTimes, len(s.Nodes), n.Kube.Since) || manyDown(clusterTimes, clusterSize, n.Kube.Since)
		r.outage.lasts = wide && s.now.Sub(n.Kube.Since) < longestOutage
		r.outage.endedAt = later(r.outage.endedAt, q.blindAt)
		if r.outage.lasts {
			r.outage.endedAt = s.now
		}
		if r.outage.lasts && !r.outage.told && s.now.Sub(n.Kube.Since) >= shortestDeath {
			r.outage.told = true
			s.tell(notice.NodeLeftAlone, n, n.cutOff())
		}
		n.outage = r.outage
	}
}

// diedOfItsSettings is true of a node that went down within minutes, if its settings are new or have
// failed so before. All nodes with bad settings go down together, which would look like an outage.
func (p *Pool) diedOfItsSettings(n *Node) bool {
	return n.down() && n.Age(n.Kube.Since) < offering.ProvenAge && (n.Optional || p.KeepsDying(n.Offering))
}

func (n *Node) cutOff() string {
	return "so many Nodes went down at the same time that the cause is probably an outage; it stays until " + text.Moment(n.Kube.Since.Add(longestOutage)) +
		", unless `hcloud-autoscaler replace` is run for it"
}

// manyDown reports whether several Nodes, and over a fifth of all, went down around a time.
func manyDown(sorted []time.Time, all int, around time.Time) bool {
	from, _ := slices.BinarySearchFunc(sorted, around.Add(-together), time.Time.Compare)
	to, _ := slices.BinarySearchFunc(sorted, around.Add(together), time.Time.Compare)
	return to-from > 1 && (to-from)*5 > all
}
