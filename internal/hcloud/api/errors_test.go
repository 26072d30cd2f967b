package api_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func refusedWith(t *testing.T, refusal sim.Refusal) error {
	cloud := sim.New(sim.Options{})
	cloud.Inject(sim.Fault{Refusal: &refusal})
	_, err := newClient(cloud).Server.All(t.Context())
	require.Error(t, err)
	return fmt.Errorf("wrapped: %w", err)
}

func TestRefusalsAreSortedByReaction(t *testing.T) {
	for _, c := range []struct {
		status        int
		code, message string
		want          api.Reaction
	}{
		{412, "resource_unavailable", "error during placement", api.OutOfStock},
		{422, "placement_error", "", api.OutOfStock},
		{403, "resource_limit_exceeded", "server limit exceeded", api.Quota},
		{403, "resource_limit_exceeded", "firewall limit on server exceeded", api.Rejected},
		{403, "resource_limit_exceeded", "networks per resource limit reached", api.Rejected},
		{403, "placement_group_member_limit_reached", "", api.Full},
		{422, "no_subnet_available", "", api.Full},
		{422, "service_error", "no subnet or IP available", api.Full},
		{422, "service_error", "subnet not found", api.Rejected},
		{422, "service_error", "placement group with ID 7 contains already 10 servers", api.Full},
		{422, "service_error", "unheard of", api.Uncertain},
		{422, "unknown_error", "", api.Uncertain},
		{423, "resource_locked", "", api.Rejected},
		{401, "unauthorized", "", api.BadToken},
		{401, "token_readonly", "", api.BadToken},
		{403, "forbidden", "", api.Forbidden},
		{403, "maintenance", "", api.Busy},
		{409, "conflict", "", api.Busy},
		{423, "locked", "", api.Busy},
		{423, "protected", "", api.Rejected},
		{422, "invalid_input", "", api.Rejected},
		{418, "unheard_of", "", api.Rejected},
		{500, "unheard_of", "", api.Uncertain},
		{503, "unavailable", "", api.Uncertain},
		{504, "timeout", "", api.Uncertain},
		{404, "", "a proxy's page", api.Uncertain},
	} {
		assert.Equal(t, c.want, api.Classify(refusedWith(t, sim.Refusal{Status: c.status, Code: c.code, Message: c.message})), "%+v", c)
	}
	assert.Equal(t, api.OutOfStock, api.Classify(hcloud.ActionError{Code: "resource_unavailable"}))
	assert.Equal(t, api.Rejected, api.Classify(hcloud.ActionError{Code: "timeout"}))
}

func TestQuotaIsNamedAndScoped(t *testing.T) {
	quota := func(message, details string) api.Exceeded {
		return api.QuotaOf(refusedWith(t, sim.Refusal{Status: 403, Code: "resource_limit_exceeded", Message: message, Details: []byte(details)}))
	}
	assert.Equal(t, api.Exceeded{Name: "primary_ip_limit"}, quota("limit", `{"limits":[{"name":"primary_ip_limit"}]}`))
	assert.Equal(t, api.Exceeded{Name: "shared_core_limit", Cores: "shared"}, quota("limit", `{"limits":[{"name":"shared_core_limit"}]}`))
	assert.Equal(t, api.Exceeded{Cores: "dedicated"}, quota("Dedicated core limit exceeded", "null"))
}

func TestRedactHidesQuotationsAndKeepsTheCause(t *testing.T) {
	cause := errors.New("saw 'token=0123456789' twice: oken=01234567; a token")
	err := api.Redact(cause, "run --token=0123456789abcdef")
	assert.Equal(t, "saw '[hidden]' twice: [hidden]; a token", err.Error())
	require.ErrorIs(t, err, cause)
	assert.NotContains(t, refusedWith(t, sim.Refusal{Status: 401, Code: "unauthorized", Message: sim.Token[5:37]}).Error(), sim.Token[10:22])
}

func TestRedirectDoesNotGetTheToken(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	endpoint := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer endpoint.Close()
	require.Error(t, read(t.Context(), api.New(sim.Token, endpoint.URL, 0, nil)))
}
