package realnode

import (
	"io"
	"net"
)

type address struct{ network, name string }

// relay passes connections on until the listener is closed. Two of them, with a
// unix socket in between, carry the API server's port into a network namespace.
func relay(from, to address) (net.Listener, error) {
	listener, err := net.Listen(from.network, from.name) //nolint:noctx // A local address needs no lookup.
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go forward(client, to)
		}
	}()
	return listener, nil
}

func forward(client net.Conn, to address) {
	defer client.Close()
	server, err := net.Dial(to.network, to.name) //nolint:noctx // A local address answers or refuses at once.
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	_, _ = io.Copy(client, server)
}
