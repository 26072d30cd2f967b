package catalog

import (
	"context"
	"strconv"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

type imageKey struct {
	ref  string
	arch hcloud.Architecture
}

// image reads ref as an id, then as a name, then as a selector of snapshots.
// The result is nil if nothing matches.
func (c *Catalog) image(ctx context.Context, ref string, arch hcloud.Architecture) (*hcloud.Image, error) {
	return c.images.get(ctx, imageKey{ref, arch}, imageLifetime, func() (*hcloud.Image, error) {
		if !strings.ContainsAny(ref, "=!,( ") {
			image, _, err := c.client.Image.GetForArchitecture(ctx, ref, arch)
			if _, notID := strconv.ParseInt(ref, 10, 64); image != nil || err != nil || notID == nil {
				return image, err
			}
		}
		return c.newestSnapshot(ctx, ref, arch)
	})
}

func (c *Catalog) newestSnapshot(ctx context.Context, selector string, arch hcloud.Architecture) (*hcloud.Image, error) {
	if strings.TrimSpace(selector) == "" {
		return nil, nil // An empty selector would match every snapshot.
	}
	images, _, err := c.client.Image.List(ctx, hcloud.ImageListOpts{
		ListOpts:     hcloud.ListOpts{LabelSelector: selector, PerPage: 1},
		Type:         []hcloud.ImageType{hcloud.ImageTypeSnapshot},
		Status:       []hcloud.ImageStatus{hcloud.ImageStatusAvailable},
		Architecture: []hcloud.Architecture{arch},
		Sort:         []string{"created:desc"},
	})
	if hcloud.IsError(err, hcloud.ErrorCodeInvalidInput) {
		return nil, nil // Not a selector either.
	}
	if err != nil || len(images) == 0 {
		return nil, err
	}
	return images[0], nil
}
