package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/spelling"
)

// Codes of findings that need the API.
const (
	TypeUnknown       model.Code = "server-type-unknown"
	LocationInvalid   model.Code = "location-invalid"
	ImageNotFound     model.Code = "image-not-found"
	ImageUnsuitable   model.Code = "image-unsuitable"
	ResourceNotFound  model.Code = "resource-not-found"
	SubnetNotFound    model.Code = "subnet-not-found"
	Deprecated        model.Code = "deprecated"
	NetworkZoneDiffer model.Code = "network-zone-mismatch"
	NetworkRoutes     model.Code = "network-routes"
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
	SSHKeys        []*hcloud.SSHKey
	PlacementGroup *hcloud.PlacementGroup
	InStock        bool
	Findings       model.Findings
}

// Err joins the findings that rule a create out.
func (p Plan) Err() error {
	if problems := p.Findings.Join(func(f model.Finding) bool { return f.Severity == model.Error }); problems != "" {
		return errors.New(problems)
	}
	return nil
}

// IDs lists all that the plan names by id, to tell whether something was made anew.
func (p Plan) IDs() []int64 {
	ids := []int64{p.Image.ID}
	if p.Network != nil {
		ids = append(ids, p.Network.ID)
	}
	for _, key := range p.SSHKeys {
		ids = append(ids, key.ID)
	}
	if p.PlacementGroup != nil {
		ids = append(ids, p.PlacementGroup.ID)
	}
	for _, firewall := range p.Firewalls {
		ids = append(ids, firewall.ID)
	}
	return ids
}

// Flow gives the steps by which the plan's servers are launched.
func (p Plan) Flow() model.Flow {
	switch {
	case p.Subnet != nil:
		return model.SubnetFlow
	case p.Network != nil:
		return model.NetworkFlow
	}
	return model.PlainFlow
}

// Resolve looks up everything that an offering of a pool names. An error means
// that the API did not answer; what is wrong with the names is in the Plan.
func (c *Catalog) Resolve(ctx context.Context, cfg *model.Config, pool model.Pool, offering model.Offering) (Plan, error) {
	r := resolver{Catalog: c, cfg: cfg, pool: pool, offering: offering, plan: Plan{Location: offering.Location}}
	for _, step := range []func(context.Context) error{
		r.resolveType, r.resolveImage, r.resolveNetwork, r.resolveFirewalls, r.resolveSSHKeys, r.resolvePlacementGroup,
	} {
		if err := step(ctx); err != nil {
			return Plan{}, err
		}
	}
	return r.plan, nil
}

type resolver struct {
	*Catalog
	cfg      *model.Config
	pool     model.Pool
	offering model.Offering
	plan     Plan
}

func (r *resolver) report(severity model.Severity, code model.Code, message string) {
	r.plan.Findings = append(r.plan.Findings, model.Finding{Severity: severity, Code: code, Pool: r.pool.Name, Message: message})
}

func (r *resolver) resolveType(ctx context.Context) error {
	types, err := r.Types(ctx)
	if err != nil {
		return err
	}
	t := types.Find(r.offering.ServerType)
	if t == nil {
		r.report(model.Error, TypeUnknown, fmt.Sprintf("Hetzner lists no server type %q%s",
			r.offering.ServerType, spelling.Hint(r.offering.ServerType, slices.Sorted(maps.Keys(types)))))
		return nil
	}
	r.plan.Type, r.plan.InStock = t, types.InStock(r.offering)

	var sold []string
	for _, site := range t.Locations {
		if !retired(site) {
			sold = append(sold, site.Location.Name)
		}
	}
	elsewhere := "it is no longer sold anywhere"
	if len(sold) > 0 {
		elsewhere = "it is sold in " + strings.Join(sold, ", ")
	}
	switch site, listed := siteOf(t, r.offering.Location); {
	case listed && retired(site):
		r.report(model.Error, LocationInvalid, fmt.Sprintf("server type %s was retired in %s on %s; %s",
			t.Name, site.Location.Name, site.UnavailableAfter().Format(time.DateOnly), elsewhere))
	case listed:
		r.plan.Location = site.Location.Name
		if site.IsDeprecated() {
			r.report(model.Warning, Deprecated, fmt.Sprintf("server type %s can be bought in %s only until %s; choose another",
				t.Name, site.Location.Name, site.UnavailableAfter().Format(time.DateOnly)))
		}
	case len(t.Locations) > 0:
		r.report(model.Error, LocationInvalid, fmt.Sprintf("server type %s is not sold in %q; %s%s",
			t.Name, r.offering.Location, elsewhere, spelling.Hint(r.offering.Location, sold)))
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
		r.report(model.Error, model.ImageMissing, fmt.Sprintf("server type %s needs an image in imagesForArch.%s", t.Name, arch))
		return nil
	}
	quoted := quoteImage(ref)
	image, err := r.image(ctx, ref, t.Architecture)
	switch {
	case err != nil:
		return fmt.Errorf("look up image %s: %w", quoted, err)
	case image == nil:
		all := func(ctx context.Context) ([]*hcloud.Image, error) {
			return r.client.Image.AllWithOpts(ctx, hcloud.ImageListOpts{
				Type: []hcloud.ImageType{hcloud.ImageTypeSystem}, Architecture: []hcloud.Architecture{t.Architecture},
			})
		}
		hint := suggest(ctx, r.Catalog, string(arch)+" image", ref, all, func(i *hcloud.Image) string { return i.Name })
		r.report(model.Error, ImageNotFound, fmt.Sprintf("no %s image has the id, name or labels %s%s", arch, quoted, hint))
	case image.Architecture != t.Architecture:
		r.report(model.Error, ImageUnsuitable, fmt.Sprintf("image %s is for %s, but server type %s is %s (%s)",
			quoted, image.Architecture, t.Name, t.Architecture, arch))
	case image.IsDeprecated() && image.UnavailableAfter().Before(time.Now()):
		r.report(model.Error, ImageUnsuitable, fmt.Sprintf("image %s could be used only until %s; choose another", quoted, image.UnavailableAfter().Format(time.DateOnly)))
	case image.IsDeprecated():
		r.report(model.Warning, Deprecated, fmt.Sprintf("image %s can be used only until %s; choose another", quoted, image.UnavailableAfter().Format(time.DateOnly)))
	case int(image.DiskSize) > t.Disk:
		r.report(model.Warning, ImageUnsuitable, fmt.Sprintf("image %s was made from a disk of %g GB, and server type %s has only %d GB",
			quoted, image.DiskSize, t.Name, t.Disk))
	}
	r.plan.Image = image
	return nil
}
