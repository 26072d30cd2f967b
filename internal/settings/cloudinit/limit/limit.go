// Package limit bounds the time and memory that the linter spends on one piece of user data.
package limit

import (
	"compress/gzip"
	"io"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

// The API takes 32 KiB of user data, so real input stays far below these.
const (
	Unpacked     = 1 << 20    // bytes that all gzip streams together may yield
	Text         = 256 << 10  // bytes of one script, YAML document or shell value
	Depth        = 300        // nested statements, expressions or template blocks
	Steps        = 500_000    // units of work in one run
	TotalSteps   = 20 * Steps // and in all runs for one configuration
	BytesPerStep = 64         // bytes of text that one step pays for
)

// Budget is what is left of the limits in one run.
type Budget struct {
	steps, unpacked int
	exceeded        bool
}

// NewBudget returns a full budget.
func NewBudget() *Budget { return &Budget{steps: Steps, unpacked: Unpacked} }

// Spend takes steps from the budget and reports whether work may go on.
func (b *Budget) Spend(steps int) bool {
	b.steps -= steps
	return b.Within(b.steps >= 0)
}

// Read is Spend for work that grows with the length of text.
func (b *Budget) Read(text string) bool { return b.Spend(1 + len(text)/BytesPerStep) }

// Within returns kept, the caller's check of a limit, and remembers a failure.
func (b *Budget) Within(kept bool) bool {
	b.exceeded = b.exceeded || !kept
	return kept
}

// Exceeded reports whether any limit has cut the analysis short.
func (b *Budget) Exceeded() bool { return b.exceeded }

// Spent reports whether the steps have run out.
func (b *Budget) Spent() bool { return b.steps < 0 }

// Used returns the steps taken so far.
func (b *Budget) Used() int { return Steps - b.steps }

// HalfLeft reports whether the work done so far could be done again.
func (b *Budget) HalfLeft() bool { return b.steps >= Steps/2 }

// Gunzip decompresses data. A valid stream over the limit yields unknown text,
// so that it is not reported as corrupt.
func (b *Budget) Gunzip(data string) (string, bool) {
	if !strings.HasPrefix(data, "\x1f\x8b") {
		return "", false
	}
	// A decompressor is costly to set up, however short the stream.
	if !b.Spend(200) {
		return textutil.Unknown, true
	}
	reader, err := gzip.NewReader(strings.NewReader(data))
	if err != nil {
		return "", false
	}
	plain, err := io.ReadAll(io.LimitReader(reader, int64(b.unpacked)+1))
	fits := b.Within(len(plain) <= b.unpacked)
	b.unpacked = max(0, b.unpacked-len(plain))
	if !fits {
		return textutil.Unknown, true
	}
	return string(plain), err == nil
}
