// Package report turns the fleet's notices and status into log lines, Events,
// metrics and /status.
package report

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/klog/v2"
	"k8s.io/utils/lru"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
)

// rememberedRemovals is more than are made in the minutes in which a deleted server can come back.
const rememberedRemovals = 1000

// Reporter is a Prometheus collector and the handler of /status.
type Reporter struct {
	*metrics
	log klog.Logger
	// events is nil without access to Kubernetes.
	events *kube.Recorder
	// deletedAt holds the times of recent removals, by the server's name.
	deletedAt *lru.Cache
	// Leader names the pod that leads. It may be nil.
	Leader func(context.Context) string
}

// New returns a Reporter whose metrics include those of others.
func New(log klog.Logger, events *kube.Recorder, snapshot func() status.Report, others []prometheus.Collector) *Reporter {
	return &Reporter{metrics: newMetrics(snapshot, others), log: log, events: events, deletedAt: lru.New(rememberedRemovals)}
}

// Notify reports one notice in every way that suits it. It does not wait.
func (r *Reporter) Notify(n notice.Notice) {
	if n.Topic == notice.Deleted && r.deletedBefore(n) {
		n.Topic = notice.DeletedAgain
	}
	r.count(n)
	r.write(n)
	if event, ok := eventFor(n); ok && r.events != nil {
		r.events.Record(event)
	}
}

// deletedBefore records a removal, and reports whether it is the server's second. Hetzner can accept
// a delete and then fail it. A new server of the same name is younger than the first removal.
func (r *Reporter) deletedBefore(n notice.Notice) bool {
	at, found := r.deletedAt.Get(n.Server)
	r.deletedAt.Add(n.Server, time.Now())
	return found && n.Lifetime > time.Since(at.(time.Time))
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
