// Package controlplane starts a real etcd, kube-apiserver and kube-scheduler on loopback.
//
// No controller runs unless it is asked for, so nothing makes pods from a
// Deployment, default service accounts, or taints from a Node's conditions.
package controlplane

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/process"
)

const startTimeout = 3 * time.Minute

// ControlPlane is a running Kubernetes API with RBAC on.
type ControlPlane struct {
	// Kubeconfig is the path of an administrator's kubeconfig. Config and Client have the same rights.
	Kubeconfig string
	Config     *rest.Config
	Client     kubernetes.Interface

	dir       string
	processes []*process.Process
}

// Missing returns an error that names the programs that are not on PATH, or nil.
func Missing() error {
	missing := slices.DeleteFunc([]string{"etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager"}, func(name string) bool {
		_, err := exec.LookPath(name)
		return err == nil
	})
	if len(missing) > 0 {
		return fmt.Errorf("not on PATH: %s (conda-forge has them in etcd and kubernetes-server)", strings.Join(missing, ", "))
	}
	return nil
}

// Start keeps data and logs in dir, and returns when the API is ready. The
// flags go to kube-apiserver. The caller must call Stop.
func Start(ctx context.Context, dir string, flags ...string) (*ControlPlane, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	c := &ControlPlane{dir: dir}
	if err := c.start(ctx, flags); err != nil {
		c.Stop()
		return nil, fmt.Errorf("start the control plane: %w", err)
	}
	return c, nil
}

// RunControllers starts kube-controller-manager with only the named controllers.
func (c *ControlPlane) RunControllers(names ...string) error {
	_, err := c.run("kube-controller-manager", "--kubeconfig="+c.Kubeconfig, "--secure-port=0", "--leader-elect=false",
		"--controllers="+strings.Join(names, ","), "--flex-volume-plugin-dir="+c.path("flex-volumes"))
	return err
}

// Stop ends all programs and removes etcd's data. The logs stay.
func (c *ControlPlane) Stop() {
	for _, p := range slices.Backward(c.processes) {
		p.Kill()
	}
	_ = os.RemoveAll(c.path("etcd"))
}

func (c *ControlPlane) path(name string) string { return filepath.Join(c.dir, name) }

func (c *ControlPlane) run(name string, args ...string) (*process.Process, error) {
	p, err := process.Start(process.Spec{Path: name, Args: args, Log: c.path(name + ".log")})
	if err == nil {
		c.processes = append(c.processes, p)
	}
	return p, err
}

func (c *ControlPlane) start(ctx context.Context, flags []string) error {
	etcd, peer := "http://"+process.FreeAddress().String(), "http://"+process.FreeAddress().String()
	if _, err := c.run("etcd", "--data-dir="+c.path("etcd"), "--unsafe-no-fsync",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer); err != nil {
		return err
	}
	token, addr := rand.Text(), process.FreeAddress()
	if err := c.writeCredentials(token); err != nil {
		return err
	}
	apiserver, err := c.run("kube-apiserver", append([]string{
		"--etcd-servers=" + etcd, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
		"--secure-port=" + strconv.Itoa(int(addr.Port())), "--endpoint-reconciler-type=none",
		"--tls-cert-file=" + c.path(certFile), "--tls-private-key-file=" + c.path(keyFile),
		"--authorization-mode=RBAC", "--token-auth-file=" + c.path(tokenFile),
		"--service-account-issuer=https://kubernetes.default.svc", "--service-cluster-ip-range=10.96.0.0/16",
		"--service-account-key-file=" + c.path(keyFile), "--service-account-signing-key-file=" + c.path(keyFile),
		// These two depend on controllers.
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
	}, flags...)...)
	if err != nil {
		return err
	}
	c.Config = &rest.Config{Host: "https://" + addr.String(), BearerToken: token, QPS: -1}
	c.Config.CAFile = c.path(certFile)
	binary := rest.CopyConfig(c.Config)
	binary.ContentType = runtime.ContentTypeProtobuf
	if c.Client, err = kubernetes.NewForConfig(binary); err != nil {
		return err
	}
	if c.Kubeconfig, err = c.writeKubeconfig("admin", token, metav1.NamespaceDefault); err != nil {
		return err
	}
	if err := apiserver.Await(ctx, c.ready); err != nil {
		return err
	}
	_, err = c.run("kube-scheduler", "--kubeconfig="+c.Kubeconfig, "--secure-port=0", "--leader-elect=false")
	return err
}

func (c *ControlPlane) ready(ctx context.Context) error {
	if err := c.Client.CoreV1().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error(); err != nil {
		return err
	}
	// The API server makes this namespace last, and may be ready before it has.
	_, err := c.Client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceDefault, metav1.GetOptions{})
	return err
}
