package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/tailscale/hujson"
)

// A brace before a bare or single-quoted key opens YAML's flow style instead.
var jsonStart = regexp.MustCompile(`^\s*(?:#[^\r\n]*[\r\n]\s*)*(?:/[/*]|\{\s*(?:#[^\r\n]*[\r\n]\s*)*(?:[^\s#\w'$<]|$))`)

func startsAsJSON(text []byte) bool { return jsonStart.Match(text) }

func parseJSON(text []byte) (Value, error) {
	// The parser wants a line break after a final comment.
	text = append(bytes.Clone(text), '\n')
	if err := prepareJSON(text); err != nil {
		return Value{}, err
	}
	root, err := hujson.Parse(text)
	if err != nil {
		return Value{}, jsonError(err)
	}
	return fromJSON(root), nil
}

// prepareJSON enforces the limits before the recursive parser runs. It also
// blanks comments, so that those begun with # or ended by a lone CR work too.
func prepareJSON(text []byte) error {
	depth, values := 0, 0
	for i := 0; i < len(text); i++ {
		switch rest := text[i:]; {
		case rest[0] == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case rest[0] == '#' || bytes.HasPrefix(rest, []byte("//")):
			for ; text[i] != '\n' && text[i] != '\r'; i++ {
				text[i] = ' '
			}
		case bytes.HasPrefix(rest, []byte("/*")):
			end := bytes.Index(rest[2:], []byte("*/"))
			if end < 0 {
				return nil // The parser reports it.
			}
			i += end + 3
		case bytes.HasPrefix(rest, []byte(noBreakSpace)):
			rest[0], rest[1] = ' ', ' '
		case rest[0] == '{' || rest[0] == '[':
			depth++
			values++
		case rest[0] == '}' || rest[0] == ']':
			depth--
		case rest[0] == ',':
			values++
		}
		if depth > MaxDepth {
			return errTooDeep
		}
		if values > MaxValues {
			return errTooMany
		}
	}
	return nil
}

var jsonPlace = regexp.MustCompile(`^hujson: (line \d+, column \d+): `)

// jsonError words the parser's error anew, since that quotes whole strings.
func jsonError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("is JSON that ends too early: it was cut off, or a quote, bracket or comment is left open")
	}
	match := jsonPlace.FindStringSubmatch(err.Error())
	if match == nil {
		return errors.New("is not valid JSON")
	}
	cause := "a comma, colon, bracket or straight double quote is missing or misplaced"
	switch detail := strings.TrimPrefix(err.Error(), match[0]); {
	case strings.HasPrefix(detail, `invalid literal: "`):
		cause = `this string holds a raw line break or tab (write \n, \t) or a stray backslash (write \\)`
	case strings.HasPrefix(detail, "invalid literal"):
		cause = "text needs straight double quotes"
	case strings.HasSuffix(detail, "after top-level value"):
		cause = "more text follows the closing brace"
	}
	return fmt.Errorf("is not valid JSON at %s: %s", match[1], cause)
}

func fromJSON(value hujson.Value) Value {
	var out Value
	switch v := value.Value.(type) {
	case *hujson.Object:
		out.Kind = Object
		for _, member := range v.Members {
			out.Members = append(out.Members, Member{Key: fromJSON(member.Name).Text, Value: fromJSON(member.Value)})
		}
	case *hujson.Array:
		out.Kind = List
		for _, element := range v.Elements {
			out.Items = append(out.Items, fromJSON(element))
		}
	case hujson.Literal:
		if v.Kind() != 'n' {
			out = Value{Kind: Scalar, Text: v.String()}
		}
	}
	return out
}
