package hetzner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"k8s.io/klog/v2"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/launch"
)

var errStopped = errors.New("the provider has stopped")

// manager holds all state behind one lock, which is never held across a
// request. A method that takes a context, or runs as a goroutine, locks for
// itself; the others expect the lock.
type manager struct {
	// ctx carries all work, so that a caller who gives up cancels nothing.
	ctx    context.Context
	cancel context.CancelFunc
	work   sync.WaitGroup

	log      klog.Logger
	client   *api.Client
	catalog  *catalog.Catalog
	launcher *launch.Launcher
	metrics  *metrics
	// watcher is nil without access to Kubernetes.
	watcher *kube.Watcher
	record  func(kube.Event) error
	started time.Time
	nudged  chan struct{}
	// Retries have slots of their own, so that stuck ones cannot delay a first attempt.
	deleteSlots, retrySlots chan struct{}
	deletions               atomic.Int64

	mu        sync.Mutex
	cfg       *config.Config
	reloadErr error
	pools     []*pool
	byPool    map[string]*pool
	groups    map[string]*NodeGroup
	servers   serversCache
	// reported holds the group of each failed instance that the autoscaler has yet to delete.
	reported map[string]*NodeGroup
	rests    sharedRests
	logged   map[config.Finding]bool

	types catalog.Types
	// typesInUse keeps the types of our servers, which the catalog may have dropped.
	typesInUse map[string]*hcloud.ServerType
	addresses  catalog.Addresses

	activity
}

func newManager(cfg *ClusterConfig, opts Options) (*manager, error) {
	if cfg == nil || cfg.loaded == nil {
		return nil, errors.New("no configuration: get one from LoadClusterConfig")
	}
	client := api.New(cfg.loaded, opts.Transport)
	m := &manager{
		log:         opts.Logger,
		client:      client,
		catalog:     catalog.New(client),
		launcher:    launch.New(client),
		started:     time.Now(),
		nudged:      make(chan struct{}, 1),
		deleteSlots: make(chan struct{}, parallelDeletes),
		retrySlots:  make(chan struct{}, parallelDeletes),
		byPool:      map[string]*pool{},
		servers:     newServersCache(),
		reported:    map[string]*NodeGroup{},
		rests:       newSharedRests(),
		logged:      map[config.Finding]bool{},
		typesInUse:  map[string]*hcloud.ServerType{},
	}
	if m.log.GetSink() == nil {
		m.log = klog.Background()
	}
	m.metrics = newMetrics(m)
	if opts.CoreV1 != nil {
		namespace := cmp.Or(cfg.source.Getenv("POD_NAMESPACE"), "kube-system")
		m.watcher = kube.NewWatcher(opts.CoreV1, m.nodeChanged)
		m.record = func(e kube.Event) error { return kube.Record(m.ctx, opts.CoreV1, namespace, e) }
	}
	m.ctx, m.cancel = context.WithCancel(klog.NewContext(context.Background(), m.log))
	m.configure(cfg.loaded)
	if opts.Registerer != nil { // Only now, since a scrape may follow at once.
		if err := opts.Registerer.Register(m.metrics); err != nil {
			m.cancel()
			return nil, fmt.Errorf("register metrics: %w", err)
		}
	}

	defer m.lock()()
	m.spawn(func() { m.launcher.Run(m.ctx) })
	if files := cfg.loaded.Files; len(files) > 0 {
		m.spawn(func() { m.watchFiles(cfg.source, files) })
	}
	return m, nil
}

// lock takes the lock and returns its release, for `defer m.lock()()`.
func (m *manager) lock() (unlock func()) {
	m.mu.Lock()
	return m.mu.Unlock
}

// locked runs f under the lock.
func (m *manager) locked(f func()) {
	defer m.lock()()
	f()
}

// spawn runs f in the background, unless the provider has stopped.
func (m *manager) spawn(f func()) {
	if m.ctx.Err() == nil {
		m.work.Go(f)
	}
}

func (m *manager) stop() {
	m.locked(m.cancel)
	m.work.Wait()
}

// logFindings logs each finding the first time that it is made.
func (m *manager) logFindings(findings config.Findings) {
	for _, f := range findings {
		if m.logged[f] {
			continue
		}
		m.logged[f] = true
		// klog's structured calls have no warning level, and these must stand out.
		m.log.Error(nil, "Configuration problem", "severity", f.Severity, "code", f.Code, "pool", f.Pool, "problem", f.Message)
	}
}

func (m *manager) emit(e kube.Event) {
	if m.record == nil {
		return
	}
	m.spawn(func() {
		if err := m.record(e); err != nil && m.ctx.Err() == nil {
			m.log.Error(err, "Cannot write an Event")
		}
	})
}
