// Package replace decides which nodes are to be replaced, by what, and what keeps them.
package replace

import (
	"fmt"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
)

// Cause is why a node is replaced. The more urgent ones come first.
type Cause uint8

// The causes.
const (
	None Cause = iota
	NotReady
	Outdated
	TooOld
	Fallback
)

// MayExceedMaximum is true for the causes that the user has asked for.
func (c Cause) MayExceedMaximum() bool { return c == Outdated || c == TooOld }

// Node is what is known of a node.
type Node struct {
	Age, NotReadyFor time.Duration
	// Outdated and Dear are only called if the policy asks for them.
	Outdated, Dear func() bool
}

// CauseOf returns the most urgent reason to replace the node.
func CauseOf(node Node, policy model.Replace) Cause {
	switch {
	case node.NotReadyFor > 0:
		if policy.NotReadyFor > 0 && node.NotReadyFor >= policy.NotReadyFor {
			return NotReady
		}
	case policy.Outdated && node.Outdated():
		return Outdated
	case policy.MaxAge > 0 && node.Age >= policy.MaxAge:
		return TooOld
	case policy.FromFallback && node.Dear():
		return Fallback
	}
	return None
}

// ManyDown reports whether so many Nodes are not Ready that the fault is likely not theirs.
func ManyDown(down, all int) bool { return down > 1 && down*5 > all }

// HourEnding reports whether to begin now, so that a node which has so many
// replacements ahead of it, its own included, goes before its next hour.
func HourEnding(created time.Time, rounds int, now time.Time) bool {
	const margin, perRound, tooLate = 7 * time.Minute, 3 * time.Minute, 90 * time.Second
	left := cost.PaidUntil(created, now).Sub(now)
	return left > tooLate && left <= margin+time.Duration(rounds)*perRound
}

// AtLeastAsLarge reports whether the pods of a node of type old fit one of type t. Either may be nil.
func AtLeastAsLarge(t, old *model.ServerType) bool {
	return t != nil && old != nil && t.Arch == old.Arch && t.Cores >= old.Cores && t.MemoryGB >= old.MemoryGB
}

// Image is what a pool's image reference stands for.
type Image struct {
	ID      int64
	Created time.Time
	// ReadAt is when that was looked up.
	ReadAt time.Time
}

// ImageDrift says how a server's image differs, or is empty. With sameReference
// only a newer image counts, so that deleting a snapshot replaces nothing.
func ImageDrift(s *model.Server, want Image, sameReference bool) string {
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
