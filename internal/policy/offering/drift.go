package offering

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// Drift says how a server differs from one that its pool would buy now. Of a server
// that we did not build, only the type and the image can be seen.
func (offers Offers) Drift(s *model.Server) (differences []string) {
	if len(offers) == 0 || s.ID == 0 {
		return nil
	}
	o := offers.Of(s.Offering)
	if o == nil {
		sameType := slices.IndexFunc(offers, func(o *Offer) bool { return o.Named().ServerType == s.Offering.ServerType })
		switch {
		case sameType < 0:
			return []string{fmt.Sprintf("server type %s -> %s", s.Offering.ServerType, offers[0].ServerType)}
		case s.Hash != "":
			return []string{fmt.Sprintf("location %s -> %s", s.Offering.Location, offers[sameType].Location)}
		}
		o = offers[sameType]
	}
	image := imageDrift(s, o.Resolved.Image, s.Hash == o.Hash)
	if s.Hash != "" && s.Hash != o.Hash {
		differences = model.DifferingSettings(s.Digests, o.Digests)
		if differences == nil && image == "" {
			return []string{"settings"}
		}
	}
	// Another name for the same image changes nothing.
	if (o.Resolved.Image.ID != 0 && s.ImageID != 0) || image != "" {
		differences = slices.DeleteFunc(differences, func(name string) bool { return name == model.ImageSetting })
	}
	if image != "" {
		differences = append(differences, image)
	}
	return differences
}

// imageDrift says how a server's image differs, or is empty. With sameReference
// only a newer image counts, so that deleting a snapshot replaces nothing.
func imageDrift(s *model.Server, want model.Image, sameReference bool) string {
	switch {
	case want.ID == 0 || want.ID == s.ImageID || want.ReadAt.Before(s.CreatedAt):
	case s.ImageID == 0: // Its image has been deleted.
		if want.Created.After(s.CreatedAt) {
			return fmt.Sprintf("image (deleted) -> %d", want.ID)
		}
	case !sameReference || want.ID > s.ImageID:
		return fmt.Sprintf("image %d -> %d", s.ImageID, want.ID)
	}
	return ""
}

// MissingFirewall names a firewall of the pool that the server lacks, or is empty.
// No firewall applies to a server without a public address.
func (offers Offers) MissingFirewall(s *model.Server) string {
	if len(offers) == 0 || (!s.IPv4.IsValid() && !s.IPv6.IsValid()) {
		return ""
	}
	firewalls := offers[0].Resolved.Firewalls
	for _, id := range slices.Sorted(maps.Keys(firewalls)) {
		if !slices.Contains(s.Firewalls, id) {
			return fmt.Sprintf("it lacks the firewall %q, which its pool has", firewalls[id])
		}
	}
	return ""
}
