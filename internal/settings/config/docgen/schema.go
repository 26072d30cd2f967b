package main

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/clusterfile"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/spelling"
)

// schema is the part of JSON Schema draft 7, which editors know best, that we use.
type schema struct {
	Dialect              string            `json:"$schema,omitempty"`
	Ref                  string            `json:"$ref,omitempty"`
	Title                string            `json:"title,omitempty"`
	Description          string            `json:"description,omitempty"`
	Type                 []string          `json:"type,omitempty"`
	Enum                 []string          `json:"enum,omitempty"`
	Pattern              string            `json:"pattern,omitempty"`
	Minimum              *int              `json:"minimum,omitempty"`
	ExclusiveMinimum     *int              `json:"exclusiveMinimum,omitempty"`
	Maximum              *int              `json:"maximum,omitempty"`
	AllOf                []schema          `json:"allOf,omitempty"`
	Items                *schema           `json:"items,omitempty"`
	MaxItems             *int              `json:"maxItems,omitempty"`
	Required             []string          `json:"required,omitempty"`
	Properties           map[string]schema `json:"properties,omitempty"`
	PatternProperties    map[string]schema `json:"patternProperties,omitempty"`
	AdditionalProperties any               `json:"additionalProperties,omitempty"` // false or a schema
	Definitions          map[string]schema `json:"definitions,omitempty"`
}

// leaf describes a type that is written as one value.
type leaf struct {
	name   string
	schema schema
}

// types adds null, which leaves any key unset.
func types(names ...string) []string { return append(names, "null") }

// letter also matches an escape, so that its letter is left alone.
var letter = regexp.MustCompile(`\\.|[a-zA-Z]`)

// anyCase spells each letter in both cases, since JSON Schema has no flag for that.
func anyCase(pattern string) string {
	return letter.ReplaceAllStringFunc(pattern, func(match string) string {
		if len(match) > 1 {
			return match
		}
		return "[" + strings.ToUpper(match) + strings.ToLower(match) + "]"
	})
}

// written turns a parser's pattern into the schema's. An empty string leaves a key unset.
func written(pattern string) string { return `^\s*(?:` + anyCase(pattern) + `)?\s*$` }

func limitSchema() schema {
	return schema{Type: types("string", "boolean", "integer"), Pattern: written(`\+?` + spelling.SpanPattern + "|" + spelling.NeverPattern), Minimum: new(0), Maximum: new(0)}
}

var leaves = map[reflect.Type]leaf{
	reflect.TypeFor[string]():               {"text", schema{Type: types("string", "number", "boolean")}},
	reflect.TypeFor[clusterfile.Verbatim](): {"text", schema{Type: types("string")}},
	reflect.TypeFor[clusterfile.Selector](): {"text", schema{Type: types("string", "number", "boolean", "array")}},
	reflect.TypeFor[clusterfile.Effect]():   {"text", schema{Enum: clusterfile.Effects()}},
	reflect.TypeFor[clusterfile.Count]():    {"whole number", schema{Type: types("integer", "string"), Pattern: written(spelling.NumberPattern), Minimum: new(0)}},
	reflect.TypeFor[clusterfile.Positive](): {"whole number", schema{Type: types("integer", "string"), Pattern: written(spelling.NumberPattern), Minimum: new(1)}},
	reflect.TypeFor[clusterfile.Duration](): {"duration", schema{Type: types("string", "number"), Pattern: written(spelling.DurationPattern), Minimum: new(0)}},
	reflect.TypeFor[clusterfile.Timeout]():  {"duration", schema{Type: types("string", "number"), Pattern: written(spelling.DurationPattern), ExclusiveMinimum: new(0)}},
	reflect.TypeFor[clusterfile.Quantity](): {"quantity", schema{Type: types("string", "number"), Pattern: `^\s*(` + clusterfile.QuantityPattern + `)?\s*$`, Minimum: new(0)}},
	reflect.TypeFor[clusterfile.Switch]():   {"boolean", schema{Type: types("boolean", "string", "integer"), Pattern: written(spelling.BoolPattern), Minimum: new(0), Maximum: new(1)}},
	reflect.TypeFor[clusterfile.Amount]():   {"amount", schema{Type: types("number", "string"), Pattern: written(spelling.AmountPattern), Minimum: new(0)}},
	reflect.TypeFor[clusterfile.Days]():     {"days", schema{Type: types("string", "array")}},
	reflect.TypeFor[clusterfile.Clock]():    {"time of day", schema{Type: types("string", "integer"), Pattern: written(spelling.ClockPattern), Minimum: new(0), Maximum: new(24)}},
	reflect.TypeFor[clusterfile.Limit]():    {"duration or `never`", limitSchema()},
	reflect.TypeFor[clusterfile.Age]():      {"duration or `never`", limitSchema()},
	reflect.TypeFor[clusterfile.Zone]():     {"time zone", schema{Type: types("string")}},
	reflect.TypeFor[clusterfile.Ratio]():    {"0 to 1", schema{Type: types("number", "string"), Pattern: written(spelling.NumberPattern + `\s*%?`), Minimum: new(0), Maximum: new(1)}},
}

