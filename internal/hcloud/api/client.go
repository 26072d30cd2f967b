// Package api sets the Hetzner SDK up for a long-running, frugal caller: every
// request has a deadline and a place in the request budget, and errors are
// sorted by the reaction that they call for.
package api

import (
	"net/http"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// PageSize is the most that the API returns in one page.
const PageSize = 50

// Client is the SDK's client on our transport.
type Client struct {
	*hcloud.Client
	transport *transport
}

// New returns a client that leaves the share reserve of each rate-limit bucket to
// others. An empty endpoint is Hetzner's, and a nil base uses the network.
func New(token model.Secret, endpoint string, reserve float64, base http.RoundTripper) *Client {
	if base == nil {
		base = http.DefaultTransport
	}
	t := &transport{base: base, budget: newBudget(reserve), metrics: newMetrics()}
	t.token.Store(&token)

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
	if endpoint != "" {
		opts = append(opts, hcloud.WithEndpoint(endpoint))
	}
	return &Client{Client: hcloud.NewClient(opts...), transport: t}
}

// SetToken replaces the token of all later requests.
func (c *Client) SetToken(token model.Secret) { c.transport.token.Store(&token) }

// Budget estimates what is left in each bucket that a reply has described.
func (c *Client) Budget() []Bucket { return c.transport.budget.report() }

// Collectors returns the request metrics.
func (c *Client) Collectors() []prometheus.Collector {
	m := c.transport.metrics
	return []prometheus.Collector{m.requests, m.duration, m.inFlight}
}
