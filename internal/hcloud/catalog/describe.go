package catalog

import (
	"net/netip"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// DescribeType converts a server type. Nil stays nil.
func DescribeType(t *hcloud.ServerType) *model.ServerType {
	if t == nil {
		return nil
	}
	out := &model.ServerType{
		Name: t.Name, Arch: ArchOf(t), CPUType: model.CPUType(t.CPUType),
		Cores: t.Cores, MemoryGB: float64(t.Memory), DiskGB: t.Disk, Prices: map[string]model.Price{},
	}
	for _, p := range t.Pricings {
		if price, ok := parsePrice(p.Hourly.Net, p.Monthly.Net); ok {
			out.Prices[p.Location.Name] = price
		}
	}
	return out
}

// DescribeServer keeps what the provider needs of a server.
func DescribeServer(s *hcloud.Server) model.Server {
	out := model.Server{
		ID: s.ID, Name: s.Name, Status: model.ServerStatus(s.Status), CreatedAt: s.Created,
		Pool: s.Labels[model.PoolLabel], Cluster: s.Labels[model.ClusterLabel],
		Hash: s.Labels[model.HashLabel], Flow: model.Flow(s.Labels[model.LaunchLabel]),
		IPv4: address(s.PublicNet.IPv4.IP), IPv6: address(s.PublicNet.IPv6.IP),
	}
	out.Digests, out.ClusterUID = s.Labels[model.DigestsLabel], s.Labels[model.ClusterUIDLabel]
	out.Subnet = model.ParseSubnetLabel(s.Labels[model.SubnetLabel])
	out.Replaces, _ = strconv.ParseInt(s.Labels[model.ReplacesLabel], 10, 64) // Most have none.
	out.AlsoReplaces, _ = strconv.ParseInt(s.Labels[model.AlsoReplacesLabel], 10, 64)
	out.FailedDrains = model.ParseFailedDrains(s.Labels[model.FailedDrainsLabel])
	_, out.Trial = s.Labels[model.TrialLabel]
	out.Protected, out.Rescue = s.Protection.Delete, s.RescueEnabled
	out.InOwnPlacementGroup = s.PlacementGroup != nil && s.PlacementGroup.Labels[model.PlacementLabel] != ""
	if s.Image != nil {
		out.ImageID = s.Image.ID
	}
	if s.ServerType != nil && s.Location != nil {
		out.Offering = model.Offering{ServerType: s.ServerType.Name, Location: s.Location.Name}
	}
	if len(s.PrivateNet) > 0 {
		out.PrivateIP = address(s.PrivateNet[0].IP)
	}
	for _, applied := range s.PublicNet.Firewalls {
		out.Firewalls = append(out.Firewalls, applied.Firewall.ID)
	}
	return out
}

func address(ip []byte) netip.Addr {
	addr, _ := netip.AddrFromSlice(ip) // A missing address gives the zero value.
	return addr.Unmap()
}
