package sim

import (
	"fmt"
	"net/http"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

const placementGroupSize, placementGroupsPerProject = 10, 50

type placementGroup struct {
	resource
	Type    string  `json:"type"`
	Servers []int64 `json:"servers"`
}

// AddPlacementGroup adds a spread group, which holds ten servers, and returns its id.
func (c *Cloud) AddPlacementGroup(name string) int64 {
	defer c.enter().Unlock()
	return c.addPlacementGroup(name, nil).ID
}

func (c *Cloud) addPlacementGroup(name string, labels map[string]string) *placementGroup {
	g := &placementGroup{resource: c.newResource(0, name, labels), Type: "spread", Servers: []int64{}}
	c.resources.placementGroups = append(c.resources.placementGroups, g)
	return g
}

// PlacementGroups returns how many servers each group has, oldest first.
func (c *Cloud) PlacementGroups() (sizes []int) {
	defer c.enter().Unlock()
	for _, g := range c.resources.placementGroups {
		sizes = append(sizes, len(g.Servers))
	}
	return sizes
}

func (c *Cloud) checkRoom(g *placementGroup) *Refusal {
	if len(g.Servers) < placementGroupSize {
		return nil
	}
	refusal := unprocessable("placement_group_member_limit_reached",
		fmt.Sprintf("placement group with ID %d contains already %d servers", g.ID, placementGroupSize))
	if c.opts.Quirks.OldErrors {
		refusal.Code = "service_error"
	}
	return refusal
}

func (c *Cloud) listPlacementGroups(req *call) reply {
	return list(req, "placement_groups", c.resources.placementGroups, encode)
}

func (c *Cloud) getPlacementGroup(req *call) reply {
	return get(req, "placement_group", c.resources.placementGroups, encode)
}

func (c *Cloud) createPlacementGroup(req *call) reply {
	body, refusal := decodeBody[schema.PlacementGroupCreateRequest](req)
	var labels map[string]string
	if body.Labels != nil {
		labels = *body.Labels
	}
	switch _, taken := byRef(c.resources.placementGroups, body.Name); {
	case refusal != nil:
	case body.Type != "spread" || body.Name == "":
		refusal = invalidField("type", "a name and the type spread are required")
	case taken:
		refusal = refuse(http.StatusConflict, "uniqueness_error", "name is already used")
	case len(c.resources.placementGroups) >= placementGroupsPerProject:
		refusal = overLimit("placement group limit reached")
	default:
		refusal = checkLabels(labels)
	}
	if refusal != nil {
		return refusal.reply()
	}
	return object(nil).with("placement_group", encode(c.addPlacementGroup(body.Name, labels))).reply(http.StatusCreated)
}

// deletePlacementGroup also takes a group with members, as the API is thought to.
func (c *Cloud) deletePlacementGroup(req *call) reply {
	if _, ok := byID(c.resources.placementGroups, req.ID); !ok {
		return notFound("placement group").reply()
	}
	removeID(&c.resources.placementGroups, req.ID)
	return reply{status: http.StatusNoContent}
}
