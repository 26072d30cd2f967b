// Package explain says why a pod has no node and why a node stays, from the provider's status.
package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
)

// expendableBelow is the default of --expendable-pods-priority-cutoff.
const expendableBelow = -10

func expendable(pod *corev1.Pod) bool {
	return pod.Spec.Priority != nil && *pod.Spec.Priority < expendableBelow
}

// outlook is what a pool holds out for a pod.
type outlook uint8

const (
	noFit outlook = iota
	atMaximum
	// closed is the provider's doing, which the autoscaler takes for a maximum too.
	closed
	// open means that a server can be bought or is on its way.
	open
)

var remedies = map[status.Reason]string{
	status.OutOfStock:  "wait, or add another type or location to the pool",
	status.Quota:       "ask Hetzner for a higher limit, or free servers",
	status.CostCap:     "raise maxMonthlyCost, or add a cheaper type",
	status.Full:        "add addresses, placement groups or room in the network",
	status.Token:       "check the API token",
	status.Config:      "run `hcloud-autoscaler check`, and fix the settings",
	status.NotJoining:  "read the log of cloud-init on a server, and fix the user data",
	status.Unused:      "fix that and then recreate the pod, since nothing more is bought for it",
	status.Fallback:    "set the expander up, or give the pod a pool of its own",
	status.NodesDying:  "read the kubelet's log on a dead node, and fix the image or the user data",
	status.UserData:    "run `hcloud-autoscaler check`, and fix the user data",
	status.StartFailed: "wait, or add another type or location to the pool",
}

// verdict is what one pool holds out for a pod, and why.
type verdict struct {
	pool    string
	outlook outlook
	// obstacle is set if the pod fits none of the pool's offerings.
	obstacle fit.Obstacle
	text     string
}

// compare puts the pool first that comes nearer to giving the pod a node.
func (v verdict) compare(other verdict) int {
	switch {
	case v.outlook != other.outlook:
		return cmp.Compare(other.outlook, v.outlook)
	case v.obstacle.Closer(other.obstacle):
		return -1
	case other.obstacle.Closer(v.obstacle):
		return 1
	}
	return 0
}

// Lines returns one line for each pool, the most promising first, or one that says why pools are beside the point.
func Lines(p fit.Pod, report status.Report) (lines []string) {
	switch spec := p.Pod.Spec; {
	case spec.NodeName != "":
		return []string{"The pod has the node " + spec.NodeName + ", so it does not wait for a server."}
	case p.Pod.Status.Phase == corev1.PodSucceeded || p.Pod.Status.Phase == corev1.PodFailed:
		return []string{"The pod has ended."}
	case len(spec.SchedulingGates) > 0:
		return []string{"The pod waits at the scheduling gate " + spec.SchedulingGates[0].Name + ", and nothing is bought until that is removed."}
	case expendable(p.Pod):
		lines = append(lines, "The pod's priority is below -10, and by default the autoscaler buys nothing for such a pod.")
	case len(report.Pools) == 0:
		return []string{"There is no pool."}
	}
	var verdicts []verdict
	for _, pool := range report.Pools {
		verdicts = append(verdicts, inPool(p, pool))
	}
	slices.SortStableFunc(verdicts, verdict.compare)
	for _, v := range verdicts {
		lines = append(lines, v.pool+": "+v.text)
	}
	if names := p.Unjudged(); len(names) > 0 {
		lines = append(lines, "Not checked, but may also keep the pod from being scheduled: "+strings.Join(names, ", ")+".")
	}
	return lines
}

// Closed returns why the pod gets no node if that is because we closed a group, and is otherwise empty.
func Closed(p fit.Pod, report status.Report) string {
	var reasons []string
	for _, pool := range report.Pools {
		switch v := inPool(p, pool); v.outlook {
		case open:
			return ""
		case closed:
			reasons = append(reasons, "pool "+pool.Name+": "+v.text)
		case noFit, atMaximum:
		}
	}
	return strings.Join(reasons, ". ")
}

func inPool(p fit.Pod, pool status.Pool) verdict {
	if pool.Removed {
		return verdict{pool: pool.Name, text: "the pool is no longer in the configuration"}
	}
	var fitting []status.Group
	closest := fit.Obstacle{Text: "its server types are not known yet; see `hcloud-autoscaler status`"}
	for _, g := range pool.Groups {
		if g.Template == nil {
			if g.Gate.Reason == status.Config && closest.None() {
				closest.Text = g.Gate.Message + "; " + remedies[status.Config]
			}
		} else if o := p.ObstacleIn(g.Template()); o.None() {
			fitting = append(fitting, g)
		} else if o.Closer(closest) {
			closest = o
		}
	}
	if len(fitting) == 0 {
		if pool.Mismatch != "" {
			closest.Text += ". " + pool.Mismatch
		}
		return verdict{pool: pool.Name, obstacle: closest, text: closest.Text}
	}
	outlook, text := supply(pool, fitting)
	return verdict{pool: pool.Name, outlook: outlook, text: text}
}

// supply says whether the pool can give the pod a server of one of the groups that it fits.
func supply(pool status.Pool, fitting []status.Group) (outlook, string) {
	for _, g := range fitting {
		if at := slices.IndexFunc(pool.Servers, func(s status.Server) bool { return s.Group == g.ID && s.Coming }); at >= 0 {
			if s := pool.Servers[at]; s.Problem != "" {
				return open, fmt.Sprintf("a server has been bought (%s, a %s in %s), but takes no pods yet: %s", s.Name, g.ServerType, g.Location, s.Problem)
			}
			return open, fmt.Sprintf("a node is on its way (%s, a %s in %s), though other pods may take it first", pool.Servers[at].Name, g.ServerType, g.Location)
		}
	}
	if at := slices.IndexFunc(fitting, func(g status.Group) bool { return g.Buyable }); at >= 0 {
		return open, fmt.Sprintf("the pod fits a %s in %s, which can be bought; if none comes, read the autoscaler's Events on the pod", fitting[at].ServerType, fitting[at].Location)
	}
	g := fitting[0]
	if g.Gate.Reason == "" {
		return atMaximum, fmt.Sprintf("the pool is at its maximum of %d; raise maxSize", pool.MaxSize)
	}
	line := fmt.Sprintf("the pod fits a %s in %s, but %s: %s", g.ServerType, g.Location, g.Gate.Reason.InWords(), g.Gate.Message)
	if remedy := remedies[g.Gate.Reason]; remedy != "" {
		line += "; " + remedy
	}
	return closed, line
}
