package dropin

import (
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hcloudautoscaler/hcloud-autoscaler/cmd/hcloud-autoscaler/internal/selfsigned"
	"github.com/hcloudautoscaler/hcloud-autoscaler/cmd/hcloud-autoscaler/internal/serve"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
)

// The child inherits link.files as descriptors 3 to 6, in this order.
const (
	cloudConfigPath   = "/proc/self/fd/3"
	serverCertPath    = "/proc/self/fd/6"
	cloudConfigFormat = `address: %q
cert: /proc/self/fd/4
key: /proc/self/fd/5
cacert: /proc/self/fd/6
grpc_timeout: %s
`
)

const (
	// plainCallTimeout is three times the autoscaler's default, since the two
	// processes often share a tenth of a CPU.
	plainCallTimeout = 15 * time.Second
	// blockingMargin covers the creates before the creation timeout starts, and the
	// deletes after it.
	blockingMargin = 2 * time.Minute
)

// link is what lets the stock binary, and nobody else, call the provider. Loopback
// alone would not do on a host network. The files live in memory, since nothing
// may be writable.
type link struct {
	serverTLS *tls.Config
	files     []*os.File
}

func newLink(address net.Addr, timeout time.Duration) (*link, error) {
	server, err := selfsigned.New("hcloud-autoscaler")
	if err != nil {
		return nil, err
	}
	client, err := selfsigned.New(name)
	if err != nil {
		return nil, err
	}
	l := &link{}
	if l.serverTLS, err = serve.MutualTLS(server.Cert, server.Key, client.Cert); err != nil {
		return nil, err
	}
	cloudConfig := fmt.Appendf(nil, cloudConfigFormat, address, timeout)
	for _, content := range [][]byte{cloudConfig, client.Cert, client.Key, server.Cert} {
		if err := l.addFile(content); err != nil {
			l.close()
			return nil, fmt.Errorf("make an in-memory file for the stock autoscaler: %w", err)
		}
	}
	return l, nil
}

func (l *link) addFile(content []byte) error {
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), name) //nolint:gosec // A descriptor is never negative.
	l.files = append(l.files, file)
	_, err = file.WriteAt(content, 0)
	return err
}

func (l *link) close() {
	for _, file := range l.files {
		_ = file.Close()
	}
}

// callTimeout is how long the stock binary waits for any one answer.
func callTimeout(settings serve.Settings) time.Duration {
	cfg := config.Load(config.Source{Nodes: settings.Nodes, Getenv: settings.Getenv})
	if cfg.ScaleUpMode == model.Blocking {
		return cfg.CreationTimeout + blockingMargin
	}
	return plainCallTimeout
}
