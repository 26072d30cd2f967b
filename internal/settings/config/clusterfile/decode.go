package clusterfile

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/document"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/spelling"
)

// MaxEntries bounds each list and map, since defaults are copied to every pool.
const MaxEntries = 1000

// ProblemKind says what is wrong with a key.
type ProblemKind int

// The kinds of problem.
const (
	BadValue ProblemKind = iota
	UnknownKey
	// UnsafeKey is an unknown key in a setting that spends money or disrupts pods.
	UnsafeKey
	// Doubtful is read, though it may not be what was meant.
	Doubtful
)

// Problem is something that could not be decoded as written.
type Problem struct {
	Kind    ProblemKind
	Message string
	// LikelyKey is what an unknown key was probably meant to be.
	LikelyKey string
}

// Problems keeps the problems of each nodeConfigs entry apart from the rest.
type Problems struct {
	Shared  []Problem
	ByEntry map[string][]Problem
}

// Decode reads all that it can. As in encoding/json, keys match in any letter
// case, and a repeated object is merged where any other value is replaced.
func Decode(root document.Value) (File, Problems) {
	var file File
	d := decoder{byEntry: map[string][]Problem{}}
	d.decode(root, reflect.ValueOf(&file).Elem(), "")
	return file, Problems{Shared: d.problems, ByEntry: d.byEntry}
}

type decoder struct {
	problems []Problem
	byEntry  map[string][]Problem
}

func (d *decoder) report(kind ProblemKind, path, format string, args ...any) {
	d.problems = append(d.problems, Problem{Kind: kind, Message: path + ": " + fmt.Sprintf(format, args...)})
}

func (d *decoder) decode(value document.Value, target reflect.Value, path string) {
	if value.Kind == document.Null || value.Kind == document.Scalar && value.Text == "" {
		if value.Kind == document.Scalar || target.Kind() != reflect.String && target.Kind() != reflect.Struct {
			target.SetZero()
		}
		return
	}
	if n := len(value.Items) + len(value.Members); n > MaxEntries {
		d.report(BadValue, path, "found %d entries, want %d at most", n, MaxEntries)
		return
	}
	if target.Kind() == reflect.Pointer {
		if target.IsNil() {
			target.Set(reflect.New(target.Type().Elem()))
		}
		target = target.Elem()
	}
	if target.Type() == reflect.TypeFor[Days]() || target.Type() == reflect.TypeFor[Selector]() {
		value = Joined(value)
	}
	parser, isScalar := target.Addr().Interface().(scalar)
	_, isTaint := parser.(*Taint)
	switch {
	case isScalar && value.Kind == document.Scalar:
		if err := parser.parse(value.Text); err != nil {
			d.report(BadValue, path, "found %s, want %v", spelling.Quote(value.Text), err)
		} else if doubt := spelling.DoubtMinutes(value.Text); doubt != "" && isDuration(parser) {
			d.report(Doubtful, path, "%s", doubt)
		}
	case target.Kind() == reflect.String && value.Kind == document.Scalar:
		if target.SetString(strings.TrimSpace(value.Text)); spelling.FloatID(value.Text) {
			d.report(Doubtful, path, "%s", spelling.FloatIDAdvice)
		}
	case target.Type() == reflect.TypeFor[Verbatim]():
		d.report(BadValue, path, "found %s, want a string (in YAML, begin it with |)", shape(value))
	case isScalar && !isTaint || target.Kind() == reflect.String:
		d.report(BadValue, path, "found %s, want a single value", shape(value))
	case target.Kind() == reflect.Slice:
		d.decodeList(value, target, path)
	case value.Kind == document.List && len(value.Items) == 0: // Generators confuse [] with {}.
	case value.Kind != document.Object:
		d.report(BadValue, path, "found %s, want an object%s", shape(value), withKeys(target.Type()))
	case target.Kind() == reflect.Map:
		d.decodeMap(value, target, path)
	default:
		d.decodeStruct(value, target, path)
	}
}

