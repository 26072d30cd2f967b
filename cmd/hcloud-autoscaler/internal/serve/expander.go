package serve

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/hcloudautoscaler/hcloud-autoscaler/cmd/hcloud-autoscaler/internal/selfsigned"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver"
)

// RunExpander serves the autoscaler's gRPC expander until ctx ends. Its client
// insists on TLS and shows no certificate, so the listener must be on loopback.
func (s *Service) RunExpander(ctx context.Context, listener net.Listener, cert tls.Certificate) {
	server := grpcserver.NewExpander(s.provider, grpc.ConnectionTimeout(stopGrace), grpc.Creds(credentials.NewServerTLSFromCert(&cert)))
	defer context.AfterFunc(ctx, server.Stop)()
	s.log.Info("Serving the expander", "address", listener.Addr().String())
	if err := server.Serve(listener); ctx.Err() == nil {
		s.log.Error(err, "The expander has stopped; scaling goes on without it")
	}
}

func (o Options) listenForExpander() (net.Listener, tls.Certificate, error) {
	cert, certErr := keptCertificate(o.ExpanderCertDir)
	address, err := o.expanderAddress()
	if err = errors.Join(certErr, err); err != nil {
		return nil, cert, err
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, cert, fmt.Errorf("--expander-listen: %w", err)
	}
	return listener, cert, nil
}

// keptCertificate makes a certificate in dir unless one is there. The autoscaler
// reads it only once, so it has to outlast a restart of the provider.
func keptCertificate(dir string) (tls.Certificate, error) {
	certFile, keyFile := filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")
	if cert, err := tls.LoadX509KeyPair(certFile, keyFile); err == nil {
		return cert, nil
	}
	identity, err := selfsigned.New("hcloud-autoscaler")
	if err == nil {
		err = errors.Join(os.WriteFile(keyFile, identity.Key, 0o600), os.WriteFile(certFile, identity.Cert, 0o644)) //nolint:gosec // A certificate is public.
	}
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("--expander-cert-dir: %w", err)
	}
	return tls.X509KeyPair(identity.Cert, identity.Key)
}
