package api

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/exp/ctxutil"
	"github.com/prometheus/client_golang/prometheus"
)

// metrics has the names and labels of the SDK's own instrumentation. That one
// sits outside the transport, where it would time the budget's waits and miss
// the replies that met the rate limit.
type metrics struct {
	requests *prometheus.CounterVec
	duration *prometheus.HistogramVec
	inFlight prometheus.Gauge
}

func newMetrics() *metrics {
	return &metrics{
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "hcloud_api_requests_total",
			Help: "Replies from the Hetzner API.",
		}, []string{"code", "method", "api_endpoint"}),
		duration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "hcloud_api_request_duration_seconds",
			Help: "Time from sending a request to its reply.",
		}, []string{"method"}),
		inFlight: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "hcloud_api_in_flight_requests",
			Help: "Requests to the Hetzner API that are waiting for a reply.",
		}),
	}
}

func (m *metrics) measure(base http.RoundTripper, req *http.Request) (*http.Response, error) {
	m.inFlight.Inc()
	defer m.inFlight.Dec()
	start := time.Now()
	resp, err := base.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	method := strings.ToLower(req.Method)
	m.duration.WithLabelValues(method).Observe(time.Since(start).Seconds())
	m.requests.WithLabelValues(strconv.Itoa(resp.StatusCode), method, ctxutil.OpPath(req.Context())).Inc()
	return resp, nil
}
