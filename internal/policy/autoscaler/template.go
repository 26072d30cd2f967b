package autoscaler

// Template is what the autoscaler simulates a group by. It keeps a copy of a real Node
// under each group's id for ten years, prefers that to our template, and forgets the copy
// only when a loop lacks the id. Were that to change, a group would be hidden in vain for one loop.
type Template uint8

// The values of Template.
const (
	UnknownTemplate Template = iota
	OurTemplate
	// CopiedNode is a real Node, or the copy of one that is gone.
	CopiedNode
	// StaleCopy may be of a Node that new ones will differ from.
	StaleCopy
)

// Read records that the autoscaler has asked for the template of an empty group, so it has no copy.
func (t *Template) Read() {
	if *t == UnknownTemplate {
		*t = OurTemplate
	}
}

// NodeShown records that the autoscaler has seen a Node of the group.
func (t *Template) NodeShown() { *t = max(*t, CopiedNode) }

// Outdate records that new Nodes will differ from those that the group has had.
func (t *Template) Outdate() {
	if *t == CopiedNode {
		*t = StaleCopy
	}
}
