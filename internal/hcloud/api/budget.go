package api

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// class is a set of endpoints that may have a rate-limit bucket of its own.
type class int

const (
	general class = iota
	actions
)

func classOf(path string) class {
	if strings.Contains(path, "/actions") {
		return actions
	}
	return general
}

// budget hands out permission to send, in order of priority.
type budget struct {
	mu      sync.Mutex
	buckets [2]bucket
	queues  [2][]*waiter
}

type waiter struct {
	priority Priority
	wake     chan struct{}
}

func newBudget(reserve float64) *budget {
	return &budget{buckets: [2]bucket{{reserve: reserve}, {reserve: reserve}}}
}

// charged returns the bucket that a class is charged to. Not every project has
// the second one, and only a different size in the replies shows that it does.
func (b *budget) charged(c class) class {
	if limit := b.buckets[actions].limit; limit == 0 || limit == b.buckets[general].limit {
		return general
	}
	return c
}

// permit is the right to send one request.
type permit struct {
	budget         *budget
	class, charged class
}

func (b *budget) take(ctx context.Context, c class) (permit, error) {
	w := &waiter{priority: priorityOf(ctx), wake: make(chan struct{}, 1)}

	b.mu.Lock()
	defer b.mu.Unlock()
	if c == actions && b.buckets[actions].limit == 0 {
		w.priority = Deleting // Its reply may show that polls need not queue behind creates.
	}
	charged := b.charged(c)
	queue, bucket := &b.queues[charged], &b.buckets[charged]
	at := len(*queue)
	for at > 0 && (*queue)[at-1].priority < w.priority {
		at--
	}
	*queue = slices.Insert(*queue, at, w)
	defer func() {
		*queue = slices.DeleteFunc(*queue, func(other *waiter) bool { return other == w })
		b.wakeFirst(charged)
	}()

	for ctx.Err() == nil {
		var due <-chan time.Time
		if (*queue)[0] == w {
			delay := bucket.delay(time.Now())
			if delay <= 0 {
				bucket.spend(time.Now())
				return permit{budget: b, class: c, charged: charged}, nil
			}
			due = time.After(delay)
		}
		b.mu.Unlock()
		select {
		case <-due:
		case <-w.wake:
		case <-ctx.Done():
		}
		b.mu.Lock()
	}
	return permit{}, ctx.Err()
}

func (b *budget) wakeFirst(c class) {
	if len(b.queues[c]) > 0 {
		select {
		case b.queues[c][0].wake <- struct{}{}:
		default:
		}
	}
}

// release learns from the reply, which is nil if there was none.
func (p permit) release(resp *http.Response) {
	b := p.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.buckets[p.charged].inFlight--
	if resp == nil {
		return
	}
	now := time.Now()
	reading, ok := readHeaders(resp.Header, now)
	if ok {
		b.buckets[p.class].limit = reading.limit
	}
	charged := b.charged(p.class)
	if ok {
		b.buckets[charged].observe(reading, now)
	}
	b.buckets[charged].noteRefusal(resp.StatusCode == http.StatusTooManyRequests, now)
	b.wakeFirst(charged)
}

// Bucket describes one of the project's rate-limit buckets.
type Bucket struct {
	Name                      string
	Limit, Remaining, Reserve int
}

func (b *budget) report() []Bucket {
	b.mu.Lock()
	defer b.mu.Unlock()
	var report []Bucket
	for c, name := range [...]string{general: "general", actions: "actions"} {
		if bucket := &b.buckets[c]; bucket.limit > 0 && b.charged(class(c)) == class(c) {
			report = append(report, Bucket{
				Name:      name,
				Limit:     int(bucket.limit),
				Remaining: int(max(0, bucket.levelAt(time.Now()))),
				Reserve:   int(bucket.reserve * bucket.limit),
			})
		}
	}
	return report
}
