package realnode

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWritableOrMissingPathStopsTheBoot(t *testing.T) {
	dir := t.TempDir()
	require.ErrorContains(t, requireReadOnly([]string{dir}), "is writable")
	require.ErrorContains(t, requireReadOnly([]string{filepath.Join(dir, "missing")}), "no such file")
}
