package sim

import (
	"math/rand/v2"
	"time"
)

// Quirks choose the second behaviour wherever Hetzner has shown two, or
// nobody knows which it has. A provider must work under every combination.
type Quirks struct {
	// Locks refuses a delete, attach or power-on with 423 while another action of the server runs.
	Locks bool
	// LatePrivateNet leaves private_net empty until the attach has ended.
	LatePrivateNet bool
	// ListLag keeps a new server out of lists, those by name too, for this long.
	ListLag time.Duration
	// DeletedLinger keeps a deleted server in lists for this long.
	DeletedLinger time.Duration
	// HistoryTTL forgets an action this long after it ended. Zero keeps it.
	HistoryTTL time.Duration
	// LateRelease frees a deleted server's name, quota, address and placement
	// group slot only when the delete action ends.
	LateRelease bool
	// StockOut says how a lack of stock shows.
	StockOut StockOutForm
	// UnavailableRefuses makes `available: false` mean that creates fail.
	UnavailableRefuses bool
	// FullNetworkFailsAction accepts a request for a full network or subnet, and fails the attach action.
	FullNetworkFailsAction bool
	// CrossZoneAttach accepts a subnet outside the server's network zone.
	CrossZoneAttach bool
	// StartWaitsForAll makes the start fail or hang with any other action of
	// the create. Without it, only create_server holds the start back.
	StartWaitsForAll bool
	// FailedCreateVanishes removes a server whose create_server failed.
	FailedCreateVanishes bool
	// NoProgress keeps the progress of an action at 0 until it ends.
	NoProgress bool
	// StartListedFirst reverses next_actions.
	StartListedFirst bool
	// PrivateFirewallAccepted accepts firewalls for a server without a public address.
	PrivateFirewallAccepted bool
	// Counts429 charges a refused request to its bucket, which then goes into debt.
	Counts429 bool
	// TokenIn429 quotes half of the token in the 429 message.
	TokenIn429 bool
	// OldErrors uses the other known form of each error: 401 token_readonly,
	// service_error for a full subnet or placement group, and quota errors
	// without details.
	OldErrors bool
}

// StockOutForm is one way in which Hetzner may say that it has no server.
type StockOutForm int

// The forms of a stock-out.
const (
	// StockOutRefused answers the create with 412 resource_unavailable.
	StockOutRefused StockOutForm = iota
	// StockOutPlacementError answers the create with 422 placement_error.
	StockOutPlacementError
	// StockOutFailsCreate accepts the create and fails create_server.
	StockOutFailsCreate
	// StockOutFailsStart accepts the create, and fails start_server or refuses the power-on.
	StockOutFailsStart
)

// RandomQuirks draws each quirk on its own. The same seed gives the same quirks.
func RandomQuirks(seed uint64) Quirks {
	r := rand.New(rand.NewPCG(seed, 1)) //nolint:gosec // Runs must repeat.
	coin := func() bool { return r.IntN(2) == 0 }
	span := func(least, most time.Duration) time.Duration {
		if coin() {
			return 0
		}
		return least + time.Duration(r.Int64N(int64(most-least)))
	}
	return Quirks{
		Locks:                   coin(),
		LatePrivateNet:          coin(),
		ListLag:                 span(time.Second, 20*time.Second),
		DeletedLinger:           span(time.Second, 20*time.Second),
		HistoryTTL:              span(time.Hour, 24*time.Hour),
		LateRelease:             coin(),
		StockOut:                StockOutForm(r.IntN(int(StockOutFailsStart) + 1)),
		UnavailableRefuses:      coin(),
		FullNetworkFailsAction:  coin(),
		CrossZoneAttach:         coin(),
		StartWaitsForAll:        coin(),
		FailedCreateVanishes:    coin(),
		StartListedFirst:        coin(),
		PrivateFirewallAccepted: coin(),
		Counts429:               coin(),
		TokenIn429:              coin(),
		OldErrors:               coin(),
		NoProgress:              coin(),
	}
}
