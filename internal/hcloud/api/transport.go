package api

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

const (
	// requestTimeout runs from when a request leaves, not while the budget holds it.
	requestTimeout = 30 * time.Second
	// maxReply is far above a full page of servers.
	maxReply = 16 << 20
)

// transport paces, signs, times and measures each request.
type transport struct {
	base    http.RoundTripper
	token   atomic.Pointer[model.Secret]
	budget  *budget
	metrics *metrics
}

// RoundTrip resends a request that met the rate limit, which is safe because
// it had no effect. So no caller sees that reply, which quotes half the token.
func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body != nil {
		defer req.Body.Close()
	}
	for {
		resp, err := t.attempt(req)
		if err != nil || resp.StatusCode != http.StatusTooManyRequests {
			return resp, err
		}
		_ = resp.Body.Close()
	}
}

func (t *transport) attempt(req *http.Request) (resp *http.Response, err error) {
	permit, err := t.budget.take(req.Context(), classOf(req.URL.Path))
	if err != nil {
		return nil, fmt.Errorf("waiting for the project's rate limit: %w", err)
	}
	defer func() { permit.release(resp) }()
	if err := askGuard(req.Context()); err != nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeout(req.Context(), requestTimeout)
	defer cancel()
	token := *t.token.Load()
	out := req.Clone(ctx)
	out.Header.Set("Authorization", "Bearer "+string(token))
	if req.GetBody != nil {
		if out.Body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}

	resp, err = t.metrics.measure(t.base, out)
	if err != nil {
		return nil, err
	}
	// Read here, so that the deadline covers a reply that stalls halfway.
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReply))
	_ = resp.Body.Close()
	if err != nil {
		return nil, err
	}
	if resp.StatusCode >= http.StatusBadRequest {
		body = []byte(scrub(string(body), token))
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}
