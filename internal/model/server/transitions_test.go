package server

//go:generate go test -count=1 -run=^TestDiagram . -update

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

var (
	update = flag.Bool("update", false, "write the diagram instead of comparing it")
	now    = time.Date(2026, time.December, 1, 0, 0, 0, 0, time.UTC)
)

func events() (all []Event) {
	for _, t := range table {
		if !slices.Contains(all, t.on) {
			all = append(all, t.on)
		}
	}
	return all
}

// eachStep tries every event, with and without a Node, on every state that a server can reach.
func eachStep(visit func(before Server, event Event, hasNode bool, after Server)) {
	queue := []Server{Order(model.Server{Flow: model.PlainFlow}, now)}
	for origin := Unknown; origin <= Presumed; origin++ {
		queue = append(queue, Listed(model.Server{}, origin, now), Listed(model.Server{Flow: model.PlainFlow}, origin, now))
	}
	for seen := map[string]bool{}; len(queue) > 0; queue = queue[1:] {
		before := queue[0]
		key := fmt.Sprint(before)
		if seen[key] {
			continue
		}
		seen[key] = true
		for _, event := range events() {
			for _, hasNode := range []bool{false, true} {
				after := before
				after.Apply(event, hasNode, now)
				visit(before, event, hasNode, after)
				queue = append(queue, after)
			}
		}
	}
}

func TestEveryPhaseIsReachedAndOnlyGoneIsFinal(t *testing.T) {
	reached, left := map[Phase]bool{}, map[Phase]bool{}
	eachStep(func(before Server, _ Event, _ bool, after Server) {
		reached[before.phase] = true
		left[before.phase] = left[before.phase] || after.phase != before.phase
	})
	for phase := Queued; phase <= Gone; phase++ {
		assert.True(t, reached[phase], phase)
		assert.Equal(t, phase != Gone, left[phase], phase)
	}
	assert.False(t, reached[restored])
}

func TestServerThatHadANodeIsDeletedOnlyAfterADrainOrWhenTheAutoscalerAsks(t *testing.T) {
	asked := map[Event]int{}
	eachStep(func(before Server, event Event, hasNode bool, after Server) {
		if before.phase.Doomed() || !after.phase.Doomed() {
			return
		}
		if before.HadNode() {
			asked[event]++
		}
		if after.phase == Discarding {
			assert.False(t, hasNode, "%s deletes a %s server with its pods", event, before.phase)
		}
	})
	assert.ElementsMatch(t, []Event{DeleteDrained, DeleteUnregistered, Retired}, slices.Collect(maps.Keys(asked)))
}

func TestServerThatMayBeANeighboursIsDeletedOnlyForItsFailedLaunch(t *testing.T) {
	eachStep(func(before Server, event Event, _ bool, after Server) {
		if before.phase.Doomed() || !after.phase.Doomed() || after.HadNode() {
			return
		}
		assert.NotEqual(t, Unclaimed, before.phase, event)
		if before.Origin == Presumed {
			assert.Equal(t, LaunchFailed, event)
		}
	})
}

func TestOnlyGoingFreesAPlaceUnderTheMaximum(t *testing.T) {
	eachStep(func(before Server, event Event, _ bool, after Server) {
		if before.phase.Counted() && !after.phase.Counted() && before.Origin != Presumed {
			assert.Equal(t, Gone, after.phase, event)
		}
	})
}

func TestDiagramIsCurrent(t *testing.T) {
	const path = "../../../docs/lifecycle.md"
	lines := []string{"stateDiagram-v2", "[*] --> Queued: scale-up", "[*] --> Unclaimed: listed"}
	for _, row := range table {
		label := string(row.on)
		if row.when != always {
			label += ", if " + string(row.when)
		}
		for _, from := range row.from {
			if row.on != Vanished || from.Leaving() { // Any server can vanish, which would hide the rest.
				lines = append(lines, fmt.Sprintf("%s --> %s: %s", from, row.to, label))
			}
		}
	}
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	want := regexp.MustCompile("(?s)```mermaid.*?```").ReplaceAllLiteralString(string(page), "```mermaid\n"+strings.Join(lines, "\n    ")+"\n```")
	require.Contains(t, want, "stateDiagram")
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o644))
	} else {
		assert.Equal(t, want, string(page), "run go generate ./internal/model/server")
	}
}
