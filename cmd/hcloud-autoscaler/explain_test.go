package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestExplainTellsAPodFromANode(t *testing.T) {
	for arg, want := range map[string]subject{
		"cart": {"default", "cart"}, "shop/cart": {"shop", "cart"}, "node/web-1": {"", "web-1"}, "pod/node/cart": {"node", "cart"},
	} {
		got, err := parseSubject(arg)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}
