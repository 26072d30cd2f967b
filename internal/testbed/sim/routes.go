package sim

import (
	"strconv"
	"strings"
)

// Route is a method and a path, with {id} in place of each number.
type Route string

// The routes that a Cloud serves.
const (
	ListServers          Route = "GET /servers"
	GetServer            Route = "GET /servers/{id}"
	CreateServer         Route = "POST /servers"
	UpdateServer         Route = "PUT /servers/{id}"
	DeleteServer         Route = "DELETE /servers/{id}"
	PowerOn              Route = "POST /servers/{id}/actions/poweron"
	AttachToNetwork      Route = "POST /servers/{id}/actions/attach_to_network"
	PollActions          Route = "GET /actions"
	GetAction            Route = "GET /actions/{id}"
	ServerHistory        Route = "GET /servers/{id}/actions"
	AllServersHistory    Route = "GET /servers/actions"
	NetworkHistory       Route = "GET /networks/{id}/actions"
	AllNetworksHistory   Route = "GET /networks/actions"
	ListServerTypes      Route = "GET /server_types"
	GetServerType        Route = "GET /server_types/{id}"
	ListLocations        Route = "GET /locations"
	GetLocation          Route = "GET /locations/{id}"
	GetPricing           Route = "GET /pricing"
	ListImages           Route = "GET /images"
	GetImage             Route = "GET /images/{id}"
	ListNetworks         Route = "GET /networks"
	GetNetwork           Route = "GET /networks/{id}"
	ListFirewalls        Route = "GET /firewalls"
	GetFirewall          Route = "GET /firewalls/{id}"
	ListSSHKeys          Route = "GET /ssh_keys"
	GetSSHKey            Route = "GET /ssh_keys/{id}"
	ListPlacementGroups  Route = "GET /placement_groups"
	GetPlacementGroup    Route = "GET /placement_groups/{id}"
	CreatePlacementGroup Route = "POST /placement_groups"
	DeletePlacementGroup Route = "DELETE /placement_groups/{id}"
	ListPrimaryIPs       Route = "GET /primary_ips"
	DeletePrimaryIP      Route = "DELETE /primary_ips/{id}"
	CreateNetwork        Route = "POST /networks"
	DeleteNetwork        Route = "DELETE /networks/{id}"
	CreateSnapshot       Route = "POST /servers/{id}/actions/create_image"
	DeleteImage          Route = "DELETE /images/{id}"
)

var handlers = map[Route]func(*Cloud, *call) reply{
	ListServers:          (*Cloud).listServers,
	GetServer:            (*Cloud).getServer,
	CreateServer:         (*Cloud).createServer,
	UpdateServer:         (*Cloud).updateServer,
	DeleteServer:         (*Cloud).deleteServer,
	PowerOn:              (*Cloud).powerOn,
	AttachToNetwork:      (*Cloud).attachToNetwork,
	PollActions:          (*Cloud).pollActions,
	GetAction:            (*Cloud).getAction,
	ServerHistory:        (*Cloud).serverHistory,
	AllServersHistory:    (*Cloud).serverHistory,
	NetworkHistory:       (*Cloud).networkHistory,
	AllNetworksHistory:   (*Cloud).networkHistory,
	ListServerTypes:      (*Cloud).listServerTypes,
	GetServerType:        (*Cloud).getServerType,
	ListLocations:        (*Cloud).listLocations,
	GetLocation:          (*Cloud).getLocation,
	GetPricing:           (*Cloud).getPricing,
	ListImages:           (*Cloud).listImages,
	GetImage:             (*Cloud).getImage,
	ListNetworks:         (*Cloud).listNetworks,
	GetNetwork:           (*Cloud).getNetwork,
	ListFirewalls:        (*Cloud).listFirewalls,
	GetFirewall:          (*Cloud).getFirewall,
	ListSSHKeys:          (*Cloud).listSSHKeys,
	GetSSHKey:            (*Cloud).getSSHKey,
	ListPlacementGroups:  (*Cloud).listPlacementGroups,
	GetPlacementGroup:    (*Cloud).getPlacementGroup,
	CreatePlacementGroup: (*Cloud).createPlacementGroup,
	DeletePlacementGroup: (*Cloud).deletePlacementGroup,
	ListPrimaryIPs:       (*Cloud).listPrimaryIPs,
	DeletePrimaryIP:      (*Cloud).deletePrimaryIP,
	CreateNetwork:        (*Cloud).createNetwork,
	DeleteNetwork:        (*Cloud).deleteNetwork,
	CreateSnapshot:       (*Cloud).createSnapshot,
	DeleteImage:          (*Cloud).deleteImage,

	"GET /datacenters":      func(*Cloud, *call) reply { return errRemoved.reply() },
	"GET /datacenters/{id}": func(*Cloud, *call) reply { return errRemoved.reply() },
}

// RouteOf returns a request's route and the id in its path, or 0. The path may start with /v1.
func RouteOf(method, path string) (route Route, id int64) {
	parts := strings.Split(strings.TrimPrefix(path, "/v1"), "/")
	for i, part := range parts {
		if part == "" || part[0] > '9' {
			continue
		}
		if n, err := strconv.ParseInt(part, 10, 64); err == nil {
			parts[i], id = "{id}", n
		}
	}
	return Route(method + " " + strings.Join(parts, "/")), id
}

// Writes reports whether the route changes something.
func (r Route) Writes() bool { return !strings.HasPrefix(string(r), "GET ") }
