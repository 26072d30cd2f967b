package dropin

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCSINodeFlagIsPassedOnlyIfTheHelpNamesIt(t *testing.T) {
	t.Setenv("HCLOUD_TOKEN", "secret")
	off := []string{"--enable-csi-node-aware-scheduling=false"}
	for script, want := range map[string]struct {
		flags []string
		fails bool
	}{
		`test "$*$HCLOUD_TOKEN" = --help && echo "  --enable-csi-node-aware-scheduling  Whether"`: {flags: off},
		`echo "  --enable-csi-node-aware-scheduling  Whether" >&2; exit 2`:                        {flags: off},
		`echo "  --estimator string"`:             {},
		`echo "  --estimator string" >&2; exit 2`: {},
		`exit 1`: {fails: true},
	} {
		stock := filepath.Join(t.TempDir(), stockName)
		require.NoError(t, os.WriteFile(stock, []byte("#!/bin/sh\n"+script), 0o700))
		flags, err := defaultFlags(stock)
		assert.Equal(t, want.flags, flags, script)
		assert.Equal(t, want.fails, err != nil, script)
	}
}
