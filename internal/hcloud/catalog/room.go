package catalog

import (
	"context"
	"fmt"
	"net"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

// networkSize is Hetzner's limit, which counts load balancers too.
const networkSize = 100

// Room says how many more servers a plan's network can take. Hetzner would sell
// a server first and fail to attach it afterwards.
type Room struct {
	Network, Subnet int
}

// Members returns the ids of the servers in the plan's network, which must not be nil.
func (p Plan) Members() (ids []int64) {
	for _, s := range p.Network.Servers {
		ids = append(ids, s.ID)
	}
	return ids
}

// Room counts the members of the plan's network, which must not be nil. The
// count for its subnet may be too low only while it is at least enough.
func (c *Catalog) Room(ctx context.Context, plan Plan, enough int) (Room, error) {
	network, subnet := plan.Network, plan.Subnet
	room := Room{Network: networkSize - len(network.Servers) - len(network.LoadBalancers), Subnet: networkSize}
	if subnet == nil && len(network.Subnets) == 1 {
		subnet = network.Subnets[0].IPRange
	}
	if subnet == nil {
		return room, nil // Hetzner chooses.
	}
	if room.Subnet = addressesIn(network, subnet) - len(network.Servers); room.Subnet >= enough || len(network.Subnets) == 1 {
		return room, nil
	}

	// Only the servers themselves tell in which subnet they are.
	members := plan.Members()
	servers, err := c.client.Server.All(ctx)
	if err != nil {
		return Room{}, fmt.Errorf("count the members of subnet %s: %w", subnet, err)
	}
	for _, s := range servers {
		if attached := s.PrivateNetFor(network); attached != nil && !subnet.Contains(attached.IP) && slices.Contains(members, s.ID) {
			room.Subnet++
		}
	}
	return room, nil
}

// addressesIn leaves out the first and the last address, and the gateway.
func addressesIn(network *hcloud.Network, subnet *net.IPNet) int {
	ones, bits := subnet.Mask.Size()
	n := 1<<min(bits-ones, 16) - 2
	if subnet.Contains(network.Subnets[0].Gateway) {
		n--
	}
	return n
}
