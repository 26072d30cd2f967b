// Package backoff holds every reason for which an offering may not be bought for a time.
package backoff

import (
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
)

// Cause is what begins a back-off.
type Cause uint8

// The causes.
const (
	None Cause = iota
	SoldOut
	// NoDistinctHost is a stock-out for a placement group, which may be the group's own doing.
	NoDistinctHost
	Forbidden
	Quota
	CoreQuota
	BadToken
	// Full is a placement group, subnet or network without room.
	Full
	// NoAddress means that all of the pool's primary IPs in a location are in use.
	NoAddress
	// Rejected is a create that the API will refuse again.
	Rejected
	LaunchFailed
	// SlowLaunch keeps the autoscaler from buying again what it has stopped waiting for.
	SlowLaunch
	NotJoining
	// DiedYoung is a node that stopped being Ready soon after it had joined.
	DiedYoung

	// The rest forbid no purchase for pods.

	// Autoscaler is our estimate of the autoscaler's own back-off.
	Autoscaler
	// SuccessorNotJoining is a successor that did not become a working node, and SuccessorFailed one that did not start.
	SuccessorNotJoining
	SuccessorFailed
)

// Trigger is an event that ends back-offs, or their doubling.
type Trigger uint8

// The triggers.
const (
	ServerDeleted Trigger = 1 << iota
	// NodeDeleted is ServerDeleted for one that surely had a place in its network.
	NodeDeleted
	ServerStarted
	NodeReady
	SettingsChanged
	TokenChanged
	AutoscalerStarted
	// NodeSurvived is a new node that is no longer young, or one that has come back.
	NodeSurvived
)

// scope is how far a back-off reaches.
type scope uint8

const (
	project  scope = iota
	cpuType        // types of that CPU type with as many cores or more
	offering       // that type and location, in every pool
	pool
	group // that offering of that pool
)

type rule struct {
	scope scope
	// Each further failure doubles first, up to longest, until resetBy.
	first, longest   time.Duration
	endedBy, resetBy Trigger
}

var rules = map[Cause]rule{
	SoldOut:             {offering, 3 * time.Minute, 3 * time.Minute, 0, 0},
	NoDistinctHost:      {group, 3 * time.Minute, 3 * time.Minute, SettingsChanged, 0},
	Forbidden:           {offering, time.Minute, 15 * time.Minute, TokenChanged, ServerStarted},
	Quota:               {project, 5 * time.Minute, 5 * time.Minute, ServerDeleted, 0},
	CoreQuota:           {cpuType, 5 * time.Minute, 5 * time.Minute, ServerDeleted, 0},
	BadToken:            {project, time.Minute, time.Minute, TokenChanged, 0},
	Full:                {pool, 5 * time.Minute, 5 * time.Minute, NodeDeleted | SettingsChanged, 0},
	NoAddress:           {group, 2 * time.Minute, 2 * time.Minute, ServerDeleted | SettingsChanged, 0},
	Rejected:            {group, 5 * time.Minute, 5 * time.Minute, SettingsChanged, 0},
	LaunchFailed:        {group, 15 * time.Second, 5 * time.Minute, SettingsChanged, ServerStarted},
	SlowLaunch:          {group, 2 * time.Minute, 2 * time.Minute, NodeReady, 0},
	SuccessorNotJoining: {group, 10 * time.Minute, time.Hour, NodeReady | SettingsChanged, NodeReady},
	NotJoining:          {group, 10 * time.Minute, time.Hour, NodeReady | SettingsChanged, NodeReady},
	Autoscaler:          {group, 5 * time.Minute, 30 * time.Minute, AutoscalerStarted, ServerStarted}, // Its defaults.
	SuccessorFailed:     {group, 10 * time.Minute, 24 * time.Hour, ServerStarted | SettingsChanged, ServerStarted},
	DiedYoung:           {group, 5 * time.Minute, 2 * time.Hour, NodeSurvived | SettingsChanged, NodeSurvived},
}

