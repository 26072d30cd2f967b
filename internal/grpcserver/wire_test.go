package grpcserver_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// These tests spell out the clients' field numbers, so that a slip in our schema
// cannot hide behind a client generated from the same schema.

type field = []byte

func message(number protowire.Number, fields ...field) field {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(fields...))
}

func text(number protowire.Number, value string) field { return message(number, []byte(value)) }

func varint(number protowire.Number, value int64) field {
	return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), uint64(value))
}

func (h harness) call(method string, fields ...field) ([]byte, error) {
	var request, response emptypb.Empty
	request.ProtoReflect().SetUnknown(slices.Concat(fields...))
	err := h.conn.Invoke(h.t.Context(), "/clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider/"+method, &request, &response)
	return response.ProtoReflect().GetUnknown(), err
}

func (h harness) mustCall(method string, fields ...field) []byte {
	h.t.Helper()
	response, err := h.call(method, fields...)
	require.NoError(h.t, err, method)
	return response
}

// at follows a path of field numbers, taking the last of a repeated field, and
// returns the value's bytes.
func at(t *testing.T, encoded []byte, path ...protowire.Number) []byte {
	t.Helper()
	for _, want := range path {
		var found []byte
		for len(encoded) > 0 {
			number, kind, size := protowire.ConsumeField(encoded)
			require.Positive(t, size)
			if number == want {
				found = encoded[protowire.SizeTag(number):size]
				if kind == protowire.BytesType {
					found, _ = protowire.ConsumeBytes(found)
				}
			}
			encoded = encoded[size:]
		}
		require.NotNil(t, found, "field %d of path %v", want, path)
		encoded = found
	}
	return encoded
}

func (h harness) price(method string, fields ...field) float64 {
	h.t.Helper()
	bits, _ := protowire.ConsumeFixed64(at(h.t, h.mustCall(method, fields...), 1))
	return math.Float64frombits(bits)
}

func TestWireOfGroupsAndInstances(t *testing.T) {
	setup{}.run(t, func(t *testing.T, h harness) {
		groups := h.mustCall("NodeGroups")
		assert.Contains(t, string(groups), string(slices.Concat(text(1, "arm"), varint(2, 1), varint(3, 3))))
		assert.NotEmpty(t, at(t, groups, 1, 4))
		assert.Equal(t, text(1, "hcloud/gpu-node"), h.mustCall("GPULabel"))
		assert.Empty(t, h.mustCall("GetAvailableGPUTypes"))

		h.mustCall("NodeGroupIncreaseSize", varint(1, 1), text(2, "web"))
		h.settle()
		h.mustCall("NodeGroupDecreaseTargetSize", varint(1, -1), text(2, "web"))
		assert.Equal(t, varint(1, 1), h.mustCall("NodeGroupTargetSize", text(1, "web")))
		server := h.cloud.Servers()[0]
		id := fmt.Sprintf("hcloud://%d", server.ID)
		assert.Equal(t, message(1, text(1, id), message(2, varint(1, 1))), h.mustCall("NodeGroupNodes", text(1, "web")))

		node := message(1, text(1, id), text(2, server.Name))
		assert.Equal(t, "web", string(at(t, h.mustCall("NodeGroupForNode", node), 1, 1)))
		h.mustCall("NodeGroupDeleteNodes", node, text(2, "web"))
		h.settle()
		assert.Empty(t, h.cloud.Servers())
	})
}

func TestWireOfAFakeNode(t *testing.T) {
	setup{}.run(t, func(t *testing.T, h harness) {
		h.grow(1)
		h.settle()
		server := h.cloud.Servers()[0]
		id := fmt.Sprintf("hcloud://%d", server.ID)
		h.mustCall("NodeGroupForNode", message(1, text(1, "k3s://"+server.Name), text(2, server.Name)))

		unregistered := message(4, text(1, "k8s.io/cluster-autoscaler/fake-node-reason"), text(2, "unregistered"))
		_, err := h.call("NodeGroupDeleteNodes", message(1, text(1, id), text(2, id), unregistered), text(2, "web"))
		require.ErrorContains(t, err, server.Name, "a working Node has that server's name")
		assert.Len(t, h.cloud.Servers(), 1)
	})
}

