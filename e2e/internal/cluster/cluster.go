// Package cluster puts a real control plane, the simulated Hetzner Cloud,
// stand-ins for the kubelet and the controllers, and a real autoscaler together.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	corelisters "k8s.io/client-go/listers/core/v1"
	storagelisters "k8s.io/client-go/listers/storage/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/controlplane"
	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/process"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

const (
	// WriteLatency is how long the simulator takes to answer a write.
	WriteLatency = 300 * time.Millisecond

	// Neighbours is a label for servers of another cluster, which get no Node here.
	Neighbours = "example.com/neighbours"

	// BrokenJoin in user data keeps a server from getting a Node.
	BrokenJoin = "exit 1"

	networkName = "cluster"
	tick        = 200 * time.Millisecond
)

// Config describes a cluster.
type Config struct {
	Pools []Pool
	// Ranked has the priority expander prefer the pools in their order.
	Ranked bool
	// NoNetwork leaves out the private network, which holds only 100 servers.
	NoNetwork bool
	// JoinDelay runs from a server's power-on to its Node. The default is 3 s.
	JoinDelay time.Duration
	// NeverJoins names a pool whose servers get no Node.
	NeverJoins string
	// CutOff names a location whose servers get none.
	CutOff    string
	RateLimit sim.RateLimit
	// AsChart gives the autoscaler the chart's flags, and beside `serve` its expander.
	AsChart bool
	// Flags are added to the autoscaler's.
	Flags []string
	// Env is added to the provider's variables.
	Env []string
	// InstantNodes makes a Node initialised and Ready from the start, and removes it with its server.
	InstantNodes bool
	// RealKubelets boots a real node on each server that is bought, with the flags in its user data:
	// see KubeletTemplate and realnode.Missing. Servers that a test adds keep their stand-ins.
	RealKubelets bool
	// Kubelet has the last word on a stand-in's labels, taints and status. It is asked again and again,
	// also while the Node starts up and after its server has gone, and may change its mind.
	Kubelet func(sim.Server, *corev1.Node)
	// RunsPods has pods turn Ready and take time to stop, under the real controllers of
	// disruption budgets, StatefulSets and volumes. Otherwise a pod only gets a Node.
	RunsPods bool
	// Evicts says that pods are expected to be moved.
	Evicts bool
	// Prepare sets the project up before the autoscaler starts.
	Prepare func(*sim.Cloud)
}

// Cluster is a running cluster. It has one tainted Node, whose server is in no pool.
type Cluster struct {
	*controlplane.ControlPlane
	Cloud *sim.Cloud
	// Endpoint is the value for HCLOUD_ENDPOINT.
	Endpoint string
	// MetricsAddress is the autoscaler's own.
	MetricsAddress string

	dir         string
	delays      delays
	api         *httptest.Server
	pods        corelisters.PodLister
	attachments storagelisters.VolumeAttachmentLister
	// life ends with Stop, and running waits for all that heeds it.
	life    context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu         sync.Mutex
	cfg        Config
	members    map[int64]*member // by server id
	workloads  map[string]*workload
	disrupted  int
	kubelets   kubelets
	detaching  firstSeen
	standInErr error

	loops        loops
	programs     []*program
	providerHTTP string
}

