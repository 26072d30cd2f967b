package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config"
)

// Codes of findings that need the API.
const (
	TypeUnknown       config.Code = "server-type-unknown"
	LocationInvalid   config.Code = "location-invalid"
	ImageNotFound     config.Code = "image-not-found"
	ImageUnsuitable   config.Code = "image-unsuitable"
	ResourceNotFound  config.Code = "resource-not-found"
	SubnetNotFound    config.Code = "subnet-not-found"
	NetworkZoneDiffer config.Code = "network-zone-mismatch"
)

// Plan is all that a create of one offering names. What was not asked for, or
// not found, is nil.
type Plan struct {
	Type           *hcloud.ServerType
	Location       string
	Image          *hcloud.Image
	Network        *hcloud.Network
	Subnet         *net.IPNet
	Firewalls      []*hcloud.Firewall
	SSHKey         *hcloud.SSHKey
	PlacementGroup *hcloud.PlacementGroup
	InStock        bool
	Findings       config.Findings
}

// Err joins the findings that rule a create out.
func (p Plan) Err() error {
	var messages []string
	for _, f := range p.Findings {
		if f.Severity == config.Error {
			messages = append(messages, f.Message)
		}
	}
	if len(messages) == 0 {
		return nil
	}
	return errors.New(strings.Join(messages, "; "))
}

// Resolve looks up everything that an offering of a pool names. An error means
// that the API did not answer; what is wrong with the names is in the Plan.
func (c *Catalog) Resolve(ctx context.Context, cfg *config.Config, pool config.Pool, offering config.Offering) (Plan, error) {
	r := resolver{Catalog: c, cfg: cfg, pool: pool, offering: offering, plan: Plan{Location: offering.Location}}
	for _, step := range []func(context.Context) error{
		r.resolveType, r.resolveImage, r.resolveNetwork, r.resolveFirewalls, r.resolveSSHKey, r.resolvePlacementGroup,
	} {
		if err := step(ctx); err != nil {
			return Plan{}, err
		}
	}
	return r.plan, nil
}

type resolver struct {
	*Catalog
	cfg      *config.Config
	pool     config.Pool
	offering config.Offering
	plan     Plan
}

func (r *resolver) report(severity config.Severity, code config.Code, message string) {
	r.plan.Findings = append(r.plan.Findings, config.Finding{Severity: severity, Code: code, Pool: r.pool.Name, Message: message})
}

func didYouMean(word string, candidates []string) string {
	if nearest := config.Suggest(word, candidates); nearest != "" && nearest != word {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}

func (r *resolver) resolveType(ctx context.Context) error {
	types, err := r.Types(ctx, lifetime)
	if err != nil {
		return err
	}
	t := types.Find(r.offering.ServerType)
	if t == nil {
		r.report(config.Error, TypeUnknown, fmt.Sprintf("Hetzner lists no server type %q%s",
			r.offering.ServerType, didYouMean(r.offering.ServerType, slices.Sorted(maps.Keys(types)))))
		return nil
	}
	r.plan.Type, r.plan.InStock = t, types.InStock(r.offering)

	var sold []string
	for _, site := range t.Locations {
		if !retired(site) {
			sold = append(sold, site.Location.Name)
		}
	}
	switch site, listed := siteOf(t, r.offering.Location); {
	case listed && retired(site):
		r.report(config.Error, LocationInvalid, fmt.Sprintf("server type %s was retired in %s on %s; it is still sold in %v",
			t.Name, site.Location.Name, site.UnavailableAfter().Format("2006-01-02"), sold))
	case listed:
		r.plan.Location = site.Location.Name
	case len(t.Locations) > 0:
		r.report(config.Error, LocationInvalid, fmt.Sprintf("server type %s is not sold in %q, only in %v%s",
			t.Name, r.offering.Location, sold, didYouMean(r.offering.Location, sold)))
	}
	return nil
}

func (r *resolver) resolveImage(ctx context.Context) error {
	t := r.plan.Type
	if t == nil {
		return nil
	}
	arch := ArchOf(t)
	ref := r.pool.Images[arch]
	if ref == "" {
		r.report(config.Error, config.ImageMissing, fmt.Sprintf("server type %s needs an image in imagesForArch.%s", t.Name, arch))
		return nil
	}
	image, err := r.image(ctx, ref, t.Architecture)
	switch {
	case err != nil:
		return fmt.Errorf("look up image %q: %w", ref, err)
	case image == nil:
		all := func(ctx context.Context) ([]*hcloud.Image, error) {
			return r.client.Image.AllWithOpts(ctx, hcloud.ImageListOpts{
				Type: []hcloud.ImageType{hcloud.ImageTypeSystem}, Architecture: []hcloud.Architecture{t.Architecture},
			})
		}
		r.report(config.Error, ImageNotFound, fmt.Sprintf("no %s image has the id, name or labels %q%s",
			arch, ref, nearest(ctx, r.Catalog, ref, all, func(i *hcloud.Image) string { return i.Name })))
	case image.Architecture != t.Architecture:
		r.report(config.Error, ImageUnsuitable, fmt.Sprintf("image %q is for %s, but server type %s is %s (%s)",
			ref, image.Architecture, t.Name, t.Architecture, arch))
	case int(image.DiskSize) > t.Disk:
		r.report(config.Warning, ImageUnsuitable, fmt.Sprintf("image %q was made from a disk of %g GB, and server type %s has only %d GB",
			ref, image.DiskSize, t.Name, t.Disk))
	}
	r.plan.Image = image
	return nil
}