func TestWireOfAFailedInstance(t *testing.T) {
	for code, class := range map[string]byte{"out-of-stock": 1, "start-failed": 99} {
		setup{quirks: sim.Quirks{StockOut: sim.StockOutFailsStart}}.run(t, func(t *testing.T, h harness) {
			if code == "out-of-stock" {
				h.cloud.SetStock("cx23", "fsn1", 0)
			} else {
				h.cloud.SetFate(sim.First(1, "web", sim.Fate{Fail: sim.CommandStart}))
			}
			h.grow(1)
			h.settle()
			state := at(t, h.mustCall("NodeGroupNodes", text(1, "web")), 1, 2)
			assert.Equal(t, []byte{2}, at(t, state, 1), "creating")
			assert.Equal(t, code, string(at(t, state, 2, 1)))
			assert.NotEmpty(t, at(t, state, 2, 2))
			assert.Equal(t, []byte{class}, at(t, state, 2, 3))
		})
	}
}

func TestTemplateForOldAndNewClients(t *testing.T) {
	setup{}.run(t, func(t *testing.T, h harness) {
		response := h.mustCall("NodeGroupTemplateNodeInfo", text(1, "web"))
		for _, number := range []protowire.Number{1, 2} {
			var node corev1.Node
			require.NoError(t, node.Unmarshal(at(t, response, number)))
			assert.Equal(t, "web", node.Labels["role"])
			assert.EqualValues(t, 2, node.Status.Capacity.Cpu().Value())
		}
	})
}

func TestPricesForOldAndNewClients(t *testing.T) {
	setup{}.run(t, func(t *testing.T, h harness) {
		hour := func(number protowire.Number, hours int64) field { return message(number, varint(1, 1e9+hours*3600)) }
		label := func(key, value string) field { return message(3, text(1, key), text(2, value)) }
		node := message(1, text(2, "template"), label(corev1.LabelInstanceTypeStable, "cx23"), label(corev1.LabelTopologyRegion, "fsn1"))
		pod, err := (&corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}},
		}}}}).Marshal()
		require.NoError(t, err)

		nodeHour := h.price("PricingNodePrice", node, hour(4, 0), hour(5, 1))
		podHour := h.price("PricingPodPrice", message(4, pod), hour(5, 0), hour(6, 1))
		assert.InDelta(t, 0.0096, nodeHour, 0.0005, "a cx23 and its IPv4 address")
		assert.Positive(t, podHour)
		for client, want := range map[string]struct {
			hours     float64
			node, pod []field
		}{
			"1.30":     {2, []field{node, hour(2, 0), hour(3, 2)}, []field{message(1, pod), hour(2, 0), hour(3, 2)}},
			"1.36":     {3, []field{node, hour(4, 0), hour(5, 3)}, []field{message(4, pod), hour(5, 0), hour(6, 3)}},
			"both":     {4, []field{node, hour(2, 1), hour(3, 2), hour(4, 0), hour(5, 4)}, []field{message(1, pod), hour(2, 1), hour(3, 2), message(4, pod), hour(5, 0), hour(6, 4)}},
			"no times": {1, []field{node}, []field{message(4, pod)}},
			"no start": {1, []field{node, hour(5, 9)}, []field{message(4, pod), hour(6, 9)}},
		} {
			assert.InEpsilon(t, want.hours*nodeHour, h.price("PricingNodePrice", want.node...), 1e-9, client)
			assert.InEpsilon(t, want.hours*podHour, h.price("PricingPodPrice", want.pod...), 1e-9, client)
		}
	})
}

func TestOptionsWaitForTheReadinessCountOfANewClient(t *testing.T) {
	setup{}.run(t, func(t *testing.T, h harness) {
		ask := func(unneededTime []byte) codes.Code {
			_, err := h.call("NodeGroupGetOptions", text(1, "web"), message(2, unneededTime))
			return status.Code(err)
		}
		_, err := h.call("Refresh")
		require.NoError(t, err)
		assert.Equal(t, codes.OK, ask(message(3, varint(1, 6e11))), "up to 1.34")
		for range 2 {
			assert.Equal(t, codes.Unimplemented, ask(message(8, varint(1, 600))))
			_, err = h.call("NodeGroupTargetSize", text(1, "web"))
			require.NoError(t, err)
		}
		assert.Equal(t, codes.OK, ask(message(8, varint(1, 600))))
	})
}
