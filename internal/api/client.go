// Package api sets the Hetzner SDK up for a long-running, frugal caller: every
// request has a deadline and a place in the request budget, and errors are
// sorted by the reaction that they call for.
package api

import (
	"net/http"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/status"
)

// PageSize is the most that the API returns in one page.
const PageSize = 50

// Client is the SDK's client on our transport.
type Client struct {
	*hcloud.Client
	transport *transport
}

// New returns a client for cfg's endpoint and token. A nil base uses the network.
func New(cfg *config.Config, base http.RoundTripper) *Client {
	if base == nil {
		base = http.DefaultTransport
	}
	t := &transport{base: base, budget: newBudget(cfg.RequestReserve), metrics: newMetrics()}
	t.token.Store(&cfg.Token)

	opts := []hcloud.ClientOption{
		hcloud.WithApplication("hcloud-autoscaler", ""),
		hcloud.WithHTTPClient(&http.Client{
			Transport: t,
			// The transport signs every request, so a redirect would give the token away.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}),
		// The SDK would resend creates and deletes blindly. Callers look first.
		hcloud.WithRetryOpts(hcloud.RetryOpts{MaxRetries: 0}),
	}
	if cfg.Endpoint != "" {
		opts = append(opts, hcloud.WithEndpoint(cfg.Endpoint))
	}
	return &Client{Client: hcloud.NewClient(opts...), transport: t}
}

// SetToken replaces the token of all later requests.
func (c *Client) SetToken(token config.Secret) { c.transport.token.Store(&token) }

// Budget estimates what is left in each bucket that a reply has described.
func (c *Client) Budget() []status.Bucket { return c.transport.budget.report() }

// Collectors returns the request metrics.
func (c *Client) Collectors() []prometheus.Collector {
	m := c.transport.metrics
	return []prometheus.Collector{m.requests, m.duration, m.inFlight}
}
