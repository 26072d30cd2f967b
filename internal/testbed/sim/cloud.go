// Package sim is a stateful stand-in for one Hetzner Cloud project, for the
// real SDK to talk to. A Cloud is an http.Handler and an http.RoundTripper.
//
// It starts no goroutines: every call first catches up with time.Now, so it
// runs as well in the virtual time of testing/synctest as on a real socket.
package sim

import (
	"cmp"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

const (
	// Token is a well-formed token for clients to send.
	Token = "simulatedTokenFirstHalf000000000simulatedTokenSecondHalf00000000" //nolint:gosec // It opens nothing.
	// Endpoint is an API address for clients that use a Cloud as their
	// transport. It does not resolve, so a client that lacks the transport
	// reaches nobody.
	Endpoint = "https://hetzner.invalid/v1"

	defaultBootTime = 15 * time.Second
)

// Options set up a Cloud. The zero value is a quick, regular Hetzner.
type Options struct {
	Seed uint64
	// BootTime runs from an accepted create until the server has power. The default is 15 s.
	BootTime time.Duration
	// Jitter spreads each server's boot time evenly: 0.2 means ± 20 %.
	Jitter float64
	// A request takes effect halfway through its latency.
	ReadLatency, WriteLatency time.Duration
	// LatencySpread adds up to so much to each latency, by a hash of the request. Requests
	// that are sent in the same instant then take effect in the same order in every run.
	LatencySpread time.Duration
	RateLimit     RateLimit
	Quirks        Quirks
	Deviations    Deviations
	// OnlyTypes cuts the catalog down to these types, and a server's type in replies
	// to its size. Decoding replies is most of what a long random test does.
	OnlyTypes []string
}

// Cloud is one simulated project. Its methods may be called concurrently, but
// not from a callback that it was given.
type Cloud struct {
	opts Options

	mu     sync.Mutex
	now    time.Time
	rand   *rand.Rand
	timers timers
	lastID int64

	catalog   catalog
	resources resources
	fleet     fleet
	actions   actionLog
	quotas    map[Quota]int
	access    access
	buckets   [2]bucket
	faults    []*activeFault
	down      bool
	fate      func(Order) Fate
	requests  requestLog
}

// New returns an empty project with Hetzner's server types, locations and system images.
func New(opts Options) *Cloud {
	opts.BootTime = cmp.Or(opts.BootTime, defaultBootTime)
	now := time.Now()
	return &Cloud{
		opts:      opts,
		now:       now,
		rand:      rand.New(rand.NewPCG(opts.Seed, 0)), //nolint:gosec // Runs must repeat.
		lastID:    1000,
		catalog:   newCatalog(opts.OnlyTypes),
		resources: resources{images: systemImages()},
		fleet:     newFleet(),
		quotas:    map[Quota]int{},
		buckets:   newBuckets(now),
		requests:  requestLog{counts: Counts{}},
	}
}

// Client returns an SDK client that reaches the Cloud in memory and does not retry.
func (c *Cloud) Client(opts ...hcloud.ClientOption) *hcloud.Client {
	return hcloud.NewClient(append([]hcloud.ClientOption{
		hcloud.WithEndpoint(Endpoint),
		hcloud.WithToken(Token),
		hcloud.WithHTTPClient(&http.Client{Transport: c}),
		hcloud.WithRetryOpts(hcloud.RetryOpts{MaxRetries: 0}),
	}, opts...)...)
}

// enter takes the lock and runs everything that has fallen due. Use it as
// `defer c.enter().Unlock()`.
func (c *Cloud) enter() *sync.Mutex {
	c.mu.Lock()
	c.advance(time.Now())
	return &c.mu
}

func (c *Cloud) nextID() int64 {
	c.lastID++
	return c.lastID
}