// Start starts everything but the autoscaler, and keeps logs in dir. The caller must call Stop.
func Start(ctx context.Context, dir string, cfg Config) (*Cluster, error) {
	plane, err := controlplane.Start(ctx, dir)
	if err != nil {
		return nil, err
	}
	cfg.JoinDelay = cmp.Or(cfg.JoinDelay, 3*time.Second)
	c := &Cluster{
		ControlPlane: plane,
		Cloud:        sim.New(sim.Options{Jitter: 0.2, WriteLatency: WriteLatency, RateLimit: cfg.RateLimit}),
		dir:          dir, cfg: cfg, members: map[int64]*member{}, workloads: map[string]*workload{},
		kubelets: kubelets{bound: firstSeen{}, stopped: firstSeen{}}, detaching: firstSeen{},
	}
	if !cfg.InstantNodes {
		c.delays = realDelays
	}
	c.life, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	c.api = httptest.NewServer(c.Cloud)
	c.Endpoint = c.api.URL + "/v1"
	c.providerHTTP = process.FreeAddress().String()
	if err := c.start(ctx); err != nil {
		c.Stop()
		return nil, fmt.Errorf("start the cluster: %w", err)
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) error {
	if _, err := c.Cloud.AddNetwork(sim.Network{Name: networkName}); err != nil {
		return err
	}
	if _, err := c.Cloud.AddServer(sim.ServerSpec{Name: controlPlaneNode, Age: time.Hour}); err != nil {
		return err
	}
	if c.cfg.Prepare != nil {
		c.cfg.Prepare(c.Cloud)
	}
	if err := c.SetPools(c.cfg.Pools); err != nil {
		return err
	}
	factory := informers.NewSharedInformerFactory(c.Client, 0)
	c.pods = factory.Core().V1().Pods().Lister()
	if c.cfg.RunsPods {
		c.attachments = factory.Storage().V1().VolumeAttachments().Lister()
		if err := c.RunControllers("disruption", "statefulset", "persistentvolume-binder", "attachdetach"); err != nil {
			return err
		}
	}
	if _, err := factory.Core().V1().ConfigMaps().Informer().AddEventHandler(c.loops.handler()); err != nil {
		return err
	}
	factory.Start(c.life.Done())
	factory.WaitForCacheSync(ctx.Done())
	c.running.Go(func() {
		defer factory.Shutdown()
		for Sleep(c.life, tick) {
			c.standIn(c.life)
		}
	})
	return ctx.Err()
}

// standIn does one round of the work that no real program does here. What fails is tried again in the next.
func (c *Cluster) standIn(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.standInErr = errors.Join(c.syncNodes(ctx), c.syncPods(ctx))
	if c.cfg.RunsPods {
		c.standInErr = errors.Join(c.standInErr, c.runPods(ctx), c.syncAttachments(ctx))
	}
}

// Stop ends every program.
func (c *Cluster) Stop() {
	c.stop()
	c.running.Wait()
	c.haltRealNodes()
	c.api.Close()
	c.ControlPlane.Stop()
}

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }

// Servers returns the living servers of a pool, or of all pools if the name is empty.
func (c *Cluster) Servers(pool string) []sim.Server { return inPool(c.Cloud.Servers(), pool) }

// Bought is like Servers, with those that are gone.
func (c *Cluster) Bought(pool string) []sim.Server { return inPool(c.Cloud.Created(), pool) }

// HealthyDeleted counts the servers that were deleted although nothing was wrong with their launch.
func (c *Cluster) HealthyDeleted() (n int) {
	for _, d := range c.Cloud.Deletions() {
		if d.By == sim.ByAPI && !d.Server.Failed && !d.Server.Stuck {
			n++
		}
	}
	return n
}

func inPool(servers []sim.Server, pool string) (kept []sim.Server) {
	for _, s := range servers {
		if name, ok := s.Labels[model.PoolLabel]; ok && s.Labels[Neighbours] == "" && (pool == "" || name == pool) {
			kept = append(kept, s)
		}
	}
	return kept
}

// Describe says what state the cluster is in, for the report of a failure.
func (c *Cluster) Describe() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	text := fmt.Sprintf("%d Nodes, %d servers of %d bought; requests: %v; stand-in error: %v\n",
		len(c.members), len(c.Servers("")), len(c.Bought("")), c.Cloud.Counts(), c.standInErr)
	for _, p := range c.programs {
		text += fmt.Sprintf("--- %s\n%s", p.spec.Log, p.current().Tail(40))
	}
	for _, m := range c.members {
		if m.real != nil {
			text += fmt.Sprintf("--- %s\n%s", m.server.Name, m.real.Tail(40))
		}
	}
	return text
}
