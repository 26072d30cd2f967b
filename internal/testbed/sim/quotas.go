package sim

import (
	"encoding/json"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

// Quota is a limit of the account, by its name in the error's details.
type Quota string

// The quotas. Only the name of PrimaryIPQuota is on record.
const (
	ServerQuota        Quota = "server_limit"
	SharedCoreQuota    Quota = "shared_core_limit"
	DedicatedCoreQuota Quota = "dedicated_core_limit"
	// PrimaryIPQuota counts IPv4 and IPv6 addresses alike.
	PrimaryIPQuota Quota = "primary_ip_limit"
)

var quotaRules = [...]struct {
	quota   Quota
	message string
	use     func(*server) int
}{
	{ServerQuota, "server limit exceeded", func(*server) int { return 1 }},
	{SharedCoreQuota, "shared core limit exceeded", func(s *server) int { return s.cores(hcloud.CPUTypeShared) }},
	{DedicatedCoreQuota, "dedicated core limit exceeded", func(s *server) int { return s.cores(hcloud.CPUTypeDedicated) }},
	{PrimaryIPQuota, "Primary IP limit exceeded", (*server).primaryIPs},
}

// SetQuota limits the project's total, servers added by hand included.
func (c *Cloud) SetQuota(q Quota, limit int) {
	defer c.enter().Unlock()
	c.quotas[q] = limit
}

func (c *Cloud) checkQuotas(s *server) *Refusal {
	for i, rule := range quotaRules {
		limit, limited := c.quotas[rule.quota]
		if use := rule.use(s); !limited || limit < 0 || use == 0 || c.fleet.usage[i]+use <= limit {
			continue
		}
		refusal := overLimit(rule.message)
		if !c.opts.Quirks.OldErrors {
			refusal.Details = json.RawMessage(`{"limits":[{"name":"` + rule.quota + `"}]}`)
		}
		return refusal
	}
	return nil
}

func (s *server) cores(kind hcloud.CPUType) int {
	if s.serverType.cpuType() != kind {
		return 0
	}
	return s.serverType.spec.cores
}

func (s *server) primaryIPs() (n int) {
	if s.ipv4 {
		n++
	}
	if s.ipv6 {
		n++
	}
	return n
}