func (d *decoder) decodeList(value document.Value, target reflect.Value, path string) {
	items := itemsOf(value)
	// The name of a firewall or key may have a comma, so only taints are split inside a list.
	if target.Type().Elem() == reflect.TypeFor[Taint]() {
		items = splitEach(items, spelling.List)
	}
	if len(items) > MaxEntries {
		d.report(BadValue, path, "found %d entries, want %d at most", len(items), MaxEntries)
		return
	}
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, item := range items {
		d.decode(item, target.Index(i), Index(path, i))
	}
}

func (d *decoder) decodeMap(value document.Value, target reflect.Value, path string) {
	if target.IsNil() {
		target.Set(reflect.MakeMap(target.Type()))
	}
	seen := map[string]bool{}
	for _, member := range value.Members {
		at := Join(path, member.Key)
		d.noteRepeat(seen, member.Key, at)
		element := reflect.New(target.Type().Elem()).Elem()
		if element.Type() == reflect.TypeFor[Pool]() {
			var entry decoder
			entry.decode(member.Value, element, at)
			d.byEntry[member.Key] = entry.problems
		} else {
			d.decode(member.Value, element, at)
		}
		target.SetMapIndex(reflect.ValueOf(member.Key), element)
	}
}

// shownKeys have values that go into logs and metrics as they are. YAML folds
// a line of user data that is indented too far into the value above it.
var shownKeys = []string{"serverTypes", "locations", "serverType", "location"}

func (d *decoder) decodeStruct(value document.Value, target reflect.Value, path string) {
	keys := Keys(target.Type())
	seen := map[string]bool{}
	var unknown []string
	for _, member := range rejoined(value, keys) {
		key, known := find(keys, member.Key)
		if !known {
			if !freeKey.MatchString(member.Key) {
				unknown = append(unknown, member.Key)
			}
			continue
		}
		at := Join(path, key.Name)
		d.noteRepeat(seen, key.Name, at)
		if slices.Contains(shownKeys, key.Name) {
			d.decodeNames(member.Value, target.FieldByIndex(key.index), at)
		} else {
			d.decode(member.Value, target.FieldByIndex(key.index), at)
		}
	}
	d.reportUnknown(unknown, target.Type(), path)
}

// decodeNames decodes a server type or a location, or a list of them.
func (d *decoder) decodeNames(value document.Value, target reflect.Value, path string) {
	names := splitEach(itemsOf(value), spelling.Names)
	stray := slices.IndexFunc(names, func(name document.Value) bool { return !spelling.NameLike(name.Text) })
	switch isList := target.Kind() == reflect.Slice; {
	case stray >= 0:
		d.report(BadValue, path, "found %s, want one name", spelling.Quote(names[stray].Text))
	case len(names) > 1 && !isList:
		d.report(BadValue, path, "found %d names, want one; list several in the pool's serverTypes or locations", len(names))
	case len(names) == 0:
		d.decode(value, target, path)
	case isList:
		d.decode(document.Value{Kind: document.List, Items: names}, target, path)
	default:
		d.decode(names[0], target, path)
	}
}

func (d *decoder) noteRepeat(seen map[string]bool, key, path string) {
	if seen[key] {
		d.report(Doubtful, path, "the key is given more than once; the later values win")
	}
	seen[key] = true
}

func keyNames(t reflect.Type) []string {
	var names []string
	for _, key := range Keys(t) {
		names = append(names, key.Name)
	}
	return names
}

func withKeys(t reflect.Type) string {
	if t.Kind() != reflect.Struct {
		return " of names and values"
	}
	return " with keys from " + strings.Join(keyNames(t), ", ")
}

// shape describes a misplaced value without its text, which may be user data.
func shape(value document.Value) string {
	return map[document.Kind]string{document.Scalar: "a single value", document.List: "a list", document.Object: "an object"}[value.Kind]
}
