package launch

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
)

const (
	// pollInterval is about the time of the quickest action, and still shows a
	// failure within five seconds.
	pollInterval = 4 * time.Second
	// minAge spares a round the actions that have only just begun.
	minAge = time.Second
	// idsPerRequest is the most that the API answers. It drops further ids silently.
	idsPerRequest = 25
	// manyLaunches use up the refill of the rate limit. More are polled half as often.
	manyLaunches = 100
)

// poller reads the actions of all launches in shared rounds.
type poller struct {
	client *api.Client
	wake   chan struct{}

	mu      sync.Mutex
	waiting []*query
}

// query is one launch's share of a round.
type query struct {
	ctx       context.Context
	notBefore time.Time
	actions   []*hcloud.Action
	answer    chan answer
}

// answer holds what a round learnt. A failed poll says nothing about a server.
type answer struct {
	actions []*hcloud.Action
	// failed is set if a request failed, and missing if a reply left an action out.
	failed, missing bool
}

func newPoller(client *api.Client) *poller {
	return &poller{client: client, wake: make(chan struct{}, 1)}
}

// ask waits for the next round to read the given unfinished actions.
func (p *poller) ask(ctx context.Context, actions []*hcloud.Action, notBefore time.Time) (answer, error) {
	q := &query{ctx: ctx, notBefore: notBefore, actions: actions, answer: make(chan answer, 1)}
	p.enqueue(q)
	select {
	case a := <-q.answer:
		return a, nil
	case <-ctx.Done():
		return answer{}, ctx.Err()
	}
}

func (p *poller) enqueue(q *query) {
	p.mu.Lock()
	p.waiting = append(p.waiting, q)
	p.mu.Unlock()
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

func (p *poller) run(ctx context.Context) {
	var next time.Time
	for {
		select {
		case <-p.wake:
		case <-ctx.Done():
			return
		}
		first := !time.Now().Before(next)
		if first {
			next = time.Now().Add(pollInterval)
		}
		if api.Sleep(ctx, time.Until(next)) != nil {
			return
		}
		// Counted now, since a batch may have grown since the last round.
		if !first && p.crowded() {
			if next = next.Add(pollInterval); api.Sleep(ctx, time.Until(next)) != nil {
				return
			}
		}
		next = next.Add(pollInterval)
		p.round(ctx, p.due())
	}
}

func (p *poller) crowded() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.waiting) > manyLaunches
}

func (p *poller) due() (due []*query) {
	p.mu.Lock()
	waiting := p.waiting
	p.waiting = nil
	p.mu.Unlock()
	for _, q := range waiting {
		switch {
		case q.ctx.Err() != nil:
		case time.Now().Before(q.notBefore):
			p.enqueue(q)
		default:
			due = append(due, q)
		}
	}
	return due
}

// round asks twice: a start cannot end before its create, so it is asked for
// only once that has ended, or where a request has room to spare.
func (p *poller) round(ctx context.Context, queries []*query) {
	// An action that was asked for and left out maps to nil.
	read := map[int64]*hcloud.Action{}
	err := p.fetch(ctx, queries, read)
	if err == nil {
		err = p.fetch(ctx, queries, read)
	}
	for _, q := range queries {
		a := answer{failed: err != nil}
		for _, action := range q.actions {
			if fresh, asked := read[action.ID]; fresh != nil {
				a.actions = append(a.actions, fresh)
			} else if asked {
				a.missing = true
			}
		}
		q.answer <- a
	}
}

func (p *poller) fetch(ctx context.Context, queries []*query, read map[int64]*hcloud.Action) error {
	var ids, spare []int64
	for _, q := range queries {
		creating := slices.ContainsFunc(q.actions, func(a *hcloud.Action) bool {
			fresh, asked := read[a.ID]
			return a.Command == createCommand && (!asked || (fresh != nil && unfinished(fresh)))
		})
		for _, a := range q.actions {
			switch _, asked := read[a.ID]; {
			case asked:
			case creating && a.Command == startCommand:
				spare = append(spare, a.ID)
			default:
				ids = append(ids, a.ID)
			}
		}
	}
	room := (idsPerRequest - len(ids)%idsPerRequest) % idsPerRequest
	ids = append(ids, spare[:min(room, len(spare))]...)

	for chunk := range slices.Chunk(ids, idsPerRequest) {
		actions, _, err := p.client.Action.List(ctx, hcloud.ActionListOpts{ID: chunk})
		if err != nil {
			return err
		}
		for _, id := range chunk {
			read[id] = nil
		}
		for _, a := range actions {
			read[a.ID] = a
		}
	}
	return nil
}
