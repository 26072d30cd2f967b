package grpcserver

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
)

func TestAHugeSizeStaysPositive(t *testing.T) {
	assert.EqualValues(t, math.MaxInt32, sizeToWire(math.MaxInt))
}

func TestBrokenTextStillEncodes(t *testing.T) {
	wire := instanceToWire(hetzner.Instance{Error: &hetzner.InstanceError{Message: "grün, cut in the middle of \xc3"}})
	_, err := proto.Marshal(wire)
	require.NoError(t, err)
	assert.Equal(t, "grün, cut in the middle of \ufffd", wire.GetStatus().GetError().GetMessage())
}
