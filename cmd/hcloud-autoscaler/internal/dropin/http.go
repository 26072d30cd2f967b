package dropin

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"
	"time"

	"k8s.io/klog/v2"

	"github.com/hcloudautoscaler/hcloud-autoscaler/cmd/hcloud-autoscaler/internal/serve"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
)

const httpRetry = 2 * time.Second

func httpAddress(getenv func(string) string) (*net.TCPAddr, error) {
	address, err := serve.ResolveListen(cmp.Or(getenv(config.EnvHTTPListen), serve.DefaultHTTPListen))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", config.EnvHTTPListen, err)
	}
	return address, nil
}

// runHTTP serves the status whenever it can get the port. On a host network another
// process may hold it, often our own predecessor, and scaling must go on regardless.
func runHTTP(ctx context.Context, service *serve.Service, address *net.TCPAddr, stockAddress string, log klog.Logger) {
	if _, port, _ := net.SplitHostPort(stockAddress); address.Port != 0 && port == strconv.Itoa(address.Port) {
		log.Info("Warning: Serving no status or metrics, because the port is the autoscaler's", "port", port, "moveWith", config.EnvHTTPListen)
		return
	}
	for first := true; ; first = false {
		listener, err := net.ListenTCP("tcp", address)
		if err == nil {
			err = service.RunHTTP(ctx, listener)
		}
		if err != nil && first {
			log.Info("Warning: Serving no status or metrics until the port is free", "cause", err.Error(), "moveWith", config.EnvHTTPListen)
		}
		select {
		case <-time.After(httpRetry):
		case <-ctx.Done():
			return
		}
	}
}
