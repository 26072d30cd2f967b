package status

import (
	"fmt"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// Autoscaler holds the flags of the autoscaler's that decide whether a node can go.
type Autoscaler struct {
	ScaleDownEnabled         bool  `json:"scaleDownEnabled"`
	SkipLocalStorage         bool  `json:"skipLocalStorage"`
	SkipSystemPods           bool  `json:"skipSystemPods"`
	SkipCustomControllerPods bool  `json:"skipCustomControllerPods"`
	MinReplicas              int   `json:"minReplicas,omitempty"`
	SystemPodTimeoutSeconds  int64 `json:"systemPodTimeoutSeconds"`
}

// Disruption is what a pool's pause or its windows hold back.
type Disruption struct {
	Paused bool `json:"paused,omitempty"`
	// NextWindow is absent while the pool is paused.
	NextWindow   time.Time `json:"nextWindow,omitzero"`
	Replacements int       `json:"replacements"`
	// UnderusedNodes counts the nodes below the utilization threshold, which the autoscaler removes if their pods fit elsewhere.
	UnderusedNodes int `json:"underusedNodes"`
	// HourlyCost is the most that removing those nodes and replacing the others would save.
	HourlyCost float64 `json:"hourlyCost"`
}

// InWords says what is waiting, until when, and what the wait costs.
func (d *Disruption) InWords(currency string, now time.Time) string {
	words := "the pool is paused, and loses no node"
	if !d.Paused {
		words = "nodes with pods stay until the window that opens on " + text.Weekly(d.NextWindow)
	}
	if d.Replacements+d.UnderusedNodes == 0 {
		return words + "; nothing is waiting"
	}
	words += fmt.Sprintf("; waiting: %s and %s, which costs up to %.4f %s an hour",
		text.Count(d.Replacements, "replacement"), text.Count(d.UnderusedNodes, "underused node"), d.HourlyCost, currency)
	if !d.Paused {
		words += fmt.Sprintf(", or %.2f until then", d.HourlyCost*d.NextWindow.Sub(now).Hours())
	}
	return words
}
