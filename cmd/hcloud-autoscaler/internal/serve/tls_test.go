package serve

import (
	"crypto/tls"
	"crypto/x509"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"
	"k8s.io/klog/v2"

	"github.com/hcloudautoscaler/hcloud-autoscaler/cmd/hcloud-autoscaler/internal/selfsigned"
)

func identity(t *testing.T) selfsigned.Identity {
	t.Helper()
	id, err := selfsigned.New("test")
	require.NoError(t, err)
	return id
}

func writeTLS(t *testing.T, dir string, cert, key, clientCA []byte) TLSFiles {
	t.Helper()
	return TLSFiles{
		Cert:     writeFile(t, filepath.Join(dir, "tls.crt"), string(cert)),
		Key:      writeFile(t, filepath.Join(dir, "tls.key"), string(key)),
		ClientCA: writeFile(t, filepath.Join(dir, "ca.crt"), string(clientCA)),
	}
}

// clientTLS trusts only server.
func (r running) clientTLS(server selfsigned.Identity, clients ...selfsigned.Identity) *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12, NextProtos: []string{"h2"}}
	config.RootCAs.AppendCertsFromPEM(server.Cert)
	for _, client := range clients {
		pair, err := tls.X509KeyPair(client.Cert, client.Key)
		require.NoError(r.t, err)
		config.Certificates = append(config.Certificates, pair)
	}
	return config
}

// callAs makes one call on a new connection.
func (r running) callAs(server, client selfsigned.Identity) error {
	_, err := r.client(credentials.NewTLS(r.clientTLS(server, client))).GPULabel(r.t.Context(), &emptypb.Empty{})
	return err
}

// refusal returns the server's alert. A gRPC client writes first, and may see only a broken pipe.
func (r running) refusal(server selfsigned.Identity, clients ...selfsigned.Identity) error {
	dialer := tls.Dialer{Config: r.clientTLS(server, clients...)}
	conn, err := dialer.DialContext(r.t.Context(), "tcp", r.grpcAddr)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Read(make([]byte, 1))
	return err
}

func TestMutualTLS(t *testing.T) {
	t.Parallel()
	const unknownAuthority = "remote error: tls: unknown certificate authority"
	dir, server, client := t.TempDir(), identity(t), identity(t)
	r := start(t, Options{TLS: writeTLS(t, dir, server.Cert, server.Key, client.Cert)}, nil)

	require.NoError(t, r.callAs(server, client))
	require.ErrorContains(t, r.refusal(server), "remote error: tls: certificate required")
	r.awaitLog("TLS handshake failed.*certificate")
	require.ErrorContains(t, r.refusal(server, identity(t)), unknownAuthority)

	renewedServer, renewedClient := identity(t), identity(t)
	writeTLS(t, dir, renewedServer.Cert, server.Key, client.Cert)
	require.NoError(t, r.callAs(server, client), "a renewal that is half written changes nothing")
	r.awaitLog("Keeping the last good TLS files")

	writeTLS(t, dir, renewedServer.Cert, renewedServer.Key, renewedClient.Cert)
	require.NoError(t, r.callAs(renewedServer, renewedClient))
	require.ErrorContains(t, r.refusal(renewedServer, client), unknownAuthority)
}

// It has a server of its own, since the log gives only the first refusal in a while.
func TestPlaintextIsRefused(t *testing.T) {
	t.Parallel()
	id := identity(t)
	r := start(t, Options{TLS: writeTLS(t, t.TempDir(), id.Cert, id.Key, id.Cert)}, nil)
	_, err := r.client(insecure.NewCredentials()).GPULabel(t.Context(), &emptypb.Empty{})
	require.ErrorContains(t, err, "code = Unavailable")
	r.awaitLog("TLS handshake failed.*does not look like a TLS handshake")
}

func TestBadTLSFilesStopTheStart(t *testing.T) {
	id := identity(t)
	for want, files := range map[string]TLSFiles{
		"open missing.key":   {Cert: "missing.crt", Key: "missing.key", ClientCA: "missing.ca"},
		"does not match":     writeTLS(t, t.TempDir(), id.Cert, identity(t).Key, id.Cert),
		"client CA holds no": writeTLS(t, t.TempDir(), id.Cert, id.Key, []byte("text")),
	} {
		_, err := files.config(klog.Background())
		require.ErrorContains(t, err, want)
	}
}