// chartKeys are read by the chart's templates too, which know only this spelling.
var chartKeys = []string{"nodeConfigs", "defaults", "taints", "key", "effect"}

// strayDay matches the key that YAML makes of Sun in {days: Sat,Sun}.
var strayDay = "^(?:" + anyCase("mo|tu|we|th|fr$|fri|sa|su") + ")"

var (
	fileType   = reflect.TypeFor[clusterfile.File]()
	switchType = reflect.TypeFor[clusterfile.Switch]()
	poolType   = reflect.TypeFor[clusterfile.Pool]()
)

func schemaJSON() ([]byte, error) {
	root := objectSchema(fileType)
	root.Dialect = "http://json-schema.org/draft-07/schema#"
	root.Title = "hcloud-autoscaler cluster config"
	root.Type = []string{"object"}
	root.Definitions = map[string]schema{"pool": objectSchema(poolType), "boolean": leaves[switchType].schema}
	data, err := json.MarshalIndent(root, "", "  ")
	return append(data, '\n'), err
}

func schemaOf(t reflect.Type) schema {
	t = pointee(t)
	if t == switchType { // The chart's own switches refer to this definition too.
		return schema{AllOf: []schema{{Ref: "#/definitions/boolean"}}}
	}
	if l, ok := leaves[t]; ok {
		return l.schema
	}
	switch {
	case t == poolType:
		// Draft 7 ignores a description that stands right beside a $ref.
		return schema{AllOf: []schema{{Ref: "#/definitions/pool"}}}
	case t == reflect.TypeFor[clusterfile.Taint]():
		taint := objectSchema(t)
		taint.Type, taint.Required = []string{"object", "string"}, []string{"key", "effect"}
		one := `[^=:]+(=[^=:]*)?:\s*(` + strings.Join(clusterfile.Effects(), "|") + `)`
		taint.Pattern = `^(` + one + `[\s,;\]"']*)*$`
		return taint
	case t.Kind() == reflect.Slice:
		// One item may stand for a list of one, and a string for the items in it.
		list := schemaOf(t.Elem())
		list.Type = append([]string{"array"}, slices.DeleteFunc(slices.Clone(list.Type), func(name string) bool { return name == "array" || name == "null" })...)
		list.Type, list.Items, list.MaxItems = types(list.Type...), new(schemaOf(t.Elem())), nil
		return list
	case t.Kind() == reflect.Map:
		return schema{Type: types("object", "array"), MaxItems: new(0), AdditionalProperties: schemaOf(t.Elem())}
	}
	return objectSchema(t)
}

func objectSchema(t reflect.Type) schema {
	object := schema{
		Type:                 types("object", "array"),
		MaxItems:             new(0), // Generators confuse [] with {}.
		Properties:           map[string]schema{},
		PatternProperties:    map[string]schema{clusterfile.FreeKeyPattern: {}},
		AdditionalProperties: false,
	}
	var names []string
	for _, key := range clusterfile.Keys(t) {
		property := schemaOf(key.Type)
		property.Description = key.Doc
		object.Properties[key.Name] = property
		if !slices.Contains(chartKeys, key.Name) {
			names = append(names, key.Name)
		}
		if key.Name == "days" {
			object.PatternProperties[strayDay] = schema{Type: types()}
		}
	}
	// Keys match in any letter case. Only the documented spelling has its value checked here.
	object.PatternProperties["^(?:"+anyCase(strings.Join(names, "|"))+")$"] = schema{}
	return object
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
