package clusterfile

import (
	"cmp"
	"maps"
	"reflect"
)

// Overlay merges layers of settings, the last on top. Objects and maps are
// merged key by key; any other value that is set, an empty list too, replaces.
func Overlay(layers ...Pool) Pool {
	var merged Pool
	for _, layer := range layers {
		// A list and the keys that it takes the place of replace each other.
		if len(layer.ServerTypes) > 0 {
			merged.ServerType, merged.Fallbacks = "", nil
		} else if layer.ServerType != "" {
			merged.ServerTypes = nil
		}
		if len(layer.Locations) > 0 {
			merged.Location = ""
		} else if layer.Location != "" {
			merged.Locations = nil
		}
		if layer.CloudInit != "" || layer.CloudInitTemplate != "" {
			merged.CloudInit, merged.CloudInitTemplate = "", ""
		}
		if layer.PlacementGroup != "" || layer.PlacementGroups != nil {
			merged.PlacementGroup, merged.PlacementGroups = "", nil
		}
		overlay(reflect.ValueOf(&merged).Elem(), reflect.ValueOf(layer))
	}
	return merged
}

// OverlayFile merges a partial config over a whole one, entry by entry.
func OverlayFile(base, top File) File {
	defaults, entries := cmp.Or(top.Defaults, base.Defaults), map[string]Pool{}
	if base.Defaults != nil && top.Defaults != nil {
		defaults = new(Overlay(*base.Defaults, *top.Defaults))
	}
	maps.Copy(entries, base.NodeConfigs)
	for name, entry := range top.NodeConfigs {
		entries[name] = Overlay(entries[name], entry)
	}
	top.NodeConfigs = nil
	overlay(reflect.ValueOf(&base).Elem(), reflect.ValueOf(top))
	base.Defaults, base.NodeConfigs = defaults, entries
	return base
}

func overlay(base, layer reflect.Value) {
	switch {
	case layer.IsZero():
	case layer.Kind() == reflect.Struct:
		for i := range layer.NumField() {
			overlay(base.Field(i), layer.Field(i))
		}
	case layer.Kind() == reflect.Map:
		if base.IsNil() {
			base.Set(reflect.MakeMap(base.Type()))
		}
		for key, value := range layer.Seq2() {
			base.SetMapIndex(key, value)
		}
	default:
		base.Set(layer)
	}
}
