package livecheck

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// Label marks all that a run makes, and holds the run's random id.
const Label = model.OwnLabelPrefix + "live-check"

const (
	image = "ubuntu-24.04"
	// writeTimeout includes a wait for the rate limit.
	writeTimeout = time.Minute
	// lateEffect is how long a write whose answer was lost may take to show in lists.
	lateEffect = 2 * time.Minute
)

var (
	networkRange = &net.IPNet{IP: net.IPv4(10, 0, 0, 0), Mask: net.CIDRMask(16, 32)}
	// smallSubnet has room for one server beside the network's gateway.
	smallSubnet = &net.IPNet{IP: net.IPv4(10, 0, 0, 0), Mask: net.CIDRMask(30, 32)}
)

// project sends the writes of a run, and records what they made so that it can be deleted.
type project struct {
	client   *api.Client
	opts     Options
	id       string
	selector string
	names    int

	// mu lets one check send two creates at once. All else is sequential.
	mu      sync.Mutex
	ordered int
	made    map[resource]bool
	// deletes holds the delete actions that have not been seen to end, by server.
	deletes map[int64]*hcloud.Action
	// dirty is set from a write until the next clean-up.
	dirty bool
	// settledAt is when the writes whose answers were lost will have shown.
	settledAt time.Time
}

func newProject(client *api.Client, opts Options) *project {
	id := strings.ToLower(rand.Text()[:8])
	return &project{client: client, opts: opts, id: id, selector: Label + "=" + id, made: map[resource]bool{}, deletes: map[int64]*hcloud.Action{}}
}

func (p *project) logf(format string, args ...any) {
	fmt.Fprintln(p.opts.Log, text.Printable(fmt.Sprintf(format, args...)))
}

func (p *project) labels() map[string]string { return map[string]string{Label: p.id} }

func (p *project) nextName() string {
	p.names++
	return fmt.Sprintf("live-check-%s-%d", p.id, p.names)
}

// write sends a request once. One that has left is not cut off when ctx ends,
// since its answer names what must be deleted.
func write[T any](ctx context.Context, p *project, request func(context.Context) (T, *hcloud.Response, error)) (result T, err error) {
	if err := ctx.Err(); err != nil {
		return result, err
	}
	detached, cancel := context.WithTimeout(api.WithGuard(context.WithoutCancel(ctx), ctx.Err), writeTimeout)
	defer cancel()
	result, _, err = request(detached)

	p.mu.Lock()
	defer p.mu.Unlock()
	p.dirty = true
	if mayHaveWorked(err) {
		p.settledAt = time.Now().Add(lateEffect)
	}
	return result, err
}

func mayHaveWorked(err error) bool { return err != nil && api.Classify(err) == api.Uncertain }

// read repeats a request that fails for a passing reason.
func read[T any](ctx context.Context, request func() (T, *hcloud.Response, error)) (T, error) {
	return api.Retry(ctx, func() (T, error) {
		result, _, err := request()
		return result, err
	})
}

// serverOpts describes a server with a fresh name.
func (p *project) serverOpts(o offer) hcloud.ServerCreateOpts {
	return hcloud.ServerCreateOpts{
		Name: p.nextName(), Labels: p.labels(), ServerType: o.serverType, Location: o.location, Image: &hcloud.Image{Name: image},
	}
}

// launch is an accepted create. It leaves out the root password of the reply.
type launch struct {
	server  *hcloud.Server
	actions []*hcloud.Action
}

// order is the only way to a new server, and enforces the ceiling.
func (p *project) order(ctx context.Context, opts hcloud.ServerCreateOpts) (launch, error) {
	if err := ctx.Err(); err != nil {
		return launch{}, err
	}
	if !p.reserveServer() {
		return launch{}, errServerCeiling
	}
	result, err := write(ctx, p, func(ctx context.Context) (hcloud.ServerCreateResult, *hcloud.Response, error) {
		return p.client.Server.Create(ctx, opts)
	})

	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		if !mayHaveWorked(err) {
			p.ordered--
		}
		return launch{}, fmt.Errorf("create server %s: %w", opts.Name, err)
	}
	p.noteServer(result.Server)
	return launch{result.Server, append([]*hcloud.Action{result.Action}, result.NextActions...)}, nil
}

