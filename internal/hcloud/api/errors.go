package api

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// Reaction sorts failures by what the caller should do.
type Reaction int

// The reactions.
const (
	// Uncertain means that the request may have taken effect: look before repeating it.
	Uncertain Reaction = iota
	// Busy means that it had no effect and may work later.
	Busy
	// OutOfStock means that another type or location may work.
	OutOfStock
	// Quota means that the account may not have more.
	Quota
	// Full means that a placement group or a subnet has no room.
	Full
	// BadToken means that the token is wrong, revoked or read-only.
	BadToken
	// Forbidden means either a read-only token, or that the account may not have this one thing.
	Forbidden
	// Rejected means that the same request will be refused again.
	Rejected
)

// Retryable reports whether repeating the request later may succeed unaided.
func (r Reaction) Retryable() bool { return r == Uncertain || r == Busy }

// Codes decide, not statuses: 403 and 422 each cover unrelated causes.
var reactions = map[hcloud.ErrorCode]Reaction{
	hcloud.ErrorCodeServerError:            Uncertain,
	hcloud.ErrorCodeBadGateway:             Uncertain,
	hcloud.ErrorCodeTimeout:                Uncertain,
	hcloud.ErrorCodeServiceError:           Uncertain,
	hcloud.ErrorCodeUnknownError:           Uncertain,
	"unavailable":                          Uncertain,
	hcloud.ErrorCodeLocked:                 Busy,
	hcloud.ErrorCodeResourceLocked:         Rejected, // Only Hetzner's support lifts it.
	hcloud.ErrorCodeConflict:               Busy,
	hcloud.ErrorCodeMaintenance:            Busy,
	hcloud.ErrorCodeRateLimitExceeded:      Busy,
	hcloud.ErrorCodeResourceUnavailable:    OutOfStock,
	hcloud.ErrorCodePlacementError:         OutOfStock,
	hcloud.ErrorCodeResourceLimitExceeded:  Quota,
	hcloud.ErrorCodeNoSubnetAvailable:      Full,
	"placement_group_member_limit_reached": Full,
	hcloud.ErrorCodeUnauthorized:           BadToken,
	hcloud.ErrorCodeForbidden:              Forbidden,
	"token_readonly":                       BadToken,
}

// Classify sorts a refused request or a failed action.
func Classify(err error) Reaction {
	if failed, ok := errors.AsType[hcloud.ActionError](err); ok {
		if reaction := byCode(hcloud.ErrorCode(failed.Code), failed.Message); !reaction.Retryable() {
			return reaction
		}
		return Rejected // An action that has failed stays failed.
	}
	refusal, ok := errors.AsType[hcloud.Error](err)
	if !ok {
		return Uncertain
	}
	reaction := byCode(refusal.Code, refusal.Message)
	if resp := refusal.Response(); reaction == Rejected && resp != nil && resp.StatusCode >= http.StatusInternalServerError {
		return Uncertain
	}
	return reaction
}

// knownTexts tell apart the refusals that share a code with others.
var knownTexts = []struct {
	code     hcloud.ErrorCode
	text     string
	reaction Reaction
}{
	{hcloud.ErrorCodeServiceError, "no subnet or IP", Full},
	{hcloud.ErrorCodeServiceError, "contains already", Full},
	{hcloud.ErrorCodeServiceError, "not found", Rejected},
	// These limit one server or network, not the account.
	{hcloud.ErrorCodeResourceLimitExceeded, "firewall", Rejected},
	{hcloud.ErrorCodeResourceLimitExceeded, "per resource", Rejected},
	{hcloud.ErrorCodeResourceLimitExceeded, "per network", Full},
}

func byCode(code hcloud.ErrorCode, message string) Reaction {
	for _, known := range knownTexts {
		if code == known.code && strings.Contains(message, known.text) {
			return known.reaction
		}
	}
	if reaction, known := reactions[code]; known {
		return reaction
	}
	return Rejected
}

// Exceeded describes the quota behind an error whose reaction is Quota.
type Exceeded struct {
	// Name is the API's name for the quota. It is not always given.
	Name string
	// Cores is the CPU class that the quota counts, or empty if it covers every server.
	Cores model.CPUType
}

// QuotaOf reads which quota err is about.
func QuotaOf(err error) Exceeded {
	var quota Exceeded
	if refusal, ok := errors.AsType[hcloud.Error](err); ok && refusal.Response() != nil {
		quota.Name = quotaName(refusal.Response().Body)
	}
	text := strings.ToLower(strings.ReplaceAll(quota.Name, "_", " ") + " " + err.Error())
	for _, class := range []hcloud.CPUType{hcloud.CPUTypeShared, hcloud.CPUTypeDedicated} {
		if strings.Contains(text, string(class)+" core") {
			quota.Cores = model.CPUType(class)
		}
	}
	return quota
}

// quotaName reads the details that the SDK drops. The body can be read once.
func quotaName(body io.Reader) string {
	var reply struct {
		Error struct {
			Details struct {
				Limits []struct{ Name string }
			}
		}
	}
	if json.NewDecoder(body).Decode(&reply) != nil {
		return ""
	}
	var names []string
	for _, limit := range reply.Error.Details.Limits {
		names = append(names, limit.Name)
	}
	return strings.Join(names, ", ")
}

// Unexplained reports whether an action failed with a catch-all error, which may well pass.
func Unexplained(a *hcloud.Action) bool {
	code := hcloud.ErrorCode(a.ErrorCode)
	return (code == hcloud.ErrorCodeServiceError || code == hcloud.ErrorCodeUnknownError) && byCode(code, a.ErrorMessage) == Uncertain
}
