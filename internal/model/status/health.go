package status

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// Condition is what is wrong with a pool, whatever its phase.
type Condition string

// The conditions.
const (
	Removed Condition = "Removed"
	// Blocked cannot buy any offering, for another reason than its maximum.
	Blocked Condition = "Blocked"
	// Degraded should have a Ready node, and has none.
	Degraded Condition = "Degraded"
)

// Note adds a note, unless it is empty.
func (p *Pool) Note(note string) {
	if note != "" {
		p.Notes = append(p.Notes, note)
	}
}

// Finish sorts the pool's servers, and adds what follows from them and from its groups.
func (p *Pool) Finish() {
	slices.SortFunc(p.Servers, func(a, b Server) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Name, b.Name))
	})
	foreign := 0
	for i := range p.Servers {
		s := &p.Servers[i]
		if s.Foreign {
			foreign++
		}
		if s.OldPrice && s.Replacement != "" && !s.Blocked {
			s.Replacement += "; that may end an older, lower price"
		}
	}
	if foreign > 0 && !p.Removed {
		p.Notes = append(p.Notes, fmt.Sprintf("this provider did not build %d of the pool's servers, so they cannot be compared with its settings "+
			"beyond their type and image; `hcloud-autoscaler replace --pool %s` rolls them", foreign, p.Name))
	}
	var reason string
	p.Condition, reason = conditionOf(*p)
	p.Reason = cmp.Or(p.Reason, reason)
}

// conditionOf judges a pool by its groups and servers. It gives a reason where the groups' gates do not.
func conditionOf(p Pool) (condition Condition, reason string) {
	has := func(match func(Server) bool) bool { return slices.ContainsFunc(p.Servers, match) }
	switch {
	case p.Removed:
		return Removed, ""
	case p.Phase == Scaling && has(func(s Server) bool { return s.Coming }):
		return "", ""
	case !slices.ContainsFunc(p.Groups, func(g Group) bool { return g.Buyable }) &&
		slices.ContainsFunc(p.Groups, func(g Group) bool { return g.Offered && g.Gate.Reason != "" }):
		return Blocked, ""
	case max(p.TargetSize, min(p.MinSize, p.MaxSize)) > 0 && !has(func(s Server) bool { return s.Node == NodeReady && s.State == Joined }):
		return Degraded, "the pool has no Ready node: " + whyNoNode(p.Servers)
	}
	return "", ""
}

func whyNoNode(servers []Server) string {
	if len(servers) == 0 {
		return "it has no server"
	}
	s := servers[max(0, slices.IndexFunc(servers, func(s Server) bool { return s.Problem != "" }))]
	switch {
	case s.Problem != "":
		return "server " + s.Name + ": " + s.Problem
	case s.State == Joined:
		return "the Node of server " + s.Name + " is not Ready"
	}
	return "server " + s.Name + " is " + string(s.State)
}

// Headings holds every result of Heading.
var Headings = []string{string(Ready), string(Scaling), string(Unhealthy), string(Blocked), string(Degraded), string(Removed)}

// Heading sums the pool up in a word.
func (p Pool) Heading() string {
	if p.Phase == Unhealthy {
		return string(p.Phase)
	}
	return cmp.Or(string(p.Condition), string(p.Phase))
}

// Healthy is false if the provider or a pool needs attention.
func (r Report) Healthy() bool {
	return r.Active && r.APIError == "" && r.ReloadError == "" &&
		!slices.ContainsFunc(r.Findings, func(f model.Finding) bool { return f.Severity == model.Error }) &&
		!slices.ContainsFunc(r.Pools, func(p Pool) bool { return p.Phase == Unhealthy || p.Condition != "" })
}

// WhoLeads ends a sentence about a standby.
func (r Report) WhoLeads() string {
	if r.Leader == "" {
		return ""
	}
	return "; the pod " + r.Leader + " leads"
}

var reasonWords = map[Reason]string{ //nolint:gosec // They speak of the token, and hold none.
	OutOfStock: "it is sold out", Quota: "the account is at a limit", Full: "there is no room", Token: "Hetzner refuses the token",
	Config: "its settings have a mistake", APIError: "Hetzner's API fails", StartFailed: "its servers fail to start", Timeout: "its servers are slow to start",
	NotJoining: "new servers do not join", UserData: "the user data has a mistake", NoListing: "its size is not known",
	CostCap: "the cap on the cost is reached", Unused: "its new nodes do not take the waiting pods",
	Fallback:   "it is not offered",
	NodesDying: "its new nodes die soon after they join",
}

// InWords is a short clause for people.
func (r Reason) InWords() string { return cmp.Or(reasonWords[r], string(r)) }
