package offering

import "time"

// Minimum returns the minimum for the group at index own, so that all groups
// together can lose no more than the pool has above its minimum.
//
// The surplus goes to the last group first. It moves on with each turn, or one
// busy node there would keep the idle ones of the other groups for ever.
func Minimum(surplus int, targets []int, own, turn int) int {
	for i := range targets {
		next := len(targets) - 1 - (i+turn)%len(targets)
		share := min(surplus, targets[next])
		if next == own {
			return targets[own] - share
		}
		surplus -= share
	}
	return 0
}

// TurnLength lets the autoscaler remove a node within one turn. Its timer for a
// node starts anew whenever the node's group is at its minimum.
func TurnLength(unneededTime time.Duration) time.Duration {
	const shortest, forPauses = 30 * time.Minute, 20 * time.Minute
	return max(shortest, unneededTime+forPauses)
}