func (p *project) reserveServer() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ordered >= p.opts.MaxServers {
		return false
	}
	p.ordered++
	return true
}

// noteServer also records the server's addresses, which carry no label.
func (p *project) noteServer(s *hcloud.Server) {
	p.made[resource{serverKind, s.ID}] = true
	for _, id := range []int64{s.PublicNet.IPv4.ID, s.PublicNet.IPv6.ID} {
		if id != 0 {
			p.made[resource{addressKind, id}] = true
		}
	}
}

// boot orders a server and waits for all of its actions.
func (p *project) boot(ctx context.Context, opts hcloud.ServerCreateOpts) (*hcloud.Server, error) {
	l, err := p.order(ctx, opts)
	if err != nil {
		return nil, err
	}
	return l.server, p.await(ctx, l.actions...)
}

// startDelete sends a server's delete, and finishDelete waits for its action.
func (p *project) startDelete(ctx context.Context, id int64) error {
	result, err := write(ctx, p, func(ctx context.Context) (*hcloud.ServerDeleteResult, *hcloud.Response, error) {
		return p.client.Server.DeleteWithResult(ctx, &hcloud.Server{ID: id})
	})
	if err == nil {
		p.deletes[id] = result.Action
	}
	return err
}

func (p *project) finishDelete(ctx context.Context, id int64) error {
	err := p.await(ctx, p.deletes[id])
	if ctx.Err() != nil {
		return err
	}
	delete(p.deletes, id)
	if err != nil && !actionFailed(err) { // The action may yet fail, and bring the server back.
		p.settledAt = time.Now().Add(lateEffect)
	}
	return err
}

func (p *project) createNetwork(ctx context.Context, o offer, subnet *net.IPNet) (*hcloud.Network, error) {
	network, err := write(ctx, p, func(ctx context.Context) (*hcloud.Network, *hcloud.Response, error) {
		return p.client.Network.Create(ctx, hcloud.NetworkCreateOpts{
			Name: p.nextName(), Labels: p.labels(), IPRange: networkRange,
			Subnets: []hcloud.NetworkSubnet{{Type: hcloud.NetworkSubnetTypeCloud, IPRange: subnet, NetworkZone: o.location.NetworkZone}},
		})
	})
	if err != nil {
		return nil, fmt.Errorf("create a network: %w", err)
	}
	p.made[resource{networkKind, network.ID}] = true
	return network, nil
}

func (p *project) createGroup(ctx context.Context) (*hcloud.PlacementGroup, error) {
	result, err := write(ctx, p, func(ctx context.Context) (hcloud.PlacementGroupCreateResult, *hcloud.Response, error) {
		return p.client.PlacementGroup.Create(ctx, hcloud.PlacementGroupCreateOpts{Name: p.nextName(), Labels: p.labels(), Type: hcloud.PlacementGroupTypeSpread})
	})
	if err != nil {
		return nil, fmt.Errorf("create a placement group: %w", err)
	}
	p.made[resource{groupKind, result.PlacementGroup.ID}] = true
	return result.PlacementGroup, nil
}

// createSnapshot returns once the snapshot can be used.
func (p *project) createSnapshot(ctx context.Context, s *hcloud.Server) (*hcloud.Image, error) {
	result, err := write(ctx, p, func(ctx context.Context) (hcloud.ServerCreateImageResult, *hcloud.Response, error) {
		return p.client.Server.CreateImage(ctx, s, &hcloud.ServerCreateImageOpts{Type: hcloud.ImageTypeSnapshot, Description: new(p.nextName()), Labels: p.labels()})
	})
	if err != nil {
		return nil, fmt.Errorf("create a snapshot: %w", err)
	}
	p.made[resource{snapshotKind, result.Image.ID}] = true
	return result.Image, p.await(ctx, result.Action)
}
