package main

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/clusterfile"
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

const durationPattern = `^([0-9]+(\.[0-9]+)? ?(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?) ?)+$|^[0-9]*$`

// types adds null, which leaves any key unset.
func types(names ...string) []string { return append(names, "null") }

var leaves = map[reflect.Type]leaf{
	reflect.TypeFor[string]():               {"text", schema{Type: types("string", "number", "boolean")}},
	reflect.TypeFor[clusterfile.Verbatim](): {"text", schema{Type: types("string")}},
	reflect.TypeFor[clusterfile.Effect]():   {"text", schema{Enum: clusterfile.Effects()}},
	reflect.TypeFor[clusterfile.Count]():    {"whole number", schema{Type: types("integer"), Minimum: new(0)}},
	reflect.TypeFor[clusterfile.Positive](): {"whole number", schema{Type: types("integer"), Minimum: new(1)}},
	reflect.TypeFor[clusterfile.Duration](): {"duration", schema{Type: types("string", "number"), Pattern: durationPattern, Minimum: new(0)}},
	reflect.TypeFor[clusterfile.Timeout]():  {"duration", schema{Type: types("string", "number"), Pattern: durationPattern, ExclusiveMinimum: new(0)}},
	reflect.TypeFor[clusterfile.Quantity](): {"quantity", schema{Type: types("string", "number"), Pattern: clusterfile.QuantityPattern, Minimum: new(0)}},
	reflect.TypeFor[clusterfile.Switch]():   {"boolean", schema{Type: types("boolean", "string"), Pattern: `^([Tt]rue|TRUE|false|False|FALSE|[Yy]es|[Nn]o|[Oo]n|[Oo]ff|)$`}},
	reflect.TypeFor[clusterfile.Amount]():   {"amount", schema{Type: types("number", "string"), Pattern: clusterfile.AmountPattern, Minimum: new(0)}},
	reflect.TypeFor[clusterfile.Days]():     {"days", schema{Type: types("string", "array")}},
	reflect.TypeFor[clusterfile.Clock]():    {"time of day", schema{Type: types("string"), Pattern: `^(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)(:00)?$`}},
	reflect.TypeFor[clusterfile.Limit](): {"duration or `never`", schema{
		Type: types("string", "boolean", "integer"), Pattern: strings.Replace(durationPattern, `^[0-9]*$`, `^(0|never|none|off|false|)$`, 1), Minimum: new(0), Maximum: new(0),
	}},
	reflect.TypeFor[clusterfile.Zone](): {"text", schema{Type: types("string")}},
	reflect.TypeFor[clusterfile.Ratio](): {"0 to 1", schema{
		Type: types("number", "string"), Pattern: `^(0?\.[0-9]+|0|1(\.0+)?|(100|[0-9]{1,2}(\.[0-9]+)?)%)$`, Minimum: new(0), Maximum: new(1),
	}},
}

var (
	fileType = reflect.TypeFor[clusterfile.File]()
	poolType = reflect.TypeFor[clusterfile.Pool]()
)

func schemaJSON() ([]byte, error) {
	root := objectSchema(fileType)
	root.Dialect = "http://json-schema.org/draft-07/schema#"
	root.Title = "hcloud-autoscaler cluster config"
	root.Type = []string{"object"}
	root.Definitions = map[string]schema{"pool": objectSchema(poolType)}
	data, err := json.MarshalIndent(root, "", "  ")
	return append(data, '\n'), err
}

func schemaOf(t reflect.Type) schema {
	t = pointee(t)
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
		taint.Pattern = "^[^=:]+(=[^=:]*)?:(" + strings.Join(clusterfile.Effects(), "|") + ")$"
		return taint
	case t.Kind() == reflect.Slice:
		list := schema{Type: types("array"), Items: new(schemaOf(t.Elem()))}
		if t.Elem().Kind() == reflect.String { // One name may stand for a list of one.
			list.Type = types("array", "string", "integer")
		}
		return list
	case t.Kind() == reflect.Map:
		return schema{Type: types("object"), AdditionalProperties: schemaOf(t.Elem())}
	}
	return objectSchema(t)
}

func objectSchema(t reflect.Type) schema {
	object := schema{
		Type:                 types("object"),
		Properties:           map[string]schema{},
		PatternProperties:    map[string]schema{clusterfile.FreeKeyPattern: {}},
		AdditionalProperties: false,
	}
	for _, key := range clusterfile.Keys(t) {
		property := schemaOf(key.Type)
		property.Description = key.Doc
		object.Properties[key.Name] = property
	}
	return object
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
