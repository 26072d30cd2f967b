package cloudinit

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const marker = "/var/lib/cloud/instance/boot-finished"

type testCase struct {
	name, userData string
	want           verdict
}

// loadCases reads testdata/cases, where a line "== verdict: name" starts each
// case. Those of config.txt are whole user data, the others are bash. The
// verdicts are model-labelled. Some may-hang cases are valid user data that the
// linter cannot follow in full: they guard against a false error.
func loadCases(t testing.TB) []testCase {
	t.Helper()
	files, err := filepath.Glob("testdata/cases/*.txt")
	require.NoError(t, err)
	var cases []testCase
	for _, name := range files {
		data, err := os.ReadFile(name)
		require.NoError(t, err)
		group := strings.TrimSuffix(filepath.Base(name), ".txt")
		for _, block := range strings.Split("\n"+string(data), "\n== ")[1:] {
			title, body, _ := strings.Cut(block, "\n")
			want, title, _ := strings.Cut(title, ": ")
			if group != "config" {
				body = "#!/bin/bash\n" + body
			}
			cases = append(cases, testCase{group + "/" + title, strings.ReplaceAll(body, "MARKER", marker) + "\n", verdict(want)})
		}
	}
	require.NotEmpty(t, cases)
	return cases
}

func TestCases(t *testing.T) {
	for _, c := range loadCases(t) {
		t.Run(c.name, func(t *testing.T) { expect(t, c.userData, c.want) })
	}
}
