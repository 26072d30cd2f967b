package process

import (
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
)

// The ports lie below those that kernels give to outgoing connections, which
// could otherwise take one before the program has bound it.
const firstPort, ports = 20000, 12000

var handedOut sync.Map

// FreeAddress returns a loopback address on which nothing listens.
func FreeAddress() netip.AddrPort {
	for {
		addr := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), firstPort+rand.N[uint16](ports)) //nolint:gosec // Any port will do.
		if _, used := handedOut.LoadOrStore(addr, true); used {
			continue
		}
		if l, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(addr)); err == nil {
			_ = l.Close()
			return addr
		}
	}
}
