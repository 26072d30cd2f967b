package statusview

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/teardown"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// WriteServers prints some servers of a project, and sums up the others.
func WriteServers(w io.Writer, servers, all []teardown.Server, currency string) error {
	var p page
	cluster := clusterNamer(all)
	var hourly, monthly float64
	shown := map[int64]bool{}
	p.table("", []string{"SERVER", "CLUSTER", "POOL", "TYPE", "LOCATION", "AGE", "ADDRESSES", "A MONTH", "NOTE"}, rows(servers, func(s teardown.Server) []string {
		hourly, monthly, shown[s.ID] = hourly+s.HourlyCost, monthly+s.MonthlyCost, true
		return []string{
			s.Name, cluster(s), s.Pool, s.ServerType, s.Location, age(s.AgeSeconds), addresses(s.IPv4, s.IPv6, s.PrivateIP),
			fmt.Sprintf("%.2f", s.MonthlyCost), notes(when(s.Trial, "trial"), when(s.Protected, "protected"), when(s.OldPrice, oldPrice)),
		}
	}))
	p.linef("")
	p.linef("%s: %s", text.Count(len(servers), "server"), cost(hourly, monthly, currency))

	others := map[string]int{}
	for _, s := range all {
		if !shown[s.ID] && s.Cluster == "" {
			others["no cluster label, pool "+s.Pool]++
		} else if !shown[s.ID] {
			others["cluster "+cluster(s)]++
		}
	}
	p.table("", []string{"ALSO IN THE PROJECT", "SERVERS"}, rows(slices.Sorted(maps.Keys(others)), func(owner string) []string {
		return []string{owner, fmt.Sprint(others[owner])}
	}))
	_, err := p.out.WriteTo(w)
	return err
}

// clusterNamer adds the UID to a name whose servers do not all carry the same one.
func clusterNamer(all []teardown.Server) func(teardown.Server) string {
	uids, mixed := map[string]string{}, map[string]bool{}
	for _, s := range all {
		if uid, seen := uids[s.Cluster]; seen && uid != s.ClusterUID {
			mixed[s.Cluster] = true
		}
		uids[s.Cluster] = s.ClusterUID
	}
	return func(s teardown.Server) string {
		if mixed[s.Cluster] {
			return s.Cluster + " (" + cmp.Or(s.ClusterUID, "no UID") + ")"
		}
		return cmp.Or(s.Cluster, "-")
	}
}

const oldPrice = "may be on an older, lower price"

func cost(hourly, monthly float64, currency string) string {
	return strings.Join(strings.Fields(fmt.Sprintf("%.4f %s an hour, %.2f a month", hourly, currency, monthly)), " ")
}

func addresses(all ...netip.Addr) string {
	var valid []string
	for _, address := range all {
		if address.IsValid() {
			valid = append(valid, address.String())
		}
	}
	return cmp.Or(strings.Join(valid, " "), "-")
}

func when(condition bool, note string) string {
	if condition {
		return note
	}
	return ""
}

func notes(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(note string) bool { return note == "" }), "; ")
}
