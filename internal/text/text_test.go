package text

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPrintable(t *testing.T) {
	assert.Equal(t, `it's "größer" \x1b[2J\n\t\u009b\u202e`, Printable("it's \"größer\" \x1b[2J\n\t\u009b\u202e"))
}

func TestCount(t *testing.T) {
	assert.Equal(t, []string{"0 nodes", "1 node", "2 nodes"}, []string{Count(0, "node"), Count(1, "node"), Count(2, "node")})
}
