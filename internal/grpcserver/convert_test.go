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
	_, err := proto.Marshal(instanceToWire(hetzner.Instance{Error: &hetzner.InstanceError{Message: "cut in the middle of \xc3"}}))
	require.NoError(t, err)
}
