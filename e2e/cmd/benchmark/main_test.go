package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBadOptionsAreNamed(t *testing.T) {
	for want, o := range map[string]options{
		"-parallel must be":            {upstream: os.Args[0]},
		"-run: error parsing":          {upstream: os.Args[0], parallel: 1, run: "("},
		"-run matches none of up-200,": {upstream: os.Args[0], parallel: 1, run: "nothing"},
		"-intree: ":                    {intree: t.TempDir() + "/missing", parallel: 1},
		"name an autoscaler binary":    {parallel: 1},
	} {
		_, err := o.benchmark()
		require.ErrorContains(t, err, want)
	}
}

func TestOptionsChooseRowsAndColumns(t *testing.T) {
	b, err := options{upstream: os.Args[0], intree: os.Args[0], parallel: 1, run: "^up-"}.benchmark()
	require.NoError(t, err)
	require.Len(t, b.Scenarios, 2)
	require.Len(t, b.Contenders, 2)
	assert.Equal(t, "up-50", b.Scenarios[1].Name)
	assert.Equal(t, "intree", b.Contenders[1].Name)
}
