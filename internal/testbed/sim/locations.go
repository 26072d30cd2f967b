package sim

import "github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

// region is a set of locations that share their prices.
type region int

const (
	europe region = iota
	america
	singapore
)

type location struct {
	resource
	region region
	zone   string
	json   []byte
}

var locations = []*location{
	newLocation(1, "fsn1", "Falkenstein", "DE", "eu-central", europe),
	newLocation(2, "nbg1", "Nuremberg", "DE", "eu-central", europe),
	newLocation(3, "hel1", "Helsinki", "FI", "eu-central", europe),
	newLocation(4, "ash", "Ashburn", "US", "us-east", america),
	newLocation(5, "hil", "Hillsboro", "US", "us-west", america),
	newLocation(6, "sin", "Singapore", "SG", "ap-southeast", singapore),
}

func newLocation(id int64, name, city, country, zone string, r region) *location {
	return &location{
		resource: resource{ID: id, Name: name}, region: r, zone: zone,
		json: encode(schema.Location{ID: id, Name: name, Description: city, City: city, Country: country, NetworkZone: zone}),
	}
}

func (l *location) render() []byte { return l.json }

func (c *Cloud) listLocations(req *call) reply {
	return list(req, "locations", locations, (*location).render)
}

func (c *Cloud) getLocation(req *call) reply {
	return get(req, "location", locations, (*location).render)
}
