package serve

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"

	"golang.org/x/sync/errgroup"
	"k8s.io/klog/v2"
)

// Run is the `serve` command. It returns nil once ctx has ended and all has stopped.
func Run(ctx context.Context, opts Options, getenv func(string) string, log klog.Logger) error {
	grpcAddr, httpAddr, err := opts.addresses()
	if err != nil {
		return err
	}
	var tlsConfig *tls.Config
	if opts.TLS != (TLSFiles{}) {
		if tlsConfig, err = opts.TLS.config(log); err != nil {
			return err
		}
	}
	settings := Settings{Nodes: opts.Nodes, Getenv: getenv, Log: log, Expander: opts.ExpanderCertDir != "", AutoscalerFlags: opts.AutoscalerFlags}
	if settings.CoreV1, err = coreV1FromFlags(log, opts.Kubeconfig, getenv); err != nil {
		return err
	}
	if opts.Simulate {
		settings = simulated(settings)
	}
	service, err := New(settings)
	if err != nil {
		return err
	}
	defer service.Close()

	grpcListener, err := net.ListenTCP("tcp", grpcAddr)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer grpcListener.Close()
	httpListener, err := net.ListenTCP("tcp", httpAddr)
	if err != nil {
		return fmt.Errorf("--http-listen: %w", err)
	}

	group, ctx := errgroup.WithContext(ctx)
	if settings.Expander { // Before the provider is ready, since the autoscaler exits without the certificate.
		listener, cert, err := opts.listenForExpander()
		if err != nil {
			return err
		}
		group.Go(func() error { service.RunExpander(ctx, listener, cert); return nil })
	}
	group.Go(func() error { return service.RunGRPC(ctx, grpcListener, tlsConfig) })
	group.Go(func() error { return service.RunHTTP(ctx, httpListener) })
	<-ctx.Done()
	log.Info("Stopping")
	return group.Wait()
}
