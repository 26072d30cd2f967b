package status

import (
	"net/netip"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// Server is one server, or one that is being ordered.
type Server struct {
	Name string `json:"name"`
	// ID is absent until Hetzner has accepted the create.
	ID          int64      `json:"id,omitempty"`
	Group       string     `json:"group"`
	ServerType  string     `json:"serverType"`
	Location    string     `json:"location"`
	State       State      `json:"state"`
	Created     time.Time  `json:"created"`
	AgeSeconds  int64      `json:"ageSeconds"`
	IPv4        netip.Addr `json:"ipv4,omitzero"`
	IPv6        netip.Addr `json:"ipv6,omitzero"`
	PrivateIP   netip.Addr `json:"privateIP,omitzero"`
	HourlyCost  float64    `json:"hourlyCost"`
	MonthlyCost float64    `json:"monthlyCost"`
	PaidUntil   time.Time  `json:"paidUntil,omitzero"`
	// OldPrice marks a server from before 2026-06-15, which may cost less than the list says.
	OldPrice bool `json:"oldPrice,omitempty"`

	Node     Readiness `json:"node,omitempty"`
	NodeName string    `json:"nodeName,omitempty"`
	// Load is absent while the Node or its pods are not known.
	Load *Load `json:"load,omitempty"`
	// Coming is true while its Node is expected to turn Ready.
	Coming bool `json:"coming,omitempty"`
	// Problem says why the server is overdue or cannot be deleted.
	Problem string `json:"problem,omitempty"`

	// Outdated marks a server built from other settings than the pool's present ones, and Differs says in what.
	Outdated bool     `json:"outdated,omitempty"`
	Differs  []string `json:"differs,omitempty"`
	// Foreign marks a server that this provider did not build, so only its type and image can be compared.
	Foreign bool `json:"foreign,omitempty"`
	// FailedDrains counts the replacements of it that were given up.
	FailedDrains int `json:"failedDrains,omitempty"`
	Outlook
}

// Outlook says whether a node is to go, and what keeps it.
type Outlook struct {
	// Replacement says why the server is to be replaced, and how far that has come.
	Replacement string `json:"replacement,omitempty"`
	// ReplaceReason is that reason in one word. Stage is buying, draining or deleting while that is under way.
	ReplaceReason string `json:"replaceReason,omitempty"`
	Stage         string `json:"stage,omitempty"`
	// Blocked is set while something keeps it from being replaced that only its user can lift.
	Blocked bool `json:"blocked,omitempty"`
	// Stays says why neither the autoscaler nor the provider removes it now.
	Stays string `json:"stays,omitempty"`
	// StaysWithPool is set if that is its pool's pause or window, and nothing about the server.
	StaysWithPool bool `json:"staysWithPool,omitempty"`
	// Kept marks an empty node that stays for its paid hour.
	Kept bool `json:"kept,omitempty"`
}

// Load is what runs on a node.
type Load struct {
	// Pods leaves those of DaemonSets out. Requested includes them.
	Pods        int        `json:"pods"`
	Requested   model.Size `json:"requested"`
	Allocatable model.Size `json:"allocatable"`
}
