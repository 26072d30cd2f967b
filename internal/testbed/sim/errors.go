package sim

import (
	"cmp"
	"encoding/json"
	"net/http"
)

// Refusal is an error reply. Without a code it goes out as plain text, as from a proxy.
type Refusal struct {
	Status  int             `json:"-"`
	Code    string          `json:"code"`
	Message string          `json:"message"`
	Details json.RawMessage `json:"details"`
}

// Refusals for use in a Fault.
var (
	ServerError    = refuse(http.StatusInternalServerError, "server_error", "internal server error")
	Unavailable    = refuse(http.StatusServiceUnavailable, "unavailable", "service unavailable")
	BadGateway     = refuse(http.StatusBadGateway, "bad_gateway", "bad gateway")
	Timeout        = refuse(http.StatusGatewayTimeout, "timeout", "request timed out")
	ProxyError     = refuse(http.StatusBadGateway, "", "Bad Gateway")
	ProxyTimeout   = refuse(http.StatusGatewayTimeout, "", "Gateway Timeout")
	Locked         = refuse(http.StatusLocked, "locked", "cannot perform operation because server is locked")
	Conflict       = refuse(http.StatusConflict, "conflict", "the resource changed during the request")
	Maintenance    = refuse(http.StatusForbidden, "maintenance", "maintenance in progress")
	ServiceError   = refuse(http.StatusUnprocessableEntity, "service_error", "service error")
	Forbidden      = refuse(http.StatusForbidden, "forbidden", "permission denied")
	OutOfStock     = refuse(http.StatusPreconditionFailed, "resource_unavailable", "error during placement")
	PlacementError = refuse(http.StatusUnprocessableEntity, "placement_error", "error during placement")
)

var errRemoved = &Refusal{
	Status: http.StatusGone, Code: "deprecated_api_endpoint", Message: "API functionality was removed",
	Details: json.RawMessage(`{"announcement":"https://docs.hetzner.cloud/changelog"}`),
}

func refuse(status int, code, message string) *Refusal {
	return &Refusal{Status: status, Code: code, Message: message}
}

func notFound(what string) *Refusal {
	return refuse(http.StatusNotFound, "not_found", what+" not found")
}

func unprocessable(code, message string) *Refusal {
	return &Refusal{Status: http.StatusUnprocessableEntity, Code: code, Message: message, Details: json.RawMessage(`{}`)}
}

func overLimit(message string) *Refusal {
	return refuse(http.StatusForbidden, "resource_limit_exceeded", message)
}

func invalidField(name, problem string) *Refusal {
	type field struct {
		Name     string   `json:"name"`
		Messages []string `json:"messages"`
	}
	r := unprocessable("invalid_input", "invalid input in field '"+name+"'")
	r.Details = json.RawMessage(object(nil).with("fields", encode([]field{{name, []string{problem}}})))
	return r
}

func (r *Refusal) reply() reply {
	status := cmp.Or(r.Status, http.StatusInternalServerError)
	if r.Code == "" {
		return reply{status: status, body: []byte(r.Message), plain: true}
	}
	return reply{status: status, code: r.Code, body: object(nil).with("error", encode(r))}
}

func decodeBody[T any](req *call) (body T, refusal *Refusal) {
	if json.Unmarshal(req.body, &body) != nil {
		refusal = refuse(http.StatusBadRequest, "json_error", "invalid JSON")
	}
	return body, refusal
}
