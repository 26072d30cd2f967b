package clusterfile

import "reflect"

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
		overlay(reflect.ValueOf(&merged).Elem(), reflect.ValueOf(layer))
	}
	return merged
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
