// Package serve runs the provider behind its gRPC and HTTP servers.
package serve

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
)

// stopGrace bounds each step of a stop. Together they stay well within the 30
// seconds that Kubernetes allows a pod by default.
const stopGrace = 4 * time.Second

// Settings is what a Service is built from.
type Settings struct {
	Nodes  []string
	Getenv func(string) string
	// Transport, CoreV1 and AutoscalerFlags may be nil, as in hetzner.Options.
	Transport       http.RoundTripper
	CoreV1          rest.Interface
	AutoscalerFlags *hetzner.AutoscalerFlags
	Log             klog.Logger
	// Expander says that RunExpander will be called.
	Expander bool
}

// Service is a provider that can be served over gRPC and HTTP.
type Service struct {
	provider *hetzner.CloudProvider
	metrics  *prometheus.Registry
	log      klog.Logger
	// accepting is true while the gRPC server takes calls.
	accepting atomic.Bool
}

// New loads the configuration and starts the provider, which stays on standby
// until the first gRPC call.
func New(settings Settings) (*Service, error) {
	config, err := hetzner.LoadClusterConfig(settings.Nodes, settings.Getenv)
	if err != nil {
		return nil, err
	}
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	provider, err := hetzner.New(config, hetzner.Options{
		Transport:       settings.Transport,
		CoreV1:          settings.CoreV1,
		Registerer:      metrics,
		Logger:          settings.Log,
		Expander:        settings.Expander,
		AutoscalerFlags: settings.AutoscalerFlags,
	})
	if err != nil {
		return nil, err
	}
	return &Service{provider: provider, metrics: metrics, log: settings.Log}, nil
}

// Metrics returns all that /metrics serves.
func (s *Service) Metrics() prometheus.Gatherer { return s.metrics }

// Close stops the provider. It deletes nothing: the next process finds
// unfinished launches by their labels.
func (s *Service) Close() {
	if !withinGrace(s.provider.Cleanup) {
		s.log.Info("Stopping without waiting for the provider's background work")
	}
}

// withinGrace runs step and reports whether it ended in time.
func withinGrace(step func()) bool {
	done, finish := context.WithCancel(context.Background())
	go func() {
		defer finish()
		step()
	}()
	select {
	case <-done.Done():
		return true
	case <-time.After(stopGrace):
		return false
	}
}
