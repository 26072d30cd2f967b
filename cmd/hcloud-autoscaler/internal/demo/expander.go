package demo

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"strconv"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/cmd/hcloud-autoscaler/internal/selfsigned"
	"github.com/hcloudautoscaler/hcloud-autoscaler/cmd/hcloud-autoscaler/internal/serve"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
)

// serveExpander runs the provider's expander until ctx ends, and connects to it. Without the expander, a pool offers no fallback.
func serveExpander(ctx context.Context, service *serve.Service, loopback *net.TCPAddr, servers *sync.WaitGroup) (*grpc.ClientConn, error) {
	identity, err := selfsigned.New("demo")
	if err != nil {
		return nil, err
	}
	cert, err := tls.X509KeyPair(identity.Cert, identity.Key)
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", loopback)
	if err != nil {
		return nil, err
	}
	servers.Go(func() { service.RunExpander(ctx, listener, cert) })
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(identity.Cert)
	return grpc.NewClient("passthrough:///"+listener.Addr().String(), grpc.WithTransportCredentials(credentials.NewClientTLSFromCert(roots, "")))
}

// consultExpander shows the expander the one option that the stand-in has, with a pod for each node.
func (a *autoscaler) consultExpander(ctx context.Context, w workload, group string, nodes int32) error {
	option := &pb.ExpansionOption{GroupId: group, NodeCount: nodes}
	for i := range int(nodes) {
		pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: w.name + "-" + strconv.Itoa(i)}}
		encoded, err := pod.Marshal()
		if err != nil {
			return err
		}
		option.Pods = append(option.Pods, encoded)
	}
	_, err := a.expander.BestOptions(ctx, &pb.ExpansionOptions{Options: []*pb.ExpansionOption{option}})
	return err
}
