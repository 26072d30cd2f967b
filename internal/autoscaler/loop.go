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
}

// SizeRead records a call of TargetSize.
func (l *Loop) SizeRead(group string) { l.sized = group }

// OptionsRead records a call of GetOptions. Only the search for a group to grow
// reads a group's size and then its options. The last group proves nothing,
// since other steps read all sizes and then the options of some node's group.
func (l *Loop) OptionsRead(group string, isLast func() bool) {
	if l.sized == group && !l.Tried {
		l.Tried = !isLast()
	}
	l.sized = ""
}
