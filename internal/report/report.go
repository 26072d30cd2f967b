// Package report turns the fleet's notices and status into log lines, Events,
// metrics and /status.
package report

import (
	"context"
	"net/http"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/klog/v2"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// Reporter is a Prometheus collector and the handler of /status.
type Reporter struct {
	*metrics
	log klog.Logger
	// events is nil without access to Kubernetes.
	events *kube.Recorder
	// Leader names the pod that leads. It may be nil.
	Leader func(context.Context) string
}

// New returns a Reporter whose metrics include those of others.
func New(log klog.Logger, events *kube.Recorder, snapshot func() status.Report, others []prometheus.Collector) *Reporter {
	return &Reporter{metrics: newMetrics(snapshot, others), log: log, events: events}
}

// failures are logged as errors, and warnings with that word in front.
var (
	failures = []notice.Topic{
		notice.ConfigProblem, notice.ReloadFailed, notice.ListingFailed, notice.CatalogFailed, notice.PoolUnhealthy,
		notice.CreateRefused, notice.LaunchFailed, notice.DeleteRefused, notice.DeleteFailed,
	}
	warnings = []notice.Topic{
		notice.ConfigWarning, notice.Advice, notice.KubernetesFailed, notice.CreateDelayed, notice.KeptDespiteFault, notice.ExpanderBypassed,
		notice.KeptForItsNode, notice.CapReached, notice.NodeDiffers, notice.NodeUnused, notice.ReplacementBlocked,
		notice.ReplacementFailed, notice.NodeLeftAlone, notice.RequestFailed,
	}
)

// Notify reports one notice in every way that suits it. It does not wait.
func (r *Reporter) Notify(n notice.Notice) {
	r.count(n)
	r.write(n)
	if event, ok := eventFor(n); ok && r.events != nil {
		r.events.Record(event)
	}
}

func (r *Reporter) write(n notice.Notice) {
	log := r.log
	for _, field := range [][2]string{{"pool", n.Pool}, {"group", n.Group}, {"server", n.Server}, {"reason", string(n.Reason)}, {"detail", n.Detail}} {
		if field[1] != "" {
			log = log.WithValues(field[0], field[1])
		}
	}
	if n.Took > 0 {
		log = log.WithValues("after", text.Duration(n.Took))
	}
	switch {
	case slices.Contains(failures, n.Topic):
		log.Error(nil, string(n.Topic))
	case slices.Contains(warnings, n.Topic):
		log.Info("Warning: " + string(n.Topic))
	case n.Topic == notice.OrderDropped: // Its cause has a line, and one cause can drop hundreds.
		log.V(2).Info(string(n.Topic))
	default:
		log.Info(string(n.Topic))
	}
}

func eventFor(n notice.Notice) (kube.Event, bool) {
	switch n.Topic { //nolint:exhaustive // Few topics are worth an Event.
	case notice.PoolUnhealthy:
		return kube.Event{Warning: true, Reason: "HetznerPoolUnhealthy", Message: "Pool " + n.Pool + " is unhealthy: " + n.Detail}, true
	case notice.CapReached:
		return kube.Event{Warning: true, Reason: "HetznerCostCapReached", Message: "Pool " + n.Pool + " cannot grow: " + n.Detail}, true
	case notice.KeptForPaidHour:
		return kube.Event{About: kube.NodeReference(n.Node), Reason: "HetznerPaidHour", Message: "The node is empty, and stays because it is " + n.Detail}, true
	case notice.Removing:
		return kube.Event{About: kube.NodeReference(n.Node), Reason: "HetznerRemoving", Message: "Node " + n.Node + " is being removed, because " + n.Detail}, true
	case notice.ReplacementFailed:
		return kube.Event{About: kube.NodeReference(n.Node), Warning: true, Reason: "HetznerReplacementFailed", Message: "Node " + n.Node + " stays, because " + n.Detail}, true
	case notice.Replacing:
		return kube.Event{About: kube.NodeReference(n.Node), Reason: "HetznerReplacing", Message: "Node " + n.Node + " is being replaced, because " + n.Detail}, true
	case notice.ReplacementBlocked, notice.NodeLeftAlone:
		return kube.Event{About: kube.NodeReference(n.Node), Warning: true, Reason: "HetznerReplacementBlocked", Message: "Node " + n.Node + " cannot be replaced: " + n.Detail}, true
	case notice.NodeDiffers:
		return kube.Event{About: kube.NodeReference(n.Node), Warning: true, Reason: "HetznerNodeDiffers", Message: n.Detail}, true
	case notice.NodeUnused:
		return kube.Event{About: kube.NodeReference(n.Node), Warning: true, Reason: "HetznerNodeUnused", Message: n.Detail}, true
	case notice.PoolRecovered:
		return kube.Event{Reason: "HetznerPoolRecovered", Message: "Pool " + n.Pool + " is " + n.Detail + " again"}, true
	}
	return kube.Event{}, false
}

// ServeHTTP answers with the status as JSON.
func (r *Reporter) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	report := r.snapshot()
	if !report.Active && r.Leader != nil {
		report.Leader = r.Leader(request.Context())
	}
	_ = report.WriteJSON(w) // Only the reader's going away can fail this.
}