// Subject is an offering of a pool.
type Subject struct {
	Pool     string
	Offering model.Offering
	CPUType  model.CPUType
	Cores    int
}

// Entry is one back-off. One that doubles stays after it has run out, to keep its count.
type Entry struct {
	Cause   Cause
	Subject Subject
	Reason  status.Reason
	Message string
	// Failures counts rounds: servers that were ordered together fail together.
	Failures     int
	Since, Until time.Time
}

func (e *Entry) covers(s Subject) bool {
	switch own := e.Subject; rules[e.Cause].scope {
	case cpuType:
		return s.CPUType == own.CPUType && s.Cores >= own.Cores
	case offering:
		return s.Offering == own.Offering
	case pool:
		return s.Pool == own.Pool
	case group:
		return s.Pool == own.Pool && s.Offering == own.Offering
	case project:
	}
	return true
}

// Table holds all back-offs. The zero value is empty.
type Table []Entry

// Start begins or renews a back-off, after the failure of a server that was ordered at orderedAt.
func (t *Table) Start(cause Cause, subject Subject, reason status.Reason, message string, orderedAt, now time.Time) {
	at := t.index(cause, subject)
	if at < 0 {
		at, *t = len(*t), append(*t, Entry{Cause: cause, Subject: subject})
	}
	e := &(*t)[at]
	if e.Failures == 0 || orderedAt.After(e.Since) {
		e.Failures++
	}
	e.Reason, e.Message, e.Since = reason, message, now
	t.Extend(cause, subject, now)
}

// Extend counts a back-off's time again from now.
func (t Table) Extend(cause Cause, subject Subject, now time.Time) {
	if at := t.index(cause, subject); at >= 0 {
		const maxDoublings = 10
		r := rules[cause]
		t[at].Until = now.Add(min(r.first<<min(max(t[at].Failures-1, 0), maxDoublings), r.longest))
	}
}

// Lapse ends a back-off's time, and keeps its count.
func (t Table) Lapse(cause Cause, subject Subject) {
	if at := t.index(cause, subject); at >= 0 {
		t[at].Until = t[at].Since
	}
}

// Get returns the entry of one cause, even if it has run out, or the zero value.
func (t Table) Get(cause Cause, subject Subject) Entry {
	if at := t.index(cause, subject); at >= 0 {
		return t[at]
	}
	return Entry{}
}

// Active returns the back-off that keeps the subject from being bought the longest.
func (t Table) Active(subject Subject, now time.Time) (longest Entry, active bool) {
	for i := range t {
		if e := &t[i]; e.Cause < Autoscaler && e.Until.After(longest.Until) && e.covers(subject) {
			longest = *e
		}
	}
	return longest, longest.Until.After(now)
}

// Note applies a trigger to the entries that cover the subject.
func (t *Table) Note(trigger Trigger, subject Subject) {
	t.note(trigger, func(e *Entry) bool { return e.covers(subject) })
}

// NoteAll applies a trigger that concerns the whole project.
func (t *Table) NoteAll(trigger Trigger) { t.note(trigger, func(*Entry) bool { return true }) }

func (t *Table) note(trigger Trigger, concerns func(*Entry) bool) {
	for i := range *t {
		if e := &(*t)[i]; rules[e.Cause].resetBy&trigger != 0 && concerns(e) {
			e.Failures = 0
		}
	}
	*t = slices.DeleteFunc(*t, func(e Entry) bool { return rules[e.Cause].endedBy&trigger != 0 && concerns(&e) })
}

// Expire drops the entries that have run out and keep no count.
func (t *Table) Expire(now time.Time) {
	*t = slices.DeleteFunc(*t, func(e Entry) bool {
		return !e.Until.After(now) && (rules[e.Cause].resetBy == 0 || e.Failures == 0)
	})
}

func (t Table) index(cause Cause, subject Subject) int {
	for i := range t {
		if t[i].Cause == cause && t[i].covers(subject) {
			return i
		}
	}
	return -1
}
