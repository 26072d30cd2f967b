package report

import (
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/disrupt"
)

// progress is how the replacement of a node is going.
type progress string

const (
	waiting  progress = "waiting"
	underWay progress = "under-way"
	// held waits for a pause to end or for a window to open, as its user has asked.
	held    progress = "held"
	blocked progress = "blocked"
	// failing has been given up more than once. A single failure is often only a pod that came at a bad moment.
	failing progress = "failing"
)

func (w gaugeWriter) replacements(pool status.Pool) {
	type series struct {
		reason   string
		progress progress
	}
	counts, alone := map[series]float64{}, 0.0
	for _, s := range pool.Servers {
		if s.Replacement != "" && s.ReplaceReason != "" {
			counts[series{s.ReplaceReason, progressOf(s, pool)}]++
		}
		if leftAlone(s, pool) {
			alone++
		}
	}
	for key, count := range counts {
		w.set(replacementsGauge, count, pool.Name, key.reason, string(key.progress))
	}
	w.set(leftAloneGauge, alone, pool.Name)
}

func progressOf(s status.Server, pool status.Pool) progress {
	ignoresWindows := s.ReplaceReason == string(disrupt.Dead) || s.ReplaceReason == string(disrupt.Requested)
	switch {
	case paused(pool):
		return held
	case s.FailedDrains > 1:
		return failing
	case s.Stage != "":
		return underWay
	case s.Blocked:
		return blocked
	case pool.Disruption != nil && !ignoresWindows:
		return held
	}
	return waiting
}

// leftAlone includes a node for which no replacement is proposed at all, as in an outage or with notReadyFor: never.
func leftAlone(s status.Server, pool status.Pool) bool {
	down := s.Node == status.NodeNotReady && !s.Coming && s.State != status.Deleting
	return down && (s.Blocked || paused(pool) || s.ReplaceReason == "")
}

func paused(pool status.Pool) bool { return pool.Disruption != nil && pool.Disruption.Paused }
