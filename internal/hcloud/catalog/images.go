package catalog

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/spelling"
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
				return image, withoutURL(err)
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
		return nil, withoutURL(err)
	}
	return images[0], nil
}

// plainSelector has keys in lower case, unlike an assignment in a stray line of user data.
var plainSelector = regexp.MustCompile(`^([a-z0-9./_-]+=[\w.-]{1,32},?)+$`)

var secretKey = regexp.MustCompile(`(token|secret|pass|key)[^=,]*=`)

// quoteImage is spelling.Quote, which would hide every selector.
func quoteImage(ref string) string {
	if plainSelector.MatchString(ref) && !secretKey.MatchString(ref) {
		return strconv.Quote(ref)
	}
	return spelling.Quote(ref)
}
