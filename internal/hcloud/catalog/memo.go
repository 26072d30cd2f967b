package catalog

import (
	"context"
	"sync"
	"time"
)

// memo remembers look-ups, misses included. Concurrent callers share one fetch.
type memo[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*entry[V]
}

type entry[V any] struct {
	done    chan struct{}
	value   *V
	fetched time.Time // zero while the fetch runs
}

func (m *memo[K, V]) get(ctx context.Context, key K, maxAge time.Duration, fetch func() (*V, error)) (*V, error) {
	for {
		m.mu.Lock()
		e := m.entries[key]
		switch {
		case e != nil && e.fetched.IsZero():
			m.mu.Unlock()
			select {
			case <-e.done:
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		case e != nil && e.fresh(maxAge):
			m.mu.Unlock()
			return e.value, nil
		default:
			e = &entry[V]{done: make(chan struct{})}
			if m.entries == nil {
				m.entries = map[K]*entry[V]{}
			}
			m.entries[key] = e
			m.mu.Unlock()
			return m.fill(key, e, fetch)
		}
	}
}

func (e *entry[V]) fresh(maxAge time.Duration) bool {
	if e.value == nil {
		maxAge = min(maxAge, missLifetime)
	}
	return time.Since(e.fetched) < maxAge
}

func (m *memo[K, V]) fill(key K, e *entry[V], fetch func() (*V, error)) (*V, error) {
	value, err := fetch()
	m.mu.Lock()
	defer m.mu.Unlock()
	defer close(e.done)
	if err != nil {
		delete(m.entries, key)
		return nil, err
	}
	e.value, e.fetched = value, time.Now()
	return value, nil
}

func (m *memo[K, V]) forget() {
	m.mu.Lock()
	defer m.mu.Unlock()
	clear(m.entries)
}
