package sim

import "time"

// Deviations break assumptions on which the provider relies. Unlike Quirks, none has been
// seen at Hetzner and a provider need not cope: they show that the live checks can fail.
type Deviations struct {
	// DuplicateNames accepts a name that a server still has.
	DuplicateNames bool
	// KeepsAddresses leaves the addresses that a create made behind when their server is deleted.
	KeepsAddresses bool
	// SlowDelete makes each delete action take this much longer.
	SlowDelete time.Duration
	// RemovedTypesUnpriced serves a removed server type without prices.
	RemovedTypesUnpriced bool
	// FullSubnetCode replaces the error code of a full subnet.
	FullSubnetCode string
}
