package serve

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"k8s.io/klog/v2"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver"
)

// RunGRPC serves the autoscaler until ctx ends. A nil tlsConfig means plaintext.
func (s *Service) RunGRPC(ctx context.Context, listener net.Listener, tlsConfig *tls.Config) error {
	// A stop waits for unfinished handshakes, by default for two minutes.
	opts := []grpc.ServerOption{grpc.ConnectionTimeout(stopGrace)}
	if tlsConfig != nil {
		opts = append(opts, grpc.Creds(&loggedHandshakes{
			TransportCredentials: credentials.NewTLS(tlsConfig),
			log:                  s.log,
			sometimes:            rate.Sometimes{Interval: time.Minute},
		}))
	}
	server := grpcserver.New(s.provider, opts...)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	s.accepting.Store(true)
	s.log.Info("Serving gRPC", "address", listener.Addr().String(), "mutualTLS", tlsConfig != nil)
	defer func() {
		s.accepting.Store(false)
		// A blocking scale-up would hold a graceful stop for minutes.
		if !withinGrace(server.GracefulStop) {
			server.Stop()
		}
	}()

	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return fmt.Errorf("serve gRPC: %w", err)
	}
}

// loggedHandshakes says why a client was turned away, which gRPC keeps to itself.
type loggedHandshakes struct {
	credentials.TransportCredentials
	log       klog.Logger
	sometimes rate.Sometimes
}

func (h *loggedHandshakes) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := h.TransportCredentials.ServerHandshake(raw)
	// A TCP probe connects and hangs up.
	if err != nil && !errors.Is(err, io.EOF) {
		h.sometimes.Do(func() { h.log.Error(err, "TLS handshake failed", "client", raw.RemoteAddr().String()) })
	}
	return conn, info, err
}
