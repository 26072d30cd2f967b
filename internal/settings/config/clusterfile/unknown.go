package clusterfile

import (
	"reflect"
	"slices"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/spelling"
)

const whyStrict = "; going on without the setting could cost money or disrupt pods"

var (
	// strictObjects decide what is bought or which pods are disrupted, so none of their keys may be dropped.
	strictObjects = []reflect.Type{
		reflect.TypeFor[Window](), reflect.TypeFor[Hours](), reflect.TypeFor[Replace](),
		reflect.TypeFor[Disruption](), reflect.TypeFor[Fallback](), reflect.TypeFor[AutoscalingOptions](),
	}
	// strictKeys are the keys of a pool that decide the same.
	strictKeys = []string{"maxMonthlyCost", "schedule", "replace", "disruption", "keepPaidHour", "autoscalingOptions"}

	// otherNames maps what other tools call a setting, in lower case and without underscores, to our key for it.
	otherNames = map[string]string{
		"userdata": "cloudInit", "instancetype": "serverType", "instancetypes": "serverTypes", "type": "serverType", "region": "location",
		"budget": "maxMonthlyCost", "monthlybudget": "maxMonthlyCost", "maxcost": "maxMonthlyCost", "costlimit": "maxMonthlyCost",
		"start": "from", "end": "to", "until": "to", "tz": "timeZone", "desiredreplicas": "minSize", "replicas": "minSize", "minreplicas": "minSize",
		"expireafter": "maxAge", "ttl": "maxAge", "consolidation": "consolidate", "consolidationpolicy": "consolidate",
		"pause": "paused", "maintenancewindow": "windows", "maintenancewindows": "windows",
	}

	// homes says where the keys of each object belong, for a key that is in the wrong one.
	homes = []struct {
		object reflect.Type
		place  string
	}{
		{reflect.TypeFor[Pool](), "defaults or in an entry of nodeConfigs"},
		{reflect.TypeFor[Replace](), "a pool's replace"},
		{reflect.TypeFor[Disruption](), "a pool's disruption"},
		{reflect.TypeFor[AutoscalingOptions](), "a pool's autoscalingOptions"},
		{reflect.TypeFor[Hours](), "an item of schedule or of disruption.windows"},
	}
)

// reportUnknown reports the unknown keys of one object. A strict object gets one
// problem for all of them, since they usually are one mistake.
func (d *decoder) reportUnknown(keys []string, in reflect.Type, path string) {
	var refusals []string
	for _, key := range keys {
		guess := guessKey(key, in)
		refusal := Join(path, key) + ": unknown key (" + guess.advice + ")"
		switch {
		case slices.Contains(strictObjects, in):
			refusals = append(refusals, refusal)
		case guess.strict:
			d.problems = append(d.problems, Problem{Kind: UnsafeKey, Message: refusal + whyStrict})
		default:
			d.problems = append(d.problems, Problem{Kind: UnknownKey, Message: Join(path, key) + ": unknown key, ignored; " + guess.advice, LikelyKey: guess.key})
		}
	}
	if len(refusals) > 0 {
		const shown = 5
		d.problems = append(d.problems, Problem{Kind: UnsafeKey, Message: strings.Join(refusals[:min(shown, len(refusals))], "; ") + whyStrict})
	}
}

// keyGuess is what an unknown key was probably meant to be.
type keyGuess struct {
	key, advice string
	// strict is set if the meant key decides what is bought or which pods are disrupted.
	strict bool
}

func guessKey(key string, in reflect.Type) keyGuess {
	if ours, ok := otherNames[strings.ToLower(strings.ReplaceAll(key, "_", ""))]; ok {
		key = ours
	}
	if _, isHere := find(Keys(in), key); !isHere {
		for _, home := range homes {
			if meant, ok := find(Keys(home.object), key); ok {
				strict := slices.Contains(strictObjects, home.object) || slices.Contains(strictKeys, meant.Name)
				return keyGuess{meant.Name, meant.Name + " belongs in " + home.place, strict}
			}
		}
	}
	if meant := spelling.Nearest(key, keyNames(in)); meant != "" {
		return keyGuess{meant, "did you mean " + spelling.Quote(meant) + "?", slices.Contains(strictKeys, meant)}
	}
	return keyGuess{advice: "the keys here are " + strings.Join(keyNames(in), ", ")}
}
