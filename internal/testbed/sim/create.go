package sim

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

const (
	maxUserData        = 32 << 10
	firewallsPerServer = 5
	// RootPassword is what a create without SSH keys returns, for tests to search for in output.
	RootPassword = "simulatedRootPassword" //nolint:gosec // It opens nothing.
)

var errTooManyNetworks = overLimit("networks per resource limit reached")

// createRequest differs from the SDK's type in knowing the API's defaults, and keys by name.
type createRequest struct {
	schema.ServerCreateRequest
	SSHKeys   []schema.IDOrName `json:"ssh_keys"`
	PublicNet struct {
		EnableIPv4 *bool `json:"enable_ipv4"`
		EnableIPv6 *bool `json:"enable_ipv6"`
		IPv4       int64 `json:"ipv4"`
		IPv6       int64 `json:"ipv6"`
	} `json:"public_net"`
}

func orTrue(b *bool) bool { return b == nil || *b }

func refText(ref schema.IDOrName) string {
	return cmp.Or(ref.Name, strconv.FormatInt(ref.ID, 10))
}

func (c *Cloud) createServer(req *call) reply {
	body, refusal := decodeBody[createRequest](req)
	if refusal != nil {
		return refusal.reply()
	}
	req.Name = body.Name
	s, attaches, refusal := c.checkCreate(body)
	if refusal != nil {
		return refusal.reply()
	}

	s.resource = c.newResource(0, s.Name, s.Labels)
	s.status, s.accepted = hcloud.ServerStatusInitializing, c.now
	if c.fate != nil {
		s.fate = c.fate(Order{Name: s.Name, ServerType: s.serverType.Name, Location: s.location.Name, Labels: maps.Clone(s.Labels)})
	}
	if s.fate.BootTime == 0 {
		s.fate.BootTime = time.Duration(float64(c.opts.BootTime) * (1 + c.opts.Jitter*(2*c.rand.Float64()-1)))
	}
	c.admit(s)
	c.createAddresses(s)
	c.after(c.opts.Quirks.ListLag, func() { c.fleet.setListed(s, !s.gone) })
	c.launch(s, attaches, orTrue(body.StartAfterCreate))

	next := slices.Clone(s.actions[1:])
	if c.opts.Quirks.StartListedFirst {
		slices.Reverse(next)
	}
	var password *string
	if len(s.sshKeys) == 0 {
		password = new(RootPassword)
	}
	return object(nil).with("server", c.renderServer(s)).with("action", c.renderAction(s.actions[0])).
		with("next_actions", c.renderActions(next)).with("root_password", encode(password)).reply(http.StatusCreated)
}

// checkCreate builds the server that a request describes, or says why there will be none.
func (c *Cloud) checkCreate(body createRequest) (*server, []plannedAttach, *Refusal) {
	s := &server{userData: body.UserData, ipv4: orTrue(body.PublicNet.EnableIPv4), ipv6: orTrue(body.PublicNet.EnableIPv6)}
	s.Name = body.Name
	if body.Labels != nil {
		s.Labels = *body.Labels
	}
	if refusal := cmp.Or(c.checkFields(s), c.resolveMachine(s, body), c.resolveExtras(s, body)); refusal != nil {
		return nil, nil, refusal
	}
	if refusal := cmp.Or(c.resolveAddress(s, body.PublicNet.IPv4, false), c.resolveAddress(s, body.PublicNet.IPv6, true)); refusal != nil {
		return nil, nil, refusal
	}
	if len(body.Networks) > networksPerServer {
		return nil, nil, errTooManyNetworks
	}
	var attaches []plannedAttach
	for _, id := range slices.Compact(slices.Sorted(slices.Values(body.Networks))) {
		plan, refusal := c.planAttach(s, id, "")
		if refusal != nil {
			return nil, nil, refusal
		}
		attaches = append(attaches, plan)
	}
	if refusal := c.checkQuotas(s); refusal != nil {
		return nil, nil, refusal
	}
	return s, attaches, c.takeStock(s)
}

func (c *Cloud) checkFields(s *server) *Refusal {
	switch {
	case len(s.Name) > 63 || !hostName.MatchString(s.Name):
		return invalidField("name", "must be a valid hostname")
	case len(s.userData) > maxUserData:
		return invalidField("user_data", "length must be between 0 and 32768")
	case c.fleet.byName[s.Name] != nil && !c.opts.Deviations.DuplicateNames:
		return &Refusal{Status: http.StatusConflict, Code: "uniqueness_error", Message: "server name is already used", Details: json.RawMessage(`{}`)}
	}
	return checkLabels(s.Labels)
}

func (c *Cloud) resolveMachine(s *server, body createRequest) (refusal *Refusal) {
	var ok bool
	if s.serverType, ok = byRef(c.catalog.types, refText(body.ServerType)); !ok || s.serverType.removed {
		return notFound("server type")
	}
	if body.Location == "" {
		if i := slices.IndexFunc(s.serverType.offers, func(o offer) bool { return o.soldAt(c.now) }); i >= 0 {
			body.Location = s.serverType.offers[i].location.Name
		}
	}
	if s.location, ok = byRef(locations, body.Location); !ok {
		return notFound("datacenter")
	}
	if o := s.serverType.offerIn(s.location.Name); o == nil || !o.soldAt(c.now) {
		return unprocessable("invalid_input", "unsupported location for server type")
	}
	s.image, refusal = c.imageFor(body.Image, s.serverType)
	return refusal
}

func (c *Cloud) resolveExtras(s *server, body createRequest) *Refusal {
	if len(body.Volumes) > 0 {
		return notFound("volume")
	}
	for _, ref := range body.SSHKeys {
		key, ok := byRef(c.resources.sshKeys, refText(ref))
		if !ok {
			return notFound("SSH key")
		}
		s.sshKeys = append(s.sshKeys, key.ID)
	}
	for _, f := range body.Firewalls {
		if _, ok := byID(c.resources.firewalls, f.Firewall); !ok {
			return refuse(http.StatusNotFound, "firewall_not_found", "firewall not found")
		}
		s.firewalls = append(s.firewalls, schema.ServerFirewall{ID: f.Firewall, Status: string(hcloud.FirewallStatusPending)})
	}
	if len(s.firewalls) > firewallsPerServer {
		return overLimit("firewall limit on server exceeded")
	}
	if len(s.firewalls) > 0 && s.primaryIPs() == 0 && !c.opts.Quirks.PrivateFirewallAccepted {
		return unprocessable("private_net_only_server", "a server without a public interface cannot have a firewall")
	}
	if body.PlacementGroup == 0 {
		return nil
	}
	var ok bool
	if s.placementGroup, ok = byID(c.resources.placementGroups, body.PlacementGroup); !ok {
		return notFound("placement group")
	}
	return c.checkRoom(s.placementGroup)
}
