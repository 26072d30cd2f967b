package document

import (
	"bytes"
	"encoding/base64"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// ToUTF8 converts UTF-16 and drops byte order marks. Other bytes pass unchanged.
func ToUTF8(data []byte) []byte {
	if order, ok := utf16Order(data); ok {
		if text, err := unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder().Bytes(data); err == nil {
			data = text
		}
	}
	return bytes.TrimLeft(data, "\ufeff")
}

// utf16Order goes by the mark or, without one, by the zero half of an ASCII character.
func utf16Order(data []byte) (unicode.Endianness, bool) {
	if len(data) < 2 {
		return unicode.LittleEndian, false
	}
	a, b := data[0], data[1]
	if a == 0xfe && b == 0xff || a == 0 && b != 0 {
		return unicode.BigEndian, true
	}
	return unicode.LittleEndian, a == 0xff && b == 0xfe || a != 0 && b == 0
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
	packed := bytes.TrimRight(bytes.Join(bytes.Fields(text), nil), "=")
	for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		if data, err := alphabet.AppendDecode(nil, packed); err == nil {
			return data, true
		}
	}
	return nil, false
}
