package cluster

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
)

// RunCaller starts `serve` with the rights of a kubeconfig, and in place of an
// autoscaler a loop that refreshes it and shows it the Nodes. That loop never scales.
func (c *Cluster) RunCaller(ctx context.Context, provider, kubeconfig string) error {
	const scanInterval = time.Second
	address, err := c.RunProvider(ctx, provider, "--kubeconfig="+kubeconfig, "--scan-interval="+scanInterval.String())
	if err != nil {
		return err
	}
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	c.running.Go(func() {
		defer conn.Close()
		for Sleep(c.life, scanInterval) {
			_ = c.scan(c.life, pb.NewCloudProviderClient(conn)) // Like the autoscaler, it tries again in the next loop.
		}
	})
	return nil
}

func (c *Cluster) scan(ctx context.Context, provider pb.CloudProviderClient) error {
	nodes, err := c.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	if _, err := provider.Refresh(ctx, &emptypb.Empty{}); err != nil {
		return err
	}
	for _, node := range nodes.Items {
		shown := &pb.Node{ProviderId: node.Spec.ProviderID, Name: node.Name, Labels: node.Labels, Annotations: node.Annotations}
		if _, err := provider.NodeGroupForNode(ctx, &pb.NodeGroupForNodeRequest{Node: shown}); err != nil {
			return err
		}
	}
	return nil
}
