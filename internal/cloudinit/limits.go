package cloudinit

// The API takes 32 KiB of user data, so honest input stays far below these.
const (
	maxUnpacked   = 1 << 20   // bytes that all gzip streams together may yield
	maxText       = 256 << 10 // bytes of one script, YAML document or shell value
	maxParts      = 200
	maxPartDepth  = 10
	maxDepth      = 300 // nested statements and expressions, across calls
	maxCalls      = 24  // nested functions, scripts and units
	maxFields     = 2048
	maxSteps      = 500_000
	bytesPerStep  = 64
	maxFindings   = 10
	maxNameLength = 120
)

// budget bounds the time and memory of one run.
type budget struct {
	steps    int
	unpacked int
	// exceeded is set once any limit has cut the analysis short.
	exceeded bool
}

func newBudget() *budget { return &budget{steps: maxSteps, unpacked: maxUnpacked} }

// spend takes steps from the budget and reports whether work may go on.
func (b *budget) spend(steps int) bool {
	b.steps -= steps
	return b.within(b.steps >= 0)
}

// read is spend for work that grows with the length of text.
func (b *budget) read(text string) bool { return b.spend(1 + len(text)/bytesPerStep) }

// within passes on whether a limit is kept, and remembers if it is not.
func (b *budget) within(kept bool) bool {
	b.exceeded = b.exceeded || !kept
	return kept
}

func (b *budget) spent() bool { return b.steps < 0 }
