package cloudinit

import (
	"compress/gzip"
	"io"
	"strings"
)

// The API takes 32 KiB of user data, so real input stays far below these limits.
const (
	maxUnpacked   = 1 << 20       // bytes that all gzip streams together may yield
	maxText       = 256 << 10     // bytes of one script, YAML document or shell value
	maxMatched    = 300           // bytes of a command line, or of a pattern with its text
	maxParts      = 200           // parts of a MIME message or an archive
	maxPartDepth  = 10            // nested parts or merge keys
	maxDepth      = 300           // nested statements
	maxSteps      = 500_000       // units of work on one user data
	maxTotalSteps = 20 * maxSteps // and on all of one configuration
	maxFindings   = 10
)

// budget counts the time and memory spent on one user data.
type budget struct {
	steps, unpacked int
	// exceeded is set once any limit has cut the work short.
	exceeded bool
}

// within returns kept, the caller's check of a limit, and remembers a failure.
func (b *budget) within(kept bool) bool {
	b.exceeded = b.exceeded || !kept
	return kept
}

// spend counts steps, and reports whether work may go on.
func (b *budget) spend(steps int) bool {
	b.steps += steps
	return b.within(b.steps <= maxSteps)
}

// read is spend for work that grows with the length of a text.
func (b *budget) read(text string) bool { return b.spend(1 + len(text)/32) }

// join concatenates two shell values, or gives up on them.
func (b *budget) join(first, second string) string {
	if !b.within(len(first)+len(second) <= maxText) || !b.spend((len(first)+len(second))/64) {
		return unknown
	}
	return first + second
}

// gunzip returns unknown text for a stream over the limit, so that it is not reported as corrupt.
func (b *budget) gunzip(data string) (string, bool) {
	reader, err := gzip.NewReader(strings.NewReader(data))
	if err != nil {
		return "", false
	}
	plain, err := io.ReadAll(io.LimitReader(reader, int64(maxUnpacked-b.unpacked)+1))
	b.unpacked += len(plain)
	if !b.spend(200) || !b.within(b.unpacked <= maxUnpacked) {
		return unknown, true
	}
	return string(plain), err == nil
}
