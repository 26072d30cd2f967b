package sizing

import "time"

// Minimum returns the share of a pool's minimum for the group at index own, so
// that the sum cannot fall below it. The pool must have reached that minimum.
//
// The surplus goes to the last group first. It moves on with each turn, or one
// busy node there would keep the idle ones of the other groups for ever.
func Minimum(poolMinimum int, targets []int, own, turn int) int {
	surplus := -poolMinimum
	for _, target := range targets {
		surplus += target
	}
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
