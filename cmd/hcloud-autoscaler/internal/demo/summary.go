package demo

import (
	"fmt"
	"io"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// summarize prints the simulator's counts, and fails if it still has a server.
func summarize(out io.Writer, cloud *sim.Cloud) error {
	var left []string
	for _, server := range cloud.Servers() {
		left = append(left, server.Name)
	}
	requests := cloud.Counts()
	creates, deletes, polls := requests.Route(sim.CreateServer), requests.Route(sim.DeleteServer), requests.Route(sim.PollActions)
	fmt.Fprintf(out, "\nCounted by the simulator:\n  servers   %d created, %d deleted, %d left behind\n",
		len(cloud.Created()), len(cloud.Deletions()), len(left))
	fmt.Fprintf(out, "  requests  %d in all: %s, %s, %s, %s\n", requests.Total(),
		text.Count(creates, "create"), text.Count(deletes, "delete"), text.Count(polls, "action poll"), text.Count(requests.Total()-creates-deletes-polls, "other"))
	if len(left) > 0 {
		return fmt.Errorf("%s left behind: %s", text.Count(len(left), "server"), strings.Join(left, ", "))
	}
	return nil
}
