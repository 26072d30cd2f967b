package demo

import (
	"context"
	"slices"
	"time"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// provisionTime is how long the autoscaler waits for a Node. As with the real
// defaults, it is longer than the provider's ready timeout.
const provisionTime = readyTimeout + 1500*time.Millisecond

// autoscaler stands in for cluster-autoscaler. It makes the same calls and
// follows the same rules, but counts whole nodes where that one places pods.
type autoscaler struct {
	provider pb.CloudProviderClient
	expander pb.ExpanderClient
	timeline *timeline
	nodes    []*pb.Node
	// groupOf holds each Node's group, by its name.
	groupOf   map[string]string
	firstSeen map[string]time.Time
	backedOff map[string]bool
	asked     map[claim]int
}

// claim is one workload's use of one pool.
type claim struct{ workload, pool string }

func newAutoscaler(provider pb.CloudProviderClient, expander pb.ExpanderClient, timeline *timeline) *autoscaler {
	return &autoscaler{
		provider: provider, expander: expander, timeline: timeline,
		groupOf: map[string]string{}, firstSeen: map[string]time.Time{}, backedOff: map[string]bool{}, asked: map[claim]int{},
	}
}

func (a *autoscaler) refresh(ctx context.Context, nodes []*pb.Node) error {
	a.nodes = nodes
	if _, err := a.provider.Refresh(ctx, &emptypb.Empty{}); err != nil {
		return err
	}
	for _, node := range nodes {
		reply, err := a.provider.NodeGroupForNode(ctx, &pb.NodeGroupForNodeRequest{Node: node})
		if err != nil {
			return err
		}
		a.groupOf[node.GetName()] = reply.GetNodeGroup().GetId()
	}
	return nil
}

func (a *autoscaler) scale(ctx context.Context, demand []workload) error {
	groups, err := a.provider.NodeGroups(ctx, &emptypb.Empty{})
	if err != nil {
		return err
	}
	sizes, room := map[string]int{}, map[string]int{}
	for _, group := range groups.GetNodeGroups() {
		pool := group.GetId()
		target, err := a.provider.NodeGroupTargetSize(ctx, &pb.GroupRequest{Id: pool})
		if err != nil {
			return err
		}
		sizes[pool], room[pool] = int(target.GetTargetSize()), int(group.GetMaxSize()-target.GetTargetSize())
		if err := a.removeLost(ctx, pool); err != nil {
			return err
		}
		if len(demand) == 0 {
			a.removeIdle(ctx, pool)
		}
	}
	for _, w := range demand {
		if missing := a.take(w, sizes); missing > 0 {
			a.grow(ctx, w, missing, room)
		}
	}
	return nil
}

// grow asks the first of the workload's pools that can be asked.
func (a *autoscaler) grow(ctx context.Context, w workload, missing int, room map[string]int) {
	at := slices.IndexFunc(w.pools, func(pool string) bool { return room[pool] > 0 && !a.backedOff[pool] })
	if at < 0 {
		return
	}
	pool := w.pools[at]
	delta := min(missing, room[pool])
	room[pool] -= delta
	a.timeline.say(byAutoscaler, "%s: asks for %s, for %s", pool, text.Count(delta, "node"), w.name)
	request := &pb.ResizeRequest{Id: pool, Delta: int32(delta)} //nolint:gosec // A handful.
	err := a.consultExpander(ctx, w, pool, request.GetDelta())
	if err == nil {
		_, err = a.provider.NodeGroupIncreaseSize(ctx, request)
	}
	if err != nil {
		a.backedOff[pool] = true
		a.timeline.say(byAutoscaler, "%s: backs off: %s", pool, status.Convert(err).Message())
		return
	}
	a.asked[claim{w.name, pool}] += delta
}

// removeLost deletes the instances that failed, or that got no Node in time.
func (a *autoscaler) removeLost(ctx context.Context, pool string) error {
	listed, err := a.provider.NodeGroupNodes(ctx, &pb.GroupRequest{Id: pool})
	if err != nil {
		return err
	}
	for _, instance := range listed.GetInstances() {
		id := instance.GetId()
		if _, seen := a.firstSeen[id]; !seen {
			a.firstSeen[id] = time.Now()
		}
		hasNode := slices.ContainsFunc(a.nodes, func(node *pb.Node) bool { return node.GetProviderId() == id })
		switch failure := instance.GetStatus().GetError(); {
		case hasNode || instance.GetStatus().GetState() == pb.InstanceState_INSTANCE_STATE_DELETING:
		case failure != nil:
			a.backedOff[pool] = true
			a.timeline.say(byAutoscaler, "%s: is told of a failed instance (%s), drops it and backs off", pool, failure.GetCode())
			a.remove(ctx, pool, fakeNode(id, "create-error"))
		case time.Since(a.firstSeen[id]) > provisionTime:
			a.timeline.say(byAutoscaler, "%s: gives up on a server that has no Node after %s", pool, provisionTime)
			a.remove(ctx, pool, fakeNode(id, "unregistered"))
		}
	}
	return nil
}

func (a *autoscaler) removeIdle(ctx context.Context, pool string) {
	idle := slices.DeleteFunc(slices.Clone(a.nodes), func(node *pb.Node) bool { return a.groupOf[node.GetName()] != pool })
	if len(idle) > 0 && a.timeline.first("idle", pool) {
		a.timeline.say(byAutoscaler, "%s: removes %s", pool, text.Count(len(idle), "idle node"))
		a.remove(ctx, pool, idle...)
	}
}

func (a *autoscaler) remove(ctx context.Context, pool string, nodes ...*pb.Node) {
	if _, err := a.provider.NodeGroupDeleteNodes(ctx, &pb.DeleteNodesRequest{Id: pool, Nodes: nodes}); err != nil {
		a.timeline.say(byAutoscaler, "%s: cannot delete: %s", pool, status.Convert(err).Message())
	}
}

// fakeNode is how cluster-autoscaler names an instance that has no Node.
func fakeNode(id, reason string) *pb.Node {
	return &pb.Node{Name: id, ProviderId: id, Annotations: map[string]string{"k8s.io/cluster-autoscaler/fake-node-reason": reason}}
}

// take uses up the workload's share of the free nodes of each pool, and returns how many it lacks.
func (a *autoscaler) take(w workload, free map[string]int) int {
	missing := w.nodes
	for _, pool := range w.pools {
		share := min(missing, free[pool], a.asked[claim{w.name, pool}])
		free[pool] -= share
		missing -= share
	}
	return missing
}

func (a *autoscaler) placed(demand []workload) bool {
	free := map[string]int{}
	for _, node := range a.nodes {
		free[a.groupOf[node.GetName()]]++
	}
	return !slices.ContainsFunc(demand, func(w workload) bool { return a.take(w, free) > 0 })
}
