package api

import (
	"context"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

// Priority orders the requests that wait for the budget.
type Priority int

// The priorities, lowest first. A request without one is routine.
const (
	Routine Priority = iota
	Launching
	Deleting
)

type (
	priorityKey struct{}
	guardKey    struct{}
)

// WithPriority gives the requests made under ctx a priority.
func WithPriority(ctx context.Context, p Priority) context.Context {
	return context.WithValue(ctx, priorityKey{}, p)
}

// WithGuard has guard asked at the last moment before a request leaves, since
// the budget may hold it back for long. An error from guard stops the request.
func WithGuard(ctx context.Context, guard func() error) context.Context {
	return context.WithValue(ctx, guardKey{}, guard)
}

func priorityOf(ctx context.Context) Priority {
	p, _ := ctx.Value(priorityKey{}).(Priority)
	return p
}

func askGuard(ctx context.Context) error {
	if guard, ok := ctx.Value(guardKey{}).(func() error); ok {
		return guard()
	}
	return nil
}

// Sleep pauses between attempts, and returns ctx's error if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// pause stops at 16 seconds, to keep the time from the end of a fault to our next attempt short.
var pause = hcloud.ExponentialBackoffWithOpts(hcloud.ExponentialBackoffOpts{Base: time.Second, Multiplier: 2, Cap: 16 * time.Second})

// Pause is the time to wait after so many failed attempts: 1, 2, 4, 8, then 16 seconds.
func Pause(failures int) time.Duration { return pause(failures - 1) }

// Retry waits out a few failures of a request that can safely be repeated.
func Retry[T any](ctx context.Context, request func() (T, error)) (T, error) {
	const attempts = 5
	for attempt := 1; ; attempt++ {
		result, err := request()
		if err == nil || !Classify(err).Retryable() || attempt == attempts || Sleep(ctx, Pause(attempt)) != nil {
			return result, err
		}
	}
}
