package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/process"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// Autoscaler is a cluster-autoscaler binary and the way to its provider.
type Autoscaler struct {
	Path string
	// Provider is the path of hcloud-autoscaler, to be reached over gRPC. If it
	// is empty, the binary's own `hetzner` provider is used.
	Provider string
	// DropIn has the provider stand in for the autoscaler, and run it.
	DropIn bool
	// Expander wires in the expander of `serve`, as the chart does.
	Expander bool
}

// chartFlags are those of the chart that bear on speed.
var chartFlags = []string{
	"--scan-interval=2s", "--frequent-loops-enabled=true",
	"--max-scale-down-parallelism=100", "--kube-client-qps=50", "--kube-client-burst=200",
}

// RunAutoscaler starts the autoscaler, and restarts it whenever it exits.
func (c *Cluster) RunAutoscaler(ctx context.Context, a Autoscaler) error {
	env := c.providerEnv()
	c.MetricsAddress = process.FreeAddress().String()
	flags := []string{"--kubeconfig=" + c.Kubeconfig, "--leader-elect=false", "--address=" + c.MetricsAddress, "-v=2"}
	if c.cfg.Ranked {
		if err := c.rankPools(ctx); err != nil {
			return err
		}
		flags = append(flags, "--expander=priority")
	}
	if c.cfg.AsChart {
		flags = append(flags, chartFlags...)
	}
	flags = append(flags, c.cfg.Flags...)
	path, err := exec.LookPath(a.Path)
	if err == nil {
		a.Path, err = filepath.Abs(path)
	}
	if err != nil {
		return err
	}
	if a.Provider == "" {
		return c.run("autoscaler", a.Path, slices.Concat(flags, nodesFlags(c.cfg.Pools), []string{"--cloud-provider=hetzner"}), append(env, "HCLOUD_AUTOSCALER_HTTP_LISTEN="+c.providerHTTP))
	}

	if a.DropIn {
		dropIn := c.path("cluster-autoscaler")
		if err := errors.Join(os.Symlink(a.Provider, dropIn), os.Symlink(a.Path, dropIn+".stock")); err != nil {
			return err
		}
		return c.run("autoscaler", dropIn, append(flags, nodesFlags(c.cfg.Pools)...), append(env, "HCLOUD_AUTOSCALER_HTTP_LISTEN="+c.providerHTTP))
	}

	serve := SharedFlags(flags)
	if a.Expander || c.cfg.AsChart {
		expander := process.FreeAddress().String()
		serve = append(serve, "--expander-listen="+expander, "--expander-cert-dir="+c.dir)
		flags = append(flags, "--expander=grpc,"+ownExpander(flags), "--grpc-expander-url="+expander, "--grpc-expander-cert="+c.path("tls.crt"))
	}
	listen, err := c.RunProvider(ctx, a.Provider, serve...)
	if err != nil {
		return err
	}
	cloudConfig := c.path("cloud-config.yaml")
	if err := os.WriteFile(cloudConfig, []byte("address: "+listen+"\n"), 0o600); err != nil {
		return err
	}
	return c.run("autoscaler", a.Path, append(flags, "--cloud-provider=externalgrpc", "--cloud-config="+cloudConfig), nil)
}

// ownExpander returns the autoscaler's choice among pools, which follows ours among a pool's offerings.
func ownExpander(flags []string) string {
	for _, arg := range slices.Backward(flags) {
		if name, found := strings.CutPrefix(arg, "--expander="); found {
			return name
		}
	}
	return "least-waste"
}

// SharedFlags returns those of the autoscaler's flags that `serve` must get too. Each has the form --name or --name=value.
func SharedFlags(flags []string) (shared []string) {
	known := flag.NewFlagSet("", flag.ContinueOnError)
	new(hetzner.AutoscalerFlags).Register(known)
	for _, arg := range flags {
		name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if known.Lookup(name) != nil {
			shared = append(shared, arg)
		}
	}
	return shared
}

// RunProvider starts `serve` with further flags, and returns its gRPC address.
func (c *Cluster) RunProvider(ctx context.Context, path string, flags ...string) (string, error) {
	listen := process.FreeAddress().String()
	serve := []string{"serve", "--listen=" + listen, "--http-listen=" + c.providerHTTP, "--kubeconfig=" + c.Kubeconfig}
	if err := c.run("provider", path, slices.Concat(serve, flags, nodesFlags(c.cfg.Pools)), c.providerEnv()); err != nil {
		return "", err
	}
	Await(ctx, time.Minute, func() bool { _, err := c.ProviderStatus(ctx); return err == nil }) // As the chart's startup probe does.
	return listen, nil
}

func (c *Cluster) providerEnv() []string {
	env := []string{"HCLOUD_TOKEN=" + sim.Token, "HCLOUD_ENDPOINT=" + c.Endpoint, "HCLOUD_CLUSTER_CONFIG_FILE=" + c.path(configFile)}
	if !c.cfg.NoNetwork {
		env = append(env, "HCLOUD_NETWORK="+networkName)
	}
	return append(env, c.cfg.Env...)
}

func (c *Cluster) run(name, path string, args, env []string) error {
	p := &program{spec: process.Spec{Path: path, Args: args, Env: env, Log: c.path(name + ".log")}}
	if err := p.start(); err != nil {
		return err
	}
	c.programs = append(c.programs, p)
	c.running.Go(func() { p.supervise(c.life) })
	return nil
}

// AwaitAutoscaler returns when the autoscaler has finished its first loop.
func (c *Cluster) AwaitAutoscaler(ctx context.Context) error {
	Await(ctx, 2*time.Minute, func() bool { return c.Exits() > 0 || c.AutoscalerStatus() != "" })
	if c.AutoscalerStatus() == "" {
		return errors.New("the autoscaler did not start: " + c.Describe())
	}
	return nil
}

// KillProvider sends SIGKILL to the process that holds the provider. It is back a second later.
func (c *Cluster) KillProvider() { c.programs[0].kill() }

// KillAutoscaler does the same to the autoscaler, which takes a provider in its process along.
func (c *Cluster) KillAutoscaler() { c.programs[len(c.programs)-1].kill() }

// ProviderLog returns the output of the process that holds the provider.
func (c *Cluster) ProviderLog() string { return c.programs[0].current().Output() }

// AutoscalerLog returns the output of the autoscaler.
func (c *Cluster) AutoscalerLog() string { return c.programs[len(c.programs)-1].current().Output() }

// Exits counts how often the autoscaler, the provider or a real node has ended by itself.
func (c *Cluster) Exits() (n int) {
	for _, p := range c.programs {
		n += int(p.exits.Load())
	}
	return n + c.crashedNodes()
}

// ProviderStatus fetches /status.
func (c *Cluster) ProviderStatus(ctx context.Context) (report status.Report, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.providerHTTP+"/status", nil)
	if err != nil {
		return report, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return report, err
	}
	defer resp.Body.Close()
	if err := json.NewDecoder(resp.Body).Decode(&report); err != nil {
		return report, fmt.Errorf("read /status (%s): %w", resp.Status, err)
	}
	return report, nil
}

// StatusAddress is where the provider serves /status.
func (c *Cluster) StatusAddress() string { return c.providerHTTP }

// QuickScaleDown returns flags that make the autoscaler remove empty nodes within seconds.
func QuickScaleDown() []string {
	return []string{"--scale-down-unneeded-time=10s", "--scale-down-delay-after-add=10s", "--unremovable-node-recheck-timeout=10s"}
}
