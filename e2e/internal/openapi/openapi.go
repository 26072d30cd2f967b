// Package openapi checks HTTP exchanges against Hetzner's OpenAPI 3.1 document.
package openapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

const (
	documentURL = "urn:hcloud"
	jsonSchema  = "/content/application~1json/schema"
)

// Document is a parsed description of the API. It is not safe for concurrent use.
type Document struct {
	Paths    map[string]map[string]operation `json:"paths"`
	compiler *jsonschema.Compiler
}

type operation struct {
	Deprecated bool                       `json:"deprecated"`
	Parameters []parameter                `json:"parameters"`
	Responses  map[string]json.RawMessage `json:"responses"`
	// pointer is the operation's place in the document.
	pointer string
}

type parameter struct {
	Name     string `json:"name"`
	In       string `json:"in"`
	Required bool   `json:"required"`
}

// Load reads a document.
func Load(path string) (*Document, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	d := &Document{compiler: jsonschema.NewCompiler()}
	tree, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err = errors.Join(err, json.Unmarshal(text, d)); err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	dropRemovedFields(tree)
	d.compiler.AssertFormat()
	return d, d.compiler.AddResource(documentURL, tree)
}

func (d *Document) operation(route sim.Route) (operation, error) {
	method, path, _ := strings.Cut(string(route), " ")
	method = strings.ToLower(method)
	op, ok := d.Paths[path][method]
	if !ok || op.Deprecated {
		return op, errors.New("the operation is unknown or deprecated")
	}
	op.pointer = documentURL + "#/paths/" + url.PathEscape(strings.ReplaceAll(path, "/", "~1")) + "/" + method
	return op, nil
}

// CheckRequest also refuses parameters and top-level fields that the document does not name.
func (d *Document) CheckRequest(route sim.Route, query url.Values, body []byte) error {
	op, err := d.operation(route)
	if err != nil {
		return err
	}
	var errs []error
	for _, p := range op.Parameters {
		if p.In == "query" && p.Required && !query.Has(p.Name) {
			errs = append(errs, fmt.Errorf("parameter %s is missing", p.Name))
		}
	}
	for name, values := range query {
		if err := d.checkParameter(op, name, values); err != nil {
			errs = append(errs, fmt.Errorf("parameter %s: %w", name, err))
		}
	}
	if len(body) > 0 {
		errs = append(errs, d.checkBody(op, route, body))
	}
	return errors.Join(errs...)
}

func (d *Document) checkParameter(op operation, name string, values []string) error {
	i := slices.IndexFunc(op.Parameters, func(p parameter) bool { return p.In == "query" && p.Name == name })
	if i < 0 {
		return errors.New("unknown")
	}
	schema, err := d.compiler.Compile(fmt.Sprintf("%s/parameters/%d/schema", op.pointer, i))
	if err != nil {
		return err
	}
	if schema.Items2020 != nil {
		schema = schema.Items2020
	} else if len(values) > 1 {
		return errors.New("repeated")
	}
	for _, text := range values {
		// A query has only text, which may represent a number or a boolean.
		err := schema.Validate(text)
		if typed, notJSON := jsonschema.UnmarshalJSON(strings.NewReader(text)); err != nil && notJSON == nil {
			err = schema.Validate(typed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *Document) checkBody(op operation, route sim.Route, body []byte) error {
	schema, err := d.compiler.Compile(op.pointer + "/requestBody" + jsonSchema)
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err != nil {
		return err
	}
	fields, _ := value.(map[string]any)
	for name, field := range fields {
		if schema.Properties[name] == nil {
			return fmt.Errorf("field %s is unknown", name)
		}
		// The document types these as strings that hold "an id or a name". Hetzner's own SDK sends ids as numbers.
		if route == sim.CreateServer && (name == "server_type" || name == "image" || name == "ssh_keys") {
			fields[name] = numbersAsText(field)
		}
	}
	return schema.Validate(value)
}

func numbersAsText(value any) any {
	switch v := value.(type) {
	case json.Number:
		return v.String()
	case []any:
		for i := range v {
			v[i] = numbersAsText(v[i])
		}
	}
	return value
}

// CheckReply checks a JSON reply.
func (d *Document) CheckReply(route sim.Route, status int, body []byte) error {
	op, err := d.operation(route)
	if err != nil {
		return err
	}
	key := strconv.Itoa(status)
	if op.Responses[key] == nil && status >= http.StatusBadRequest {
		key = key[:1] + "xx"
	}
	if op.Responses[key] == nil {
		return fmt.Errorf("status %d is not described", status)
	}
	schema, err := d.compiler.Compile(op.pointer + "/responses/" + key + jsonSchema)
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

// dropRemovedFields stops requiring `deprecated`, which the API has not sent
// since 2026-11-02, so that a document from before then still serves.
func dropRemovedFields(tree any) {
	switch node := tree.(type) {
	case []any:
		for _, item := range node {
			dropRemovedFields(item)
		}
	case map[string]any:
		if required, ok := node["required"].([]any); ok {
			node["required"] = slices.DeleteFunc(required, func(name any) bool { return name == "deprecated" })
		}
		for _, value := range node {
			dropRemovedFields(value)
		}
	}
}
