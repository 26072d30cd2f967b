// Package demo drives the real provider through a scale-up with faults, a
// consolidation and a scale-down, and prints what it sees happen.
package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"k8s.io/client-go/rest"

	"github.com/hcloudautoscaler/hcloud-autoscaler/cmd/hcloud-autoscaler/internal/serve"
	"github.com/hcloudautoscaler/hcloud-autoscaler/cmd/hcloud-autoscaler/internal/statusview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// A healthy run needs a fraction of these.
const (
	growPatience   = 40 * time.Second
	shrinkPatience = 8 * time.Second
)

// Run plays the demo. It fails if the demand was not met, pool wiki was not consolidated, or a server is left behind.
func Run(ctx context.Context, out io.Writer) error {
	cloud, err := newCloud()
	if err != nil {
		return err
	}
	return run(ctx, out, cloud)
}

func run(ctx context.Context, out io.Writer, cloud *sim.Cloud) error {
	loopback := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}
	apiListener, err := net.ListenTCP("tcp", loopback)
	if err != nil {
		return err
	}
	cluster := newCluster()
	apiServer := &http.Server{Handler: cluster.handler(), ReadHeaderTimeout: time.Minute}
	defer apiServer.Close()
	go func() { _ = apiServer.Serve(apiListener) }() // If it fails, the story does not end in time.
	coreV1, err := serve.CoreV1For(&rest.Config{Host: "http://" + apiListener.Addr().String()})
	if err != nil {
		return err
	}
	// The zero logger would mean klog, whose lines would break up the timeline.
	service, err := serve.New(serve.Settings{Getenv: getenv, Transport: cloud, CoreV1: coreV1, Expander: true, Log: logr.FromSlogHandler(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	defer service.Close()
	grpcListener, err := net.ListenTCP("tcp", loopback)
	if err != nil {
		return err
	}
	defer grpcListener.Close()
	httpListener, err := net.ListenTCP("tcp", loopback)
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancelCause(ctx)
	var servers sync.WaitGroup
	defer servers.Wait()
	defer stop(nil)
	servers.Go(func() { stop(service.RunGRPC(ctx, grpcListener, nil)) })
	servers.Go(func() { stop(service.RunHTTP(ctx, httpListener)) })
	conn, err := grpc.NewClient("passthrough:///"+grpcListener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer conn.Close()
	expander, err := serveExpander(ctx, service, loopback, &servers)
	if err != nil {
		return err
	}
	defer expander.Close()

	fmt.Fprint(out, introduction)
	timeline := newTimeline(out)
	s := story{
		cloud:      cloud,
		cluster:    cluster,
		timeline:   timeline,
		autoscaler: newAutoscaler(pb.NewCloudProviderClient(conn), pb.NewExpanderClient(expander), timeline),
		statusURL:  &url.URL{Scheme: "http", Host: httpListener.Addr().String(), Path: "/status"},
	}
	return errors.Join(s.play(ctx), summarize(out, cloud))
}

type story struct {
	cloud      *sim.Cloud
	cluster    *cluster
	timeline   *timeline
	autoscaler *autoscaler
	statusURL  *url.URL
}

func (s story) play(ctx context.Context) error {
	for _, w := range workloads {
		s.timeline.say(byCluster, "%s needs %s, from pool %s", w.name, text.Count(w.nodes, "node"), strings.Join(w.pools, " or else "))
	}
	err := s.loopUntil(ctx, growPatience, workloads, func() bool { return s.autoscaler.placed(workloads) })
	if err != nil {
		return fmt.Errorf("grow the pools: %w", err)
	}
	large := func(server sim.Server) bool { return server.Name == wikiServer }
	if err := s.loopUntil(ctx, growPatience, workloads, func() bool { return !slices.ContainsFunc(s.cloud.Servers(), large) }); err != nil {
		return fmt.Errorf("consolidate pool %s: %w", wiki, err)
	}
	s.timeline.say(byCluster, "all workloads run, on %s; now they end", text.Count(len(s.autoscaler.nodes), "node"))
	if err := s.loopUntil(ctx, shrinkPatience, nil, func() bool { return len(s.cloud.Servers()) == 0 }); err != nil {
		return fmt.Errorf("shrink the pools: %w", err)
	}
	return nil
}

func (s story) loopUntil(ctx context.Context, patience time.Duration, demand []workload, done func() bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("not done after %s", patience))
	defer cancel()
	for {
		if err := s.loop(ctx, demand); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		if done() {
			s.timeline.watchCloud(s.cloud)
			return nil
		}
		time.Sleep(loopInterval)
	}
}

// loop looks around before it acts, so that causes are printed before their effects.
func (s story) loop(ctx context.Context, demand []workload) error {
	s.timeline.watchCloud(s.cloud)
	nodes := s.cluster.join(s.cloud.Servers())
	s.timeline.watchNodes(nodes)
	replicas := wikiReplicas
	if len(demand) == 0 {
		replicas = 0
	}
	s.timeline.watchPods(s.cluster.runWiki(replicas))
	if err := s.autoscaler.refresh(ctx, nodes); err != nil {
		return err
	}
	document, err := statusview.Fetch(ctx, s.statusURL)
	if err != nil {
		return err
	}
	s.timeline.watchProvider(document.Report)
	return s.autoscaler.scale(ctx, demand)
}
