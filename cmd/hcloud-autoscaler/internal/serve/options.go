package serve

import (
	"errors"
	"fmt"
	"net"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
)

// The default addresses follow the autoscaler's own port, 8085.
const (
	DefaultListen         = "127.0.0.1:8086"
	DefaultHTTPListen     = "127.0.0.1:8087"
	DefaultExpanderListen = "127.0.0.1:8088"
)

// Options holds the flags of `serve`.
type Options struct {
	Listen, HTTPListen string
	Nodes              []string
	TLS                TLSFiles
	Kubeconfig         string
	Simulate           bool
	// The expander is served only if there is a folder for its certificate.
	ExpanderListen, ExpanderCertDir string
	AutoscalerFlags                 *hetzner.AutoscalerFlags
}

// Validate reports wrong usage.
func (o Options) Validate() error {
	_, _, err := o.addresses()
	if err == nil && o.ExpanderCertDir != "" {
		_, err = o.expanderAddress()
	}
	return err
}

func (o Options) expanderAddress() (*net.TCPAddr, error) {
	address, err := ResolveListen(o.ExpanderListen)
	if err == nil && !address.IP.Equal(net.IPv4(127, 0, 0, 1)) {
		err = errors.New("the host must be 127.0.0.1, since the autoscaler's expander client cannot authenticate itself")
	}
	if err != nil {
		return nil, fmt.Errorf("--expander-listen: %w", err)
	}
	return address, nil
}

// addresses resolves host names, so that the address that is judged to be
// loopback is the very one that is bound.
func (o Options) addresses() (grpcAddr, httpAddr *net.TCPAddr, err error) {
	if grpcAddr, err = ResolveListen(o.Listen); err != nil {
		return nil, nil, fmt.Errorf("--listen: %w", err)
	}
	if httpAddr, err = ResolveListen(o.HTTPListen); err != nil {
		return nil, nil, fmt.Errorf("--http-listen: %w", err)
	}
	plaintext := o.TLS == TLSFiles{}
	if plaintext && !grpcAddr.IP.IsLoopback() {
		return nil, nil, fmt.Errorf("--listen=%s is not a loopback address, so it needs mutual TLS: set --tls-cert, --tls-key and --tls-client-ca", o.Listen)
	}
	if !plaintext && (o.TLS.Cert == "" || o.TLS.Key == "" || o.TLS.ClientCA == "") {
		return nil, nil, errors.New("mutual TLS needs all of --tls-cert, --tls-key and --tls-client-ca")
	}
	return grpcAddr, httpAddr, nil
}

// ResolveListen resolves host:port. Unlike package net, it does not take an
// empty string to mean some port on every interface.
func ResolveListen(address string) (*net.TCPAddr, error) {
	if _, port, err := net.SplitHostPort(address); err != nil || port == "" {
		return nil, fmt.Errorf("%q is not of the form host:port", address)
	}
	return net.ResolveTCPAddr("tcp", address)
}
