package autoscaler

import "time"

const (
	// fullBatch is the default of --max-scale-down-parallelism.
	fullBatch = 10
	// batchTakes is a little above the default of --node-delete-delay-after-taint.
	batchTakes = 7 * time.Second
)

// Batch holds the nodes that the autoscaler has just tainted in order to delete them.
// It loops again at once, finds that it may delete no more, and sleeps for a whole
// scan interval. A loop that waits for these deletes starts the next batch instead.
// Were that to change, loops would be a few seconds late during a large scale-down.
type Batch struct {
	servers map[int64]bool
	// full means that no more may be deleted, and nextLoop that the loop which tainted them is over.
	full, nextLoop bool
	due            time.Time
}

// Tainted records that a server's Node has got the taint.
func (b *Batch) Tainted(id int64, now time.Time) {
	if len(b.servers) == 0 || now.After(b.due) {
		*b = Batch{servers: map[int64]bool{}}
	}
	b.servers[id] = true
	b.full, b.due = b.full || len(b.servers) >= fullBatch, now.Add(batchTakes)
}

// BeginLoop records the start of a loop.
func (b *Batch) BeginLoop() { b.nextLoop = true }

// Deleted records that the autoscaler has had its answer for a server.
func (b *Batch) Deleted(id int64) { delete(b.servers, id) }

// Due is how long a loop should wait at most, and zero if it should not.
func (b *Batch) Due(now time.Time) time.Duration {
	if !b.full || !b.nextLoop || len(b.servers) == 0 {
		return 0
	}
	return max(0, b.due.Sub(now))
}
