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
	s.noteCauses(inCluster)
	signs := s.Cluster.signsOfOutage(inCluster)
	var poolTimes []time.Time
	for _, n := range s.Nodes {
		if since, counts := signs[n.Kube.Name]; counts && n.down() {
			poolTimes = append(poolTimes, since)
		}
	}
	slices.SortFunc(poolTimes, time.Time.Compare)
	clusterTimes := slices.SortedFunc(maps.Values(signs), time.Time.Compare)
	for i := range s.Nodes {
		if n := &s.Nodes[i]; n.down() {
			s.noteOutage(n, manyDown(poolTimes, len(s.Nodes), n.Kube.Since) || manyDown(clusterTimes, clusterSize, n.Kube.Since))
		}
	}
}

// noteOutage records whether a node that is down is one of many.
func (s *step) noteOutage(n *Node, wide bool) {
	r := s.recordOf(n)
	r.outage.lasts = wide && s.now.Sub(n.Kube.Since) < longestOutage
	r.outage.endedAt = later(r.outage.endedAt, s.queue.blindAt)
	if r.outage.lasts {
		r.outage.endedAt = s.now
	}
	if r.outage.lasts && !r.outage.told && s.now.Sub(n.Kube.Since) >= shortestDeath {
		r.outage.told = true
		s.tell(notice.NodeLeftAlone, n, n.cutOff())
	}
	n.outage = r.outage
}

// cause is what is known of why one Node is down.
type cause uint8

const (
	unknownCause cause = iota
	stoppedByOwner
	// badSettings is only a suspicion.
	badSettings
)

// noteCauses shares what is known of the pool's Nodes with the other pools. down holds since when each Node of the cluster is down.
func (s *step) noteCauses(down map[string]time.Time) {
	causes := map[string]cause{}
	for name := range down {
		causes[name] = s.Cluster.causes[name]
	}
	for i := range s.Nodes {
		switch n := &s.Nodes[i]; {
		case n.Status == model.Off || n.BootedRescue:
			causes[n.Kube.Name] = stoppedByOwner
		case s.mayHaveBadSettings(n):
			causes[n.Kube.Name] = badSettings
		default:
			delete(causes, n.Kube.Name)
		}
	}
	s.Cluster.causes = causes
}

// signsOfOutage leaves out the Nodes that are down for a cause of their own. Bad settings
// are not that cause if other Nodes went down at the same time, which they cannot have caused.
func (c *Cluster) signsOfOutage(down map[string]time.Time) map[string]time.Time {
	signs := maps.Clone(down)
	maps.DeleteFunc(signs, func(name string, _ time.Time) bool { return c.causes[name] != unknownCause })
	others := slices.SortedFunc(maps.Values(signs), time.Time.Compare)
	for name, since := range down {
		if c.causes[name] == badSettings && countAround(others, since) > 0 {
			signs[name] = since
		}
	}
	return signs
}

// mayHaveBadSettings is true of a node that went down within minutes, if its offering's nodes have done so before, or if
// it is a successor and a node with other settings works beside it. All nodes with bad settings go down together, as in an outage.
func (p *Pool) mayHaveBadSettings(n *Node) bool {
	if !n.down() || n.Age(n.Kube.Since) >= offering.ProvenAge {
		return false
	}
	return p.KeepsDying(n.Offering) || (n.Optional && slices.ContainsFunc(p.Nodes, func(other Node) bool {
		return other.works() && other.Hash != n.Hash && other.Offering.Location == n.Offering.Location
	}))
}

func (n *Node) cutOff() string {
	return "so many Nodes went down at the same time that the cause is probably an outage; it stays until " + text.Moment(n.Kube.Since.Add(longestOutage)) +
		", unless `hcloud-autoscaler replace` is run for it"
}

// manyDown reports whether several Nodes, and over a fifth of all, went down around a time.
func manyDown(sorted []time.Time, all int, around time.Time) bool {
	down := countAround(sorted, around)
	return down > 1 && down*5 > all
}

func countAround(sorted []time.Time, around time.Time) int {
	from, _ := slices.BinarySearchFunc(sorted, around.Add(-together), time.Time.Compare)
	to, _ := slices.BinarySearchFunc(sorted, around.Add(together), time.Time.Compare)
	return to - from
}
