package cloudinit

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSamples(t *testing.T) {
	for dir, want := range map[string]verdict{"deadlock": hangs, "fine": fine} {
		names, err := filepath.Glob(filepath.Join("testdata", dir, "*"))
		require.NoError(t, err)
		require.NotEmpty(t, names)
		for _, name := range names {
			t.Run(name, func(t *testing.T) {
				data, err := os.ReadFile(name)
				require.NoError(t, err)
				expect(t, string(data), want)
			})
		}
	}
}

// verdict is the first, and so the gravest, finding.
type verdict string

const (
	fine    verdict = "fine"
	hangs   verdict = "hangs"
	mayHang verdict = "may-hang"
	broken  verdict = "broken"
	suspect verdict = "suspect"
)

func expect(t *testing.T, userData string, want verdict) {
	t.Helper()
	findings := lint(userData)
	got := fine
	if len(findings) > 0 {
		got = map[Finding]verdict{
			{Kind: Deadlock, Certain: true}: hangs, {Kind: Deadlock}: mayHang,
			{Kind: NeedsBash}: suspect, {Kind: Label}: suspect,
			{Kind: Syntax, Certain: true}: broken, {Kind: Syntax}: suspect,
		}[Finding{Kind: findings[0].Kind, Certain: findings[0].Certain}]
	}
	if got != want {
		t.Errorf("got %s, want %s: %v", got, want, findings)
	}
}

func lint(userData string) []Finding { return new(Linter).Lint([]byte(userData)) }
