package livecheck

import "context"

// check is one assumption. It has either an experiment, or advice on what to do instead.
type check struct {
	number     int
	assumption string
	// experiment returns an error if it could not judge the assumption.
	experiment func(*run, context.Context) (Finding, error)
	// needsStock marks an experiment that orders the cheapest offering in stock.
	needsStock bool
	instead    string
}

var checks = []check{
	{
		number: 1, assumption: "Billed hours count from a server's creation, not by the clock",
		instead: "The API shows no usage. Create a server at :50, delete it at :10, and read the Console's usage page.",
	},
	{
		number: 2, assumption: "Billing stops at the delete request",
		instead: "The API shows no usage. Delete a server after 59m45s, and read the Console's usage page.",
	},
	{number: 3, assumption: "Lists show a create and a delete within 30 s", experiment: (*run).listing, needsStock: true},
	{number: 4, assumption: "A name is refused while its first create is in flight", experiment: (*run).repeatedName, needsStock: true},
	{number: 5, assumption: "A delete works during the create, and leaves no address", experiment: (*run).earlyDelete, needsStock: true},
	{number: 6, assumption: "A delete frees the name, group, addresses and subnet within 30 s", experiment: (*run).release, needsStock: true},
	{number: 7, assumption: "A server's history has its create and start, and the network's has the attach", experiment: (*run).history, needsStock: true},
	{number: 8, assumption: "Progress rises during a create from a snapshot", experiment: (*run).progress, needsStock: true},
	{number: 9, assumption: "Actions have their own rate limit", experiment: (*run).rateLimits},
	{number: 10, assumption: "Every server type has a price, retired and removed ones too", experiment: (*run).prices},
	{number: 11, assumption: "A stock-out is a 412 that makes no server, and `available` is only a hint", experiment: (*run).stockOut},
	{
		number: 12, assumption: "The memory and disk estimates hold on Arm and dedicated types",
		instead: "Only a Node shows its capacity. Run `hcloud-autoscaler try` on a pool of such a type.",
	},
	{number: 13, assumption: "A full subnet gives an error that the provider knows", experiment: (*run).fullSubnet, needsStock: true},
}
