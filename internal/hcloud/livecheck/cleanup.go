package livecheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
)

const (
	// cleanUpTimeout outlasts a snapshot, which may lock its server.
	cleanUpTimeout = 10 * time.Minute
	// deleteTimeout keeps a delete action that hangs from holding up the other deletes.
	deleteTimeout = time.Minute
	sweepInterval = 5 * time.Second
)

// kind is a kind of resource. They are deleted in this order, since servers hold the others.
type kind int

const (
	serverKind kind = iota
	addressKind
	snapshotKind
	groupKind
	networkKind
)

type resource struct {
	kind kind
	id   int64
}

func (r resource) String() string {
	return fmt.Sprint([...]string{"server", "primary IP", "snapshot", "placement group", "network"}[r.kind], " ", r.id)
}

// CleanUp deletes all that any run has left in the project.
func CleanUp(ctx context.Context, client *api.Client, log io.Writer) error {
	p := newProject(client, Options{Log: log})
	p.selector = Label
	// A run that was killed just now may have a server that is not listed yet.
	p.settledAt = time.Now().Add(soon)
	return p.cleanUp(ctx)
}

// cleanUp returns nil only once all that was made or is listed with our label has been deleted.
// It goes on after ctx has ended.
func (p *project) cleanUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	var failure error
	for {
		began := time.Now()
		err := errors.Join(p.find(ctx), p.sweep(ctx))
		if err == nil && !began.Before(p.settledAt) {
			p.dirty = false
			return nil
		}
		if ctx.Err() == nil || failure == nil { // A sweep that the deadline cut off hides the cause.
			failure = err
		}
		if api.Classify(err) == api.BadToken || api.Sleep(ctx, sweepInterval) != nil {
			return cmp.Or(failure, errors.New("a request whose answer was lost may still take effect"))
		}
	}
}

// find records what carries our label, since the answer to a create may have been lost.
func (p *project) find(ctx context.Context) error {
	ours := hcloud.ListOpts{LabelSelector: p.selector}
	servers, serversErr := p.client.Server.AllWithOpts(ctx, hcloud.ServerListOpts{ListOpts: ours})
	for _, s := range servers {
		p.noteServer(s)
	}
	snapshots, snapshotsErr := p.client.Image.AllWithOpts(ctx, hcloud.ImageListOpts{ListOpts: ours, Type: []hcloud.ImageType{hcloud.ImageTypeSnapshot}})
	for _, s := range snapshots {
		p.made[resource{snapshotKind, s.ID}] = true
	}
	groups, groupsErr := p.client.PlacementGroup.AllWithOpts(ctx, hcloud.PlacementGroupListOpts{ListOpts: ours})
	for _, g := range groups {
		p.made[resource{groupKind, g.ID}] = true
	}
	networks, networksErr := p.client.Network.AllWithOpts(ctx, hcloud.NetworkListOpts{ListOpts: ours})
	for _, n := range networks {
		p.made[resource{networkKind, n.ID}] = true
	}
	if err := cmp.Or(serversErr, snapshotsErr, groupsErr, networksErr); err != nil {
		return fmt.Errorf("list what is left: %w", err)
	}
	return nil
}

// sweep tries once to delete each recorded resource, and forgets those that are gone.
func (p *project) sweep(ctx context.Context) error {
	var errs []error
	for _, r := range slices.SortedFunc(maps.Keys(p.made), func(a, b resource) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.id, b.id))
	}) {
		err := p.remove(ctx, r)
		switch {
		case err == nil:
			p.logf("  Deleted %s", r)
			delete(p.made, r)
		case hcloud.IsError(err, hcloud.ErrorCodeNotFound):
			delete(p.made, r)
		default:
			errs = append(errs, fmt.Errorf("delete %s: %w", r, err))
		}
	}
	return errors.Join(errs...)
}

func (p *project) remove(ctx context.Context, r resource) (err error) {
	switch r.kind {
	case serverKind:
		err = p.removeServer(ctx, r.id)
	case addressKind:
		_, err = p.client.PrimaryIP.Delete(ctx, &hcloud.PrimaryIP{ID: r.id})
	case snapshotKind:
		_, err = p.client.Image.Delete(ctx, &hcloud.Image{ID: r.id})
	case groupKind:
		_, err = p.client.PlacementGroup.Delete(ctx, &hcloud.PlacementGroup{ID: r.id})
	case networkKind:
		_, err = p.client.Network.Delete(ctx, &hcloud.Network{ID: r.id})
	}
	return err
}

// removeServer waits for the delete action, because one that fails brings the server back.
func (p *project) removeServer(ctx context.Context, id int64) error {
	ctx, cancel := context.WithTimeout(ctx, deleteTimeout)
	defer cancel()
	if p.deletes[id] == nil {
		if err := p.startDelete(ctx, id); err != nil {
			return err
		}
	}
	return p.finishDelete(ctx, id)
}
