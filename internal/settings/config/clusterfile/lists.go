package clusterfile

import (
	"reflect"
	"slices"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/document"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/spelling"
)

func scalarOf(text string) document.Value { return document.Value{Kind: document.Scalar, Text: text} }

// itemsOf returns the items of a list. A string stands for the items in it, and an object for a list of one.
func itemsOf(value document.Value) []document.Value {
	switch {
	case value.Kind == document.Scalar:
		return splitEach([]document.Value{value}, spelling.List)
	case len(value.Members) > 0:
		return []document.Value{value}
	}
	return value.Items
}

// splitEach replaces each string by its parts.
func splitEach(items []document.Value, split func(string) []string) []document.Value {
	parts := make([]document.Value, 0, len(items))
	for _, item := range items {
		if item.Kind != document.Scalar {
			parts = append(parts, item)
			continue
		}
		for _, text := range split(item.Text) {
			parts = append(parts, scalarOf(text))
		}
	}
	return parts
}

// Joined turns a list of strings into one string with commas, and leaves any other value alone.
func Joined(list document.Value) document.Value {
	if list.Kind != document.List {
		return list
	}
	texts := make([]string, len(list.Items))
	for i, item := range list.Items {
		if item.Kind == document.List || item.Kind == document.Object {
			return list
		}
		texts[i] = item.Text
	}
	return scalarOf(strings.Join(texts, ","))
}

// rejoined undoes what YAML does to a comma between braces, where {days: Sat,Sun}
// has the key days with the value Sat, and a key Sun with no value.
func rejoined(object document.Value, keys []Key) []document.Member {
	var members []document.Member
	continues, daysAt := false, -1
	var strayDays []string
	for _, member := range object.Members {
		key, known := find(keys, member.Key)
		stray := !known && member.Value.Kind == document.Null
		switch {
		case stray && continues && member.Bare:
			members[len(members)-1].Value.Text += "," + member.Key
			continue
		case stray && isDays(member.Key) && hasDays(object, keys):
			// Helm writes the config as JSON with sorted keys, so Sun no longer follows Sat.
			strayDays = append(strayDays, member.Key)
			continue
		case key.Name == "days":
			daysAt = len(members)
		}
		members = append(members, member)
		continues = known && member.Value.Kind == document.Scalar && mayHaveCommas(key)
	}
	for _, day := range strayDays {
		members[daysAt].Value.Text += "," + day
	}
	return members
}

func isDays(text string) bool {
	_, err := spelling.Days(text)
	return err == nil
}

func hasDays(object document.Value, keys []Key) bool {
	_, known := find(keys, "days")
	return known && object.Get("days").Kind == document.Scalar
}

// mayHaveCommas leaves out user data and names, where a stray key is more likely a typing error.
func mayHaveCommas(key Key) bool {
	isText := key.Type == reflect.TypeFor[string]() || key.Type == reflect.TypeFor[Verbatim]()
	return !isText || slices.Contains(shownKeys, key.Name)
}
