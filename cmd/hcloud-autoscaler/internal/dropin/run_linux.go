package dropin

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"k8s.io/klog/v2"

	"github.com/hcloudautoscaler/hcloud-autoscaler/cmd/hcloud-autoscaler/internal/serve"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
)

// Run serves the provider for as long as the stock binary runs, and returns that
// binary's exit status.
func Run(argv []string, version string) (int, error) {
	stock, err := findStock(argv[0])
	if err != nil {
		return 0, err
	}
	args := parseArguments(argv[1:])
	if args.stockOnly {
		err := syscall.Exec(stock, append([]string{stock}, argv[1:]...), os.Environ()) //nolint:gosec // Running it is the job.
		return 0, fmt.Errorf("run %s: %w", stock, err)
	}
	log := serve.ProcessLogger(args.verbosity)
	log.Info("Starting hcloud-autoscaler in front of the stock autoscaler", "version", version, "stock", stock)
	if args.cloudConfig != "" {
		log.Info("Ignoring --cloud-config, which means nothing for Hetzner", "path", args.cloudConfig)
	}
	defaults, err := defaultFlags(stock)
	if err != nil {
		log.Error(err, "Starting the stock autoscaler with its own defaults")
	}
	settings := args.settings(log)
	httpAddr, err := httpAddress(settings.Getenv)
	if err != nil {
		return 0, err
	}
	service, err := serve.New(settings)
	if err != nil {
		return 0, err
	}
	defer service.Close()

	listener, err := listenOnLoopback()
	if err != nil {
		return 0, fmt.Errorf("listen for the stock autoscaler: %w", err)
	}
	defer listener.Close()
	link, err := newLink(listener.Addr(), callTimeout(settings))
	if err != nil {
		return 0, err
	}
	defer link.close()

	// The servers outlast the stock binary, which calls them while it stops.
	ctx, stop := context.WithCancelCause(context.Background())
	var servers sync.WaitGroup
	defer servers.Wait()
	defer stop(nil)
	servers.Go(func() { stop(service.RunGRPC(ctx, listener, link.serverTLS)) })
	servers.Go(func() { runHTTP(ctx, service, httpAddr, args.address, log) })
	flags, closeFront := serveInFront(args.address, service, settings.Getenv(config.EnvHTTPListen) == "")
	defer closeFront()
	if settings.Expander {
		listener, err := listenOnLoopback()
		if err != nil {
			return 0, fmt.Errorf("listen for the stock autoscaler's expander: %w", err)
		}
		servers.Go(func() { service.RunExpander(ctx, listener, link.serverTLS.Certificates[0]) })
		flags = append(flags, "--expander=grpc,"+args.expander, "--grpc-expander-url="+listener.Addr().String(), "--grpc-expander-cert="+serverCertPath)
	}

	return supervise(ctx, child{
		path:  stock,
		args:  slices.Concat([]string{"--cloud-provider=externalgrpc", "--cloud-config=" + cloudConfigPath}, defaults, args.withFlags(flags...)),
		env:   withoutSecrets(os.Environ()),
		files: link.files,
	})
}

// serveInFront takes the autoscaler's address, and returns the flag that moves it to
// loopback. If the address cannot be had, the autoscaler is left to say so. Series
// that the built-in provider lacks are added only if they are not scraped elsewhere.
func serveInFront(address string, service *serve.Service, allSeries bool) (flags []string, stop func()) {
	behind, err := listenOnLoopback()
	if err != nil {
		return nil, func() {}
	}
	defer behind.Close()
	front, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address)
	if err != nil {
		return nil, func() {}
	}
	prefix := "hcloud_api_"
	if allSeries {
		prefix = "hcloud_"
	}
	server := &http.Server{Handler: withMetrics(behind.Addr().String(), service.Metrics(), prefix), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(front) }() // It ends with Close.
	return []string{"--address=" + behind.Addr().String()}, func() { _ = server.Close() }
}

func listenOnLoopback() (*net.TCPListener, error) {
	return net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
}

func (a arguments) settings(log klog.Logger) serve.Settings {
	// Like the autoscaler, and unlike `serve`, this pays no heed to $KUBECONFIG.
	var kubeconfigs []string
	if a.kubeconfig != "" {
		kubeconfigs = append(kubeconfigs, a.kubeconfig)
	}
	return serve.Settings{
		Nodes: a.nodes,
		Getenv: func(key string) string {
			value := a.variables.Over(os.Getenv)(key)
			if key == "POD_NAMESPACE" && value == "" {
				return a.namespace
			}
			return value
		},
		CoreV1:          serve.OptionalCoreV1(log, kubeconfigs...),
		Log:             log,
		Expander:        !a.usesOwnGRPCExpander(),
		AutoscalerFlags: &a.autoscaler,
	}
}

// withoutSecrets drops the token and the user data, which the stock binary has no use for.
func withoutSecrets(env []string) []string {
	return slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "HCLOUD_") })
}
