package sim

import (
	"bytes"
	"context"
	"fmt"
	"hash/fnv"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

const maxBody = 1 << 20

var (
	errRefused = &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
	errReset   = &net.OpError{Op: "read", Net: "tcp", Err: syscall.ECONNRESET}
)

// call is a request on its way through the Cloud.
type call struct {
	Request
	query url.Values
	token string
	body  []byte
	// omit is how many items a fault takes out of the reply.
	omit int
}

// RoundTrip answers a request in memory, whatever its host.
func (c *Cloud) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		defer r.Body.Close()
	}
	rep, header, err := c.exchange(r)
	if err != nil {
		return nil, err
	}
	return &http.Response{
		Status:        strconv.Itoa(rep.status) + " " + http.StatusText(rep.status),
		StatusCode:    rep.status,
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        header,
		Body:          io.NopCloser(bytes.NewReader(rep.body)),
		ContentLength: int64(len(rep.body)),
		Request:       r,
	}, nil
}

// ServeHTTP answers a request over HTTP/1. Where RoundTrip would fail, it closes the connection.
func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rep, header, err := c.exchange(r)
	if err != nil {
		conn, _, hijackErr := http.NewResponseController(w).Hijack()
		if hijackErr != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		_ = conn.Close()
		return
	}
	maps.Copy(w.Header(), header)
	w.WriteHeader(rep.status)
	_, _ = w.Write(rep.body) //nolint:gosec // JSON or plain text, and declared as such.
}

func (c *Cloud) exchange(r *http.Request) (reply, http.Header, error) {
	req := &call{query: r.URL.Query()}
	req.Route, req.ID = RouteOf(r.Method, r.URL.Path)
	req.Query = r.URL.RawQuery
	req.token = strings.TrimSpace(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer"))
	if r.Body != nil && r.Body != http.NoBody {
		var err error
		if req.body, err = io.ReadAll(io.LimitReader(r.Body, maxBody)); err != nil {
			return reply{}, nil, fmt.Errorf("read request: %w", err)
		}
	}
	if req.Route == CreateServer {
		body, _ := decodeBody[schema.ServerCreateRequest](req) // The handler refuses a bad one.
		req.ServerType = refText(body.ServerType)
	}
	latency := c.latency(req)
	if err := sleep(r.Context(), latency/2); err != nil {
		return reply{}, nil, err
	}
	header := make(http.Header, 6)
	rep := c.process(req, header)
	if err := sleep(r.Context(), latency/2+rep.hang); err != nil {
		return reply{}, nil, err
	}
	if rep.broken != nil {
		return reply{}, nil, rep.broken
	}
	header.Set("Content-Type", "application/json")
	if rep.plain {
		header.Set("Content-Type", "text/plain; charset=utf-8")
	}
	return rep, header, nil
}

func (c *Cloud) latency(req *call) time.Duration {
	latency := c.opts.ReadLatency
	if req.Route.Writes() {
		latency = c.opts.WriteLatency
	}
	if c.opts.LatencySpread == 0 {
		return latency
	}
	hash := fnv.New32a()
	_, _ = fmt.Fprint(hash, c.opts.Seed, req.Route, req.ID) // A hash takes any write.
	// Other requests may hold a random name, or ids in any order.
	if req.Route == CreateServer || req.Route == ListServers {
		_, _ = fmt.Fprint(hash, req.Query, string(req.body))
	}
	return latency + time.Duration(hash.Sum32())%c.opts.LatencySpread
}

func (c *Cloud) process(req *call, header http.Header) reply {
	defer c.enter().Unlock()
	req.Time = c.now
	rep := reply{broken: errRefused}
	if !c.down {
		rep = c.withFaults(req, func() reply { return c.serve(req, header) })
	}
	req.Status, req.Code = rep.status, rep.code
	c.requests.add(req.Request)
	header.Set("Date", c.now.UTC().Format(http.TimeFormat))
	header.Set("X-Correlation-Id", strconv.FormatInt(1<<60+int64(c.requests.total), 16))
	return rep
}

// serve is the API without injected faults.
func (c *Cloud) serve(req *call, header http.Header) reply {
	if refusal := c.access.authenticate(req.token); refusal != nil {
		return refusal.reply()
	}
	if refusal := c.charge(req, header); refusal != nil {
		return refusal.reply()
	}
	handler, ok := handlers[req.Route]
	if !ok {
		return notFound("endpoint").reply()
	}
	if refusal := c.authorize(req.Route); refusal != nil {
		return refusal.reply()
	}
	rep := handler(c, req)
	req.Applied = req.Route.Writes() && rep.status < http.StatusBadRequest
	return rep
}

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		t := time.NewTimer(d)
		defer t.Stop()
		select {
		case <-t.C:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
