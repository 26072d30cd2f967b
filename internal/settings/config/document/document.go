// Package document reads JSON or YAML, however it was saved, into one tree.
// Its errors give places and never quote the text, which holds secrets.
package document

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"
)

// Limits, far above real use: a Secret holds 1 MiB, and a config nests five deep.
// They keep the provider within the chart's memory.
const (
	MaxBytes = 4 << 20
	MaxDepth = 100
	// MaxValues counts an alias as all that it stands for.
	MaxValues = 50_000
	// MaxExpandedBytes does the same for text.
	MaxExpandedBytes = 16 << 20
)

var (
	errTooDeep  = fmt.Errorf("is nested more than %d levels deep", MaxDepth)
	errTooMany  = fmt.Errorf("holds more than %d values, counting all that each YAML alias stands for", MaxValues)
	errTooLarge = fmt.Errorf("is larger than %d MiB", MaxBytes>>20)
	errExpanded = fmt.Errorf("holds more than %d MiB of text, counting all that each YAML alias stands for", MaxExpandedBytes>>20)
	errEmpty    = errors.New("is empty")
)

// Kind is the shape of a value.
type Kind int

// The shapes. Strings, numbers and booleans are all scalars.
const (
	Null Kind = iota
	Scalar
	List
	Object
)

// Value is one value of a document.
type Value struct {
	Kind Kind
	// Text is a string's content, or a number or boolean exactly as written.
	Text  string
	Items []Value
	// Members keeps the written order, and repeated keys.
	Members []Member
}

// Get returns the last value of a key, and null if there is none.
func (v Value) Get(key string) (value Value) {
	for _, member := range v.Members {
		if member.Key == key {
			value = member.Value
		}
	}
	return value
}

// Member is a key of an object with its value.
type Member struct {
	Key   string
	Value Value
	// Bare is set for a key with no value between YAML's braces, which is what the text after a comma becomes.
	Bare bool
}

// Document is a parsed text.
type Document struct {
	Root Value
	// BadEncodingLine is the first line with U+FFFD, which stands for bytes that are not UTF-8, or 0.
	BadEncodingLine int
}

// Parse reads an object in JSON or YAML, plain or in base64. An error's text
// continues a sentence whose subject is the source.
func Parse(data []byte) (Document, error) {
	if len(data) > MaxBytes {
		return Document{}, errTooLarge
	}
	text := unwrap(data)
	if len(bytes.TrimSpace(text)) == 0 {
		return Document{}, errEmpty
	}
	root, err := parseText(text)
	switch {
	case err != nil && bytes.Contains(text, []byte{0}):
		return Document{}, errors.New("holds NUL bytes, as binary data and UTF-16 without a byte order mark do; save it as UTF-8")
	case err != nil && (bytes.HasPrefix(text, []byte("```")) || bytes.Contains(text, []byte("\n```"))):
		return Document{}, errors.New("holds a Markdown code fence (```); remove those lines")
	case err != nil:
		return Document{}, err
	case root.Kind == Null:
		return Document{}, errEmpty
	case root.Kind != Object:
		return Document{}, errors.New("is not a JSON or YAML object, nor base64 of one")
	}
	doc := Document{Root: root}
	if i := bytes.IndexRune(text, utf8.RuneError); i >= 0 {
		doc.BadEncodingLine = bytes.Count(text[:i], []byte("\n")) + 1
	}
	return doc, nil
}

// unwrap removes base64, which no object can be mistaken for. A second layer
// comes from putting an encoded value into a Secret's stringData.
func unwrap(data []byte) []byte {
	text := ToUTF8(data)
	for range 2 {
		decoded, ok := DecodeBase64(text)
		if !ok {
			break
		}
		text = ToUTF8(decoded)
	}
	return text
}

// parseText does not hand broken JSON to the YAML parser, which would accept
// much of it with another meaning: it folds line breaks in strings, for one.
func parseText(text []byte) (Value, error) {
	if !startsAsJSON(text) {
		return parseYAML(text)
	}
	return parseJSON(text)
}
