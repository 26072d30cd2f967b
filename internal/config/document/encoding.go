package document

import (
	"bytes"
	"encoding/base64"
	"slices"
	"unicode"
	"unicode/utf8"

	utf "golang.org/x/text/encoding/unicode"
)

// noBreakSpace comes with text that was copied from a web page.
const noBreakSpace = "\u00a0"

// ToUTF8 converts UTF-16 and drops byte order marks. Other bytes pass unchanged.
func ToUTF8(data []byte) []byte {
	if order, ok := utf16Order(data); ok {
		if text, err := utf.UTF16(order, utf.IgnoreBOM).NewDecoder().Bytes(data); err == nil {
			data = text
		}
	}
	return bytes.TrimLeft(data, "\ufeff")
}

// utf16Order goes by the mark or, without one, by the zero half of an ASCII character.
func utf16Order(data []byte) (utf.Endianness, bool) {
	if len(data) < 2 {
		return utf.LittleEndian, false
	}
	a, b := data[0], data[1]
	if a == 0xfe && b == 0xff || a == 0 && b != 0 {
		return utf.BigEndian, true
	}
	return utf.LittleEndian, a == 0xff && b == 0xfe || a != 0 && b == 0
}

// repairUTF8 replaces each byte that is not UTF-8, and returns the line of the first.
func repairUTF8(text []byte) (repaired []byte, line int) {
	if utf8.Valid(text) {
		return text, 0
	}
	for l := range bytes.Lines(text) {
		if line++; !utf8.Valid(l) {
			break
		}
	}
	return bytes.Map(func(r rune) rune { return r }, text), line
}

// DecodeBase64 decodes either alphabet, wrapped or not, padded or not.
func DecodeBase64(text []byte) ([]byte, bool) {
	packed := bytes.TrimRight(bytes.Map(dropSpace, text), "=")
	for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		if data, err := alphabet.AppendDecode(nil, packed); err == nil {
			return data, true
		}
	}
	return nil, false
}

func dropSpace(r rune) rune {
	if unicode.IsSpace(r) {
		return -1
	}
	return r
}

// stripFence removes a Markdown code fence round the whole text, and keeps line numbers.
func stripFence(text []byte) []byte {
	fence, trimmed := []byte("```"), bytes.TrimSpace(text)
	if !bytes.HasPrefix(trimmed, fence) || !bytes.HasSuffix(trimmed, fence) {
		return text
	}
	opening, closing := bytes.Index(text, fence), bytes.LastIndex(text, fence)
	lineEnd := bytes.IndexAny(text[opening:closing], "\r\n")
	if lineEnd < 0 {
		return text
	}
	return slices.Concat(text[:opening], text[opening+lineEnd:closing])
}
