package sim

import (
	"regexp"
	"slices"
	"strings"
)

var (
	labelName = regexp.MustCompile(`^[a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?$`)
	hostName  = regexp.MustCompile(`^[a-zA-Z0-9]([-a-zA-Z0-9]*[a-zA-Z0-9])?(\.[a-zA-Z0-9]([-a-zA-Z0-9]*[a-zA-Z0-9])?)*$`)
	setTerm   = regexp.MustCompile(`^(\S+)\s+(in|notin)\s*\((.*)\)$`)
)

func validName(s string) bool { return len(s) <= 63 && labelName.MatchString(s) }

func validKey(key string) bool {
	prefix, name, ok := strings.Cut(key, "/")
	if !ok {
		return validName(key)
	}
	return len(prefix) <= 253 && hostName.MatchString(prefix) && validName(name)
}

func checkLabels(labels map[string]string) *Refusal {
	for key, value := range labels {
		if !validKey(key) || strings.HasPrefix(key, "hetzner.cloud/") || value != "" && !validName(value) {
			return invalidField("labels", "label key or value is malformed")
		}
	}
	return nil
}

// term is one condition of a selector. Without values it asks only for the key.
type term struct {
	key    string
	values []string
	// The term's result when the key is missing, has one of the values, or has another.
	missing, listed, other bool
}

type selector []term

func (s selector) matches(labels map[string]string) bool {
	for _, t := range s {
		result := t.other
		if value, ok := labels[t.key]; !ok {
			result = t.missing
		} else if slices.Contains(t.values, value) {
			result = t.listed
		}
		if !result {
			return false
		}
	}
	return true
}

func parseSelector(text string) (selector, *Refusal) {
	if text == "" {
		return nil, nil
	}
	var s selector
	start, inSet := 0, false
	for i, r := range text + "," {
		switch {
		case r == '(' || r == ')':
			inSet = r == '('
		case r == ',' && (!inSet || i == len(text)):
			t := parseTerm(strings.TrimSpace(text[start:i]))
			if !validKey(t.key) || slices.ContainsFunc(t.values, func(v string) bool { return !validName(v) }) {
				return nil, invalidField("label_selector", "selector is malformed")
			}
			s, start = append(s, t), i+1
		}
	}
	return s, nil
}

// parseTerm follows Hetzner, not Kubernetes: `k!=v` needs the key, and `notin` does not.
func parseTerm(text string) term {
	if m := setTerm.FindStringSubmatch(text); m != nil {
		values := strings.Split(m[3], ",")
		for i := range values {
			values[i] = strings.TrimSpace(values[i])
		}
		in := m[2] == "in"
		return term{key: m[1], values: values, listed: in, missing: !in, other: !in}
	}
	for _, op := range []string{"!=", "==", "="} {
		if key, value, ok := strings.Cut(text, op); ok {
			return term{key: strings.TrimSpace(key), values: []string{strings.TrimSpace(value)}, listed: op != "!=", other: op == "!="}
		}
	}
	if key, ok := strings.CutPrefix(text, "!"); ok {
		return term{key: key, missing: true}
	}
	return term{key: text, other: true}
}
