package clusterfile

import (
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/spelling"
)

// Key is one key of an object of the config.
type Key struct {
	Name, Doc string
	Type      reflect.Type
	index     []int
}

// Keys lists the keys of one of this package's structs, in order.
func Keys(t reflect.Type) []Key {
	var keys []Key
	for _, field := range reflect.VisibleFields(t) {
		if name := field.Tag.Get("key"); name != "" {
			keys = append(keys, Key{name, field.Tag.Get("doc"), field.Type, field.Index})
		}
	}
	return keys
}

// find looks a key up in any letter case.
func find(keys []Key, name string) (Key, bool) {
	for _, key := range keys {
		if strings.EqualFold(key.Name, name) {
			return key, true
		}
	}
	return Key{}, false
}

// FreeKeyPattern matches the keys that are left to editors and YAML anchors.
const FreeKeyPattern = `^(\$schema$|[xX]-)`

var freeKey = regexp.MustCompile(FreeKeyPattern)

// Join adds a key to a path. A key that looks like a stray line of user data
// is not shown.
func Join(path, key string) string {
	const longestLabelKey = 253 + 1 + 63
	if len(key) > longestLabelKey || !spelling.NameLike(strings.Trim(key, `:=;"' `)) {
		key = "(a key of " + strconv.Itoa(len(key)) + " bytes)"
	} else if quoted := strconv.Quote(key); key == "" || !spelling.NameLike(key) || key != strings.TrimSpace(key) || quoted[1:len(quoted)-1] != key {
		key = quoted
	}
	return strings.TrimPrefix(path+"."+key, ".")
}

// Index adds a list index to a path.
func Index(path string, i int) string { return path + "[" + strconv.Itoa(i) + "]" }
