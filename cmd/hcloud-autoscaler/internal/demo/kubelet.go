package demo

import (
	"fmt"
	"strings"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// joinedNodes stands in for the kubelets: a server that runs gets a Node, unless
// its user data never reaches the join.
func joinedNodes(cloud *sim.Cloud) []*pb.Node {
	var nodes []*pb.Node
	for _, server := range cloud.Servers() {
		if server.Healthy() && time.Since(server.RunningSince) >= joinTime && !strings.Contains(server.UserData, deadlock) {
			nodes = append(nodes, &pb.Node{
				Name:       server.Name,
				ProviderId: fmt.Sprintf("hcloud://%d", server.ID),
				Labels:     map[string]string{model.PoolLabel: server.Labels[model.PoolLabel]},
			})
		}
	}
	return nodes
}

func poolOf(node *pb.Node) string { return node.GetLabels()[model.PoolLabel] }
