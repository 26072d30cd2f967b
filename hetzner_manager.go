package hetzner

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"time"

	"k8s.io/klog/v2"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/report"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/worker"
)

var errStopped = errors.New("the provider has stopped")

// manager wires the fleet to its workers and its reporter, and starts and stops them.
type manager struct {
	cache    serversCache
	client   *api.Client
	workers  *worker.Workers
	reporter *report.Reporter
	// running ends with stop.
	running context.Context
	cancel  context.CancelFunc
	// handles gives each group one NodeGroup. It is used under the cache's lock.
	handles map[*fleet.Group]*NodeGroup
}

func newManager(cfg *ClusterConfig, opts Options) (*manager, error) {
	if cfg == nil || cfg.loaded == nil {
		return nil, errors.New("no configuration: get one from LoadClusterConfig")
	}
	log := opts.Logger
	if log.GetSink() == nil {
		log = klog.Background()
	}
	m := &manager{
		client:  api.New(cfg.loaded.Token, cfg.loaded.Endpoint, cfg.loaded.RequestReserve, opts.Transport),
		handles: map[*fleet.Group]*NodeGroup{},
	}
	m.running, m.cancel = context.WithCancel(klog.NewContext(context.Background(), log))
	around := fleet.Surroundings{
		Flags: *cmp.Or(opts.AutoscalerFlags, new(StockAutoscalerFlags())), HasKubernetes: opts.CoreV1 != nil, HasExpander: opts.Expander,
		RandomHex: randomHex(cmp.Or(opts.Random, rand.Reader)),
	}
	m.cache = serversCache{fleet: fleet.New(cfg.loaded, around, time.Now()), carryOut: m.carryOut, waiters: map[*waiter]struct{}{}}

	var events *kube.Recorder
	namespace := cmp.Or(cfg.source.Getenv("POD_NAMESPACE"), "kube-system")
	if opts.CoreV1 != nil {
		events = kube.NewRecorder(m.running, opts.CoreV1, namespace)
	}
	m.reporter = report.New(log, events, m.status, m.client.Collectors())
	if opts.CoreV1 != nil {
		m.reporter.Leader = func(ctx context.Context) string { return kube.Leader(ctx, opts.CoreV1, namespace) }
	}
	source := cfg.source                           // Holding cfg would keep the first settings in memory for good.
	m.cache.Update(func(*fleet.Fleet, time.Time) { // The lock keeps the workers out until all is wired.
		m.workers = worker.Start(m.running, worker.Options{
			Store: &m.cache, Client: m.client, Kubernetes: opts.CoreV1, Events: events,
			Files: cfg.loaded.Files, Load: func() *model.Config { return config.Load(source) },
		})
	})
	if opts.Registerer != nil {
		if err := opts.Registerer.Register(m.reporter); err != nil {
			m.stop()
			return nil, fmt.Errorf("register metrics: %w", err)
		}
	}
	return m, nil
}

func randomHex(source io.Reader) func() string {
	return func() string {
		var random [8]byte
		if _, err := io.ReadFull(source, random[:]); err != nil {
			_, _ = rand.Read(random[:]) // A name must be unique, and this never fails.
		}
		return hex.EncodeToString(random[:])
	}
}

func (m *manager) carryOut(effect fleet.Effect) {
	if news, ok := effect.(fleet.Notice); ok {
		m.reporter.Notify(notice.Notice(news))
	} else {
		m.workers.Do(effect)
	}
}

func (m *manager) stop() {
	m.cache.Update(func(*fleet.Fleet, time.Time) { m.cancel() })
	m.workers.Wait()
}

// activate records a call, and waits until the fleet is fit to answer it.
func (m *manager) activate(ctx context.Context, called func(*fleet.Fleet, time.Time)) (err error) {
	active := false
	m.cache.Update(func(f *fleet.Fleet, now time.Time) {
		called(f, now)
		if active = f.Active(); !active {
			f.Block()
		}
	})
	if active {
		return nil
	}
	m.await(ctx, (*fleet.View).Active)
	m.cache.Update(func(f *fleet.Fleet, now time.Time) {
		switch f.Unblock(now); {
		case f.Active():
		case m.running.Err() != nil:
			err = errStopped
		default:
			err = errors.New("no list of servers from Hetzner yet: " + cmp.Or(f.ListProblem(), "the API is slow, or the project's rate limit is nearly spent"))
		}
	})
	return err
}

// await returns once done is true, ctx has ended or the provider has stopped.
func (m *manager) await(ctx context.Context, done func(*fleet.View) bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(m.running, cancel)()
	m.cache.await(ctx, done)
}

func (m *manager) beginLoop(f *fleet.Fleet, now time.Time) {
	f.BeginLoop(now)
	maps.DeleteFunc(m.handles, func(g *fleet.Group, _ *NodeGroup) bool { return f.Group(g.ID) != g })
}

// handle returns the group's NodeGroup. Nil stays nil.
func (m *manager) handle(g *fleet.Group) *NodeGroup {
	handle := m.handles[g]
	if handle == nil && g != nil {
		handle = &NodeGroup{m: m, group: g}
		m.handles[g] = handle
	}
	return handle
}

func (m *manager) status() (report status.Report) {
	m.cache.Read(func(v *fleet.View) { report = v.Status(time.Now()) })
	report.Budget = []status.Bucket{}
	for _, bucket := range m.client.Budget() {
		report.Budget = append(report.Budget, status.Bucket(bucket))
	}
	return report
}
