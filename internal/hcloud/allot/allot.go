// Package allot gives each new server a placement group with room and free primary
// IPs. Hetzner has no reservations, so a create that loses a race takes the next.
package allot

import (
	"context"
	"errors"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"golang.org/x/sync/semaphore"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// Errors of Assign.
var (
	ErrGroupsFull = errors.New("no placement group has room")
	ErrNoAddress  = errors.New("no primary IP is free")
)

// everyBatch is more batches than there can be at once.
const everyBatch = 1 << 30

// Allotter is safe for concurrent use.
type Allotter struct {
	client *api.Client
	// leaving reports whether a server is being deleted or has just been.
	leaving func(id int64) bool
	// filling is shared by the batches, so that no group is removed under one.
	filling *semaphore.Weighted
}

// New returns an Allotter. It sends no request.
func New(client *api.Client, leaving func(id int64) bool) *Allotter {
	return &Allotter{client: client, leaving: leaving, filling: semaphore.NewWeighted(everyBatch)}
}

// Batch serves the creates of one order, from one reading of what is free.
type Batch struct {
	*Allotter
	pool     model.Pool
	location string
	identity string

	// turn is a lock that is held across requests.
	turn chan struct{}
	// room is nil until the groups have been read.
	room      []*groupRoom
	addresses []*hcloud.PrimaryIP
	// taken holds the addresses that were handed out or refused.
	taken map[int64]bool
}

// Begin returns a Batch, which the caller must End.
func (a *Allotter) Begin(pool model.Pool, location, identity string) *Batch {
	_ = a.filling.Acquire(context.Background(), 1) // It fails only with its context.
	return &Batch{Allotter: a, pool: pool, location: location, identity: identity, turn: make(chan struct{}, 1), taken: map[int64]bool{}}
}

// End lets empty groups be removed again.
func (b *Batch) End() { b.filling.Release(1) }

// Assign fills in what the pool's settings leave to be chosen for each server.
func (b *Batch) Assign(ctx context.Context, opts *hcloud.ServerCreateOpts) error {
	b.turn <- struct{}{}
	defer func() { <-b.turn }()
	if err := b.assignAddresses(ctx, opts.PublicNet); err != nil {
		return err
	}
	return b.assignGroup(ctx, opts)
}

// Lost reports whether a create was refused for something that Assign gave it, and takes that back.
func (b *Batch) Lost(opts *hcloud.ServerCreateOpts, err error) bool {
	b.turn <- struct{}{}
	defer func() { <-b.turn }()
	return b.lostAddress(opts.PublicNet, err) || b.lostGroup(opts, err)
}
