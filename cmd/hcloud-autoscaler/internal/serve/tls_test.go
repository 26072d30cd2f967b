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

// callAs makes one call on a new connection that trusts only server.
func (r running) callAs(server selfsigned.Identity, clients ...selfsigned.Identity) error {
	config := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	config.RootCAs.AppendCertsFromPEM(server.Cert)
	for _, client := range clients {
		pair, err := tls.X509KeyPair(client.Cert, client.Key)
		require.NoError(r.t, err)
		config.Certificates = append(config.Certificates, pair)
	}
	_, err := r.client(credentials.NewTLS(config)).GPULabel(r.t.Context(), &emptypb.Empty{})
	return err
}

func TestMutualTLS(t *testing.T) {
	t.Parallel()
	dir, server, client := t.TempDir(), identity(t), identity(t)
	r := start(t, Options{TLS: writeTLS(t, dir, server.Cert, server.Key, client.Cert)}, nil)

	require.NoError(t, r.callAs(server, client))
	require.Error(t, r.callAs(server), "no client certificate")
	r.awaitLog("TLS handshake failed.*certificate")
	require.Error(t, r.callAs(server, identity(t)), "another authority")
	_, err := r.client(insecure.NewCredentials()).GPULabel(t.Context(), &emptypb.Empty{})
	require.Error(t, err, "plaintext")

	renewedServer, renewedClient := identity(t), identity(t)
	writeTLS(t, dir, renewedServer.Cert, server.Key, client.Cert)
	require.NoError(t, r.callAs(server, client), "a renewal that is half written changes nothing")
	r.awaitLog("Keeping the last good TLS files")

	writeTLS(t, dir, renewedServer.Cert, renewedServer.Key, renewedClient.Cert)
	require.NoError(t, r.callAs(renewedServer, renewedClient))
	require.Error(t, r.callAs(renewedServer, client), "the old authority")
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
