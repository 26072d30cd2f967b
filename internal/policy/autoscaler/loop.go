package autoscaler

// Loop reads from the order of its calls what the autoscaler does in one loop.
// Were that order to change, later offerings would open only while earlier ones
// cannot be had.
type Loop struct {
	// Tried means that pods were waiting, and it looked for a group for them.
	Tried bool
	// Asked means that it asked a group to grow, and Bought that we agreed.
	Asked, Bought bool

	// sized is the group whose size was read by the latest call.
	sized string
	// judged is the first group whose options were read for scale-down, and rechecks how often its size was after that.
	judged   string
	rechecks int
}

// SizeRead records a call of TargetSize.
func (l *Loop) SizeRead(group string) {
	if l.sized = group; group == l.judged {
		l.rechecks++
	}
}

// OptionsRead records a call of GetOptions. Only the search for a group to grow
// reads a group's size and then its options. The last group proves nothing,
// since other steps read all sizes and then the options of some node's group.
func (l *Loop) OptionsRead(group string, sizeReads int, isLast func() bool) {
	if l.judged == "" && PastReadinessCount(sizeReads) {
		l.judged = group
	}
	if l.sized == group && !l.Tried {
		l.Tried = !isLast()
	}
	l.sized = ""
}

// PastReadinessCount reports whether a loop that has read a group's size so often
// has counted the group's Nodes. Only that count reads the start-up time, which any
// answer to GetOptions zeroes over gRPC from 1.35. Were it to come later, a second
// guard holds: a group with a Node that is starting is sent no options at all.
func PastReadinessCount(sizeReads int) bool { return sizeReads >= 2 }
