package serve

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPlaintextOnlyOnLoopback(t *testing.T) {
	files := TLSFiles{Cert: "cert", Key: "key", ClientCA: "ca"}
	for _, listen := range []string{"127.0.0.1:8086", "127.8.8.8:0", "[::1]:8086", "localhost:8086", "[::ffff:127.0.0.1]:8086"} {
		require.NoError(t, Options{Listen: listen, HTTPListen: ":8087"}.Validate(), listen)
	}
	for _, listen := range []string{":8086", "0.0.0.0:8086", "[::]:8086", "192.0.2.1:8086"} {
		require.ErrorContains(t, Options{Listen: listen, HTTPListen: ":8087"}.Validate(), "needs mutual TLS", listen)
		require.NoError(t, Options{Listen: listen, HTTPListen: ":8087", TLS: files}.Validate(), listen)
	}
}

func TestTLSNeedsAllThreeFiles(t *testing.T) {
	for _, files := range []TLSFiles{{Cert: "c", Key: "k"}, {Cert: "c", ClientCA: "a"}, {Key: "k", ClientCA: "a"}} {
		require.ErrorContains(t, Options{Listen: DefaultListen, HTTPListen: DefaultHTTPListen, TLS: files}.Validate(), "needs all of")
	}
}

func TestMalformedAddresses(t *testing.T) {
	for _, address := range []string{"", "8086", "127.0.0.1", "127.0.0.1:", "127.0.0.1:99999", "http://127.0.0.1:1"} {
		require.ErrorContains(t, Options{Listen: address, HTTPListen: DefaultHTTPListen}.Validate(), "--listen: ", address)
		require.ErrorContains(t, Options{Listen: DefaultListen, HTTPListen: address}.Validate(), "--http-listen: ", address)
	}
}
