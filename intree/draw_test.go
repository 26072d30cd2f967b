package intree

import (
	"flag"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

var seeds = flag.Uint64("seeds", 10_000, "how many cases each comparison with the autoscaler's rules draws")

// dice makes every choice of one case, so that its seed fixes the case.
type dice struct{ *rand.Rand }

func newDice(seed uint64) dice { return dice{rand.New(rand.NewPCG(seed, 0))} }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// tally counts the answers of a comparison, which proves nothing if one of them is rare.
type tally struct{ bothYes, bothNo, onlyTheirsYes int }

// add counts one case, and reports whether our answer is as cautious as theirs.
func (c *tally) add(ours, theirs bool) bool {
	switch {
	case ours && theirs:
		c.bothYes++
	case theirs:
		c.onlyTheirsYes++
	case !ours:
		c.bothNo++
	}
	return theirs || !ours
}

func (c *tally) check(t *testing.T) {
	t.Helper()
	t.Logf("%+v", *c)
	all := c.bothYes + c.bothNo + c.onlyTheirsYes
	assert.Greater(t, c.bothYes, all/5, "cases in which both say yes")
	assert.Greater(t, c.bothNo, all/5, "cases in which both say no")
	assert.Less(t, c.onlyTheirsYes, all/5, "cases in which only we say no")
}

func asYAML[T any](t *testing.T, value T) []byte {
	t.Helper()
	text, err := yaml.Marshal(value)
	require.NoError(t, err)
	return text
}
