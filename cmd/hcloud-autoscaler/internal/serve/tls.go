package serve

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"sync"

	"k8s.io/klog/v2"
)

// TLSFiles names the PEM files of a mutual TLS server. The zero value means plaintext.
type TLSFiles struct {
	Cert, Key, ClientCA string
}

// MutualTLS admits only clients whose certificate clientCA has signed. All three are PEM.
func MutualTLS(cert, key, clientCA []byte) (*tls.Config, error) {
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("load the certificate and its key: %w", err)
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(clientCA) {
		return nil, errors.New("the client CA holds no PEM certificate")
	}
	return &tls.Config{
		Certificates: []tls.Certificate{pair},
		ClientCAs:    authorities,
		ClientAuth:   tls.RequireAndVerifyClientCert,
		MinVersion:   tls.VersionTLS13,
	}, nil
}

func (f TLSFiles) read() (*tls.Config, error) {
	cert, certErr := os.ReadFile(f.Cert)
	key, keyErr := os.ReadFile(f.Key)
	clientCA, clientCAErr := os.ReadFile(f.ClientCA)
	if err := errors.Join(certErr, keyErr, clientCAErr); err != nil {
		return nil, err
	}
	return MutualTLS(cert, key, clientCA)
}

// config reads the files anew for each connection, which picks up renewals. That
// is cheap, since the autoscaler keeps one connection for its whole life.
func (f TLSFiles) config(log klog.Logger) (*tls.Config, error) {
	good, err := f.read()
	if err != nil {
		return nil, fmt.Errorf("read --tls-cert, --tls-key and --tls-client-ca: %w", err)
	}
	var (
		mu     sync.Mutex
		broken bool
	)
	return &tls.Config{
		MinVersion: tls.VersionTLS13,
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
			mu.Lock()
			defer mu.Unlock()
			fresh, err := f.read()
			if err == nil {
				good = fresh
			} else if !broken {
				log.Error(err, "Keeping the last good TLS files")
			}
			broken = err != nil
			return good, nil
		},
	}, nil
}
