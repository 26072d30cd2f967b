package sim

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

// Image describes an image to add.
type Image struct {
	// ID is chosen if zero.
	ID int64
	// Name makes it a system image. Snapshots have none.
	Name string
	// Architecture is x86 by default.
	Architecture hcloud.Architecture
	Labels       map[string]string
	// Age dates the image back.
	Age time.Duration
	// DiskSize is in GB, and 5 by default.
	DiskSize int
	// Status is "available" by default.
	Status hcloud.ImageStatus
	// UnavailableAfter makes the image deprecated: plain lists hide it, and orders end then.
	UnavailableAfter time.Time
}

type image struct {
	resource
	spec Image
	json []byte
}

func systemImages() (images []*image) {
	for _, name := range []string{"ubuntu-22.04", "ubuntu-24.04", "ubuntu-26.04", "debian-12", "debian-13"} {
		for _, arch := range []hcloud.Architecture{hcloud.ArchitectureX86, hcloud.ArchitectureARM} {
			r := resource{ID: int64(len(images) + 101), Name: name, Labels: map[string]string{}, Created: longAgo}
			images = append(images, newImage(r, Image{Architecture: arch}))
		}
	}
	return images
}

func newImage(r resource, spec Image) *image {
	spec.Architecture = cmp.Or(spec.Architecture, hcloud.ArchitectureX86)
	spec.Status = cmp.Or(spec.Status, hcloud.ImageStatusAvailable)
	spec.DiskSize = cmp.Or(spec.DiskSize, 5)
	return &image{resource: r, spec: spec}
}

// AddImage adds an image and returns its id.
func (c *Cloud) AddImage(spec Image) int64 {
	defer c.enter().Unlock()
	r := c.newResource(spec.ID, spec.Name, spec.Labels)
	r.Created = stamp(c.now.Add(-spec.Age))
	c.resources.images = append(c.resources.images, newImage(r, spec))
	return r.ID
}

func (i *image) deprecated() bool { return !i.spec.UnavailableAfter.IsZero() }

func (i *image) kind() hcloud.ImageType {
	if i.Name == "" {
		return hcloud.ImageTypeSnapshot
	}
	return hcloud.ImageTypeSystem
}

func (i *image) render() []byte {
	if i.json != nil {
		return i.json
	}
	out := schema.Image{
		ID: i.ID, Type: string(i.kind()), Status: string(i.spec.Status), Architecture: string(i.spec.Architecture),
		Description: i.Name, DiskSize: float32(i.spec.DiskSize), Created: &i.Created, Labels: i.Labels, OSFlavor: "unknown",
	}
	if i.Name != "" {
		out.Name = &i.Name
	}
	if flavor, version, _ := strings.Cut(i.Name, "-"); flavor == "ubuntu" || flavor == "debian" {
		out.OSFlavor, out.OSVersion = flavor, &version
	}
	if i.deprecated() {
		out.Deprecation = &schema.DeprecationInfo{Announced: i.Created, UnavailableAfter: stamp(i.spec.UnavailableAfter)}
	}
	i.json = encode(struct {
		schema.Image
		Deprecated removedField `json:"deprecated,omitzero"`
	}{Image: out})
	return i.json
}

func (c *Cloud) listImages(req *call) reply {
	q := req.query
	return list(req, "images", filter(c.resources.images, func(i *image) bool {
		return allows(q, "type", string(i.kind())) && allows(q, "status", string(i.spec.Status)) &&
			allows(q, "architecture", string(i.spec.Architecture)) && (!i.deprecated() || q.Get("include_deprecated") == "true")
	}), (*image).render)
}

func (c *Cloud) getImage(req *call) reply {
	return get(req, "image", c.resources.images, (*image).render)
}

// imageFor resolves a create's image. A name means the one of the type's architecture.
func (c *Cloud) imageFor(ref schema.IDOrName, t *serverType) (*image, *Refusal) {
	at := slices.IndexFunc(c.resources.images, func(i *image) bool {
		return i.ID == ref.ID || ref.Name != "" && i.Name == ref.Name && i.spec.Architecture == t.architecture()
	})
	if at < 0 {
		return nil, unprocessable("invalid_input", "image not found")
	}
	switch i := c.resources.images[at]; {
	case i.spec.Architecture != t.architecture():
		return nil, invalidField("image", "image and server type differ in architecture")
	case i.spec.Status != hcloud.ImageStatusAvailable, i.deprecated() && c.now.After(i.spec.UnavailableAfter):
		return nil, invalidField("image", "image is not available")
	case i.spec.DiskSize > t.spec.disk:
		return nil, invalidField("image", "image disk is bigger than server type disk")
	default:
		return i, nil
	}
}

// createSnapshot makes an image that is available once its action has ended, and is dropped if that fails.
func (c *Cloud) createSnapshot(req *call) reply {
	body, malformed := decodeBody[schema.ServerActionCreateImageRequest](req)
	labels := *cmp.Or(body.Labels, new(map[string]string))
	s, missing := c.target(req)
	if refusal := cmp.Or(malformed, missing, checkLabels(labels)); refusal != nil {
		return refusal.reply()
	}
	snapshot := newImage(c.newResource(0, "", labels), Image{Architecture: s.serverType.architecture(), Status: hcloud.ImageStatusCreating})
	c.resources.images = append(c.resources.images, snapshot)
	a := c.begin(s, CommandSnapshot)
	c.step(a, snapshotTakes, nil, func(ok bool) {
		if !ok {
			removeID(&c.resources.images, snapshot.ID)
			return
		}
		snapshot.spec.Status = hcloud.ImageStatusAvailable
		snapshot.json = nil
	})
	return object(nil).with("image", snapshot.render()).with("action", c.renderAction(a)).reply(http.StatusCreated)
}

func (c *Cloud) deleteImage(req *call) reply {
	if i, ok := byID(c.resources.images, req.ID); !ok || i.kind() != hcloud.ImageTypeSnapshot {
		return notFound("image").reply()
	}
	removeID(&c.resources.images, req.ID)
	return reply{status: http.StatusNoContent}
}
