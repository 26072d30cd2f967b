package test

import (
	"fmt"
	"testing"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

const formatTwoPool = `{maxSize: 1, serverType: cx23, location: fsn1, cloudInit: "#!/bin/sh\njoin v2", replace: {outdated: true}}`

// formatTwoLabels returns what commit 8fe5839 wrote on a server of formatTwoPool, with that version of the user data.
func formatTwoLabels(userData string) map[string]string {
	return map[string]string{
		"hcloud/node-group": "web", "hcloud-autoscaler/cluster": harness.ClusterName, "hcloud-autoscaler/launch": "plain",
		"hcloud-autoscaler/config-hash":  map[string]string{"v1": "8a3d2979495a8f21", "v2": "cbe8159c73b441d2"}[userData],
		"hcloud-autoscaler/config-parts": map[string]string{"v1": "efc1e866006be3b0e3b0e3b0e353e3b0e3b0e3b0", "v2": "efc1e8669bc7e3b0e3b0e3b0e353e3b0e3b0e3b0"}[userData],
	}
}

// The provider is upgraded in the middle of a roll, when a spare has been bought for an out-of-date node.
func TestSpareLabelledInFormatTwoReplacesItsNode(t *testing.T) {
	t.Parallel()
	withStockFlags(t, formatTwoPool, func(a *harness.Autoscaler) {
		a.Kill()
		a.Register = harness.NodeOf
		old := a.AddServer(sim.ServerSpec{Labels: formatTwoLabels("v1"), Age: 24 * time.Hour})
		for range 2 + a.JoinTime/a.Scan {
			a.Schedule()
			a.Sleep(a.Scan)
		}
		a.Submit(1, harness.Pod{Millicores: 1500})
		a.Schedule()
		labels := formatTwoLabels("v2")
		labels["hcloud-autoscaler/replaces"] = fmt.Sprint(old.ID)
		spare := a.AddServer(sim.ServerSpec{Labels: labels})

		a.Boot()
		a.Run(a.Scan)
		a.Contains(notes(a), "it is out of date (user data)")
		a.Run(5 * time.Minute)
		a.Len(a.Cloud.Created(), 2)
		a.Equal(1, a.Evicted(harness.ByProvider))
		servers := a.Pool("web").Servers
		a.Len(servers, 1)
		a.Equal(spare.ID, servers[0].ID)
		a.False(servers[0].Outdated)
		a.Equal(labels, a.Cloud.Servers()[0].Labels)
	})
}
