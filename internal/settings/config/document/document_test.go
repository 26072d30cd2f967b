package document

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

// flat writes a value on one line.
func flat(v Value) string {
	var parts []string
	for _, item := range v.Items {
		parts = append(parts, flat(item))
	}
	for _, member := range v.Members {
		parts = append(parts, member.Key+"="+flat(member.Value))
	}
	inside := strings.Join(parts, " ")
	return map[Kind]string{Null: "nil", Scalar: v.Text, List: "[" + inside + "]", Object: "{" + inside + "}"}[v.Kind]
}

var sameDocument = map[string]string{
	"JSON":          "{\n \"a\": [1.30, true, null],\n \"b\": \"ü//#\\n?>?~\"\n}",
	"with comments": "// it's \"x\n{ /* [ */ \"a\": [1.30, true, null,], # why\n \"b\": \"ü//#\\n?>?~\",\n} // end",
	"no-break JSON": "{\n\u00a0\"a\":\u00a0[1.30, true, null], \"b\": \"ü//#\\n?>?~\"}",
	"YAML":          "# see https://example.com/{\"x\"}\na:\n- 1.30\n- true\n- ~\nb: |-\n  ü//#\n  ?>?~\n",
	"flow YAML":     "{a: [1.30, true, null], 'b': \"ü//#\\n?>?~\"}",
	"marked YAML":   "---\n---\na: [1.30, true, null]\nb: \"ü//#\\n?>?~\"\n---\n",
}

func TestEveryWayOfSavingReadsAlike(t *testing.T) {
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) func(string) string {
		return func(s string) string {
			out, err := unicode.UTF16(order, mark).NewEncoder().String(s)
			require.NoError(t, err)
			return out
		}
	}
	encode := func(e *base64.Encoding) func(string) string {
		return func(s string) string { return e.EncodeToString([]byte(s)) }
	}
	std, windows := encode(base64.StdEncoding), utf16(unicode.LittleEndian, unicode.UseBOM)
	for way, save := range map[string]func(string) string{
		"plain":             func(s string) string { return s },
		"mark and CRLF":     func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		"CR":                func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
		"UTF-16":            windows,
		"UTF-16 BE":         utf16(unicode.BigEndian, unicode.UseBOM),
		"base64":            std,
		"URL-safe unpadded": encode(base64.RawURLEncoding),
		"wrapped base64":    func(s string) string { e := std(s); return e[:7] + "\r\n " + e[7:] + "\n" },
		"base64 twice":      func(s string) string { return std(std(s)) },
		"base64 of UTF-16":  func(s string) string { return std(windows(s)) },
		"UTF-16 of base64":  func(s string) string { return windows(std(s)) },
	} {
		for name, text := range sameDocument {
			doc, err := Parse([]byte(save(text)))
			require.NoError(t, err, "%s, %s", name, way)
			assert.Equal(t, "{a=[1.30 true nil] b=ü//#\n?>?~}", flat(doc.Root), "%s, %s", name, way)
		}
	}
}

func TestMergeKeys(t *testing.T) {
	doc, err := Parse([]byte("x: &x {a: 1, b: 1}\ny: &y {b: 2, c: 2}\nz: {a: 3, <<: [*x, *y]}\nnull: *x"))
	require.NoError(t, err)
	assert.Equal(t, "{x={a=1 b=1} y={b=2 c=2} z={b=1 c=2 a=3} null={a=1 b=1}}", flat(doc.Root))
}

func TestOtherEncodingsAreNoticed(t *testing.T) {
	for _, text := range []string{"{\n\"a\": \"Gr\xfcn\"}", "\ufeff{\n\"a\": \"Gr\xfcn\"}", "\na: Gr\xfcn", "\na: Gr\ufffdn"} {
		doc, err := Parse([]byte(text))
		require.NoError(t, err, "%q", text)
		assert.Equal(t, 2, doc.BadEncodingLine, "%q", text)
		assert.Equal(t, "{a=Gr\ufffdn}", flat(doc.Root), "%q", text)
	}
}

func aliasBomb() string {
	bomb := "l0: &l0 [x, x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("l%d: &l%[1]d [*l%d, *l%[2]d]\n", i, i-1)
	}
	return bomb
}

func TestRefusalsNameTheCauseAndQuoteNothing(t *testing.T) {
	for _, tc := range []struct{ text, want string }{
		{" \n", "is empty"},
		{"# SECRET", "is empty"},
		{"null\n#", "is empty"},
		{"<SECRET here>", "not a JSON or YAML object"},
		{`["SECRET"]`, "not a JSON or YAML object"},
		{`{"a": "SECRET`, "ends too early"},
		{`{"a": 1 /* SECRET`, "ends too early"},
		{"{\n\"a\": \"SECRET\nline\"}", "line 2, column 6: this string holds a raw line break"},
		{`{"a": SECRET}`, "line 1, column 7: text needs"},
		{`{"a": "b" "SECRET": 1}`, "line 1, column 11: a comma"},
		{`{“SECRET”: 1}`, "straight double quote"},
		{`{} SECRET`, "more text follows"},
		{"```yaml\na: SECRET\n```\n", "Markdown code fence"},
		{"{\"a\": \"SECRET\"}\n```", "Markdown code fence"},
		{"{\x00}\x00", "UTF-16 without a byte order mark"},
		{"\x00a\x00:\x00 \x001", "UTF-16 without a byte order mark"},
		{"\ufeffa: SECRET\xfc\n", "UTF-8"},
		{"a: *SECRET", "has no anchor"},
		{"a: !SECRET b", "tag at line 1"},
		{"a: {{ SECRET }}", "template"},
		{"a:\n\tb: SECRET", "line 2"},
		{"a:\n  b:\u00a0SECRET", "no-break space at line 2"},
		{"a:\n  c: 1\n  b:\u00a0SECRET\n  d: 1", "line 3 has a no-break space"},
		{"a: 1\n---\nb: SECRET", "second YAML document"},
		{"<<: SECRET", "merges"},
		{"a: &a [*a]", "nested more than 100"},
		{"a: &a {<<: *a}", "nested more than 100"},
		{`{"a":` + strings.Repeat("[", 1<<20), "nested more than 100"},
		{"a: " + strings.Repeat("[", 20000), "nested more than 100"},
		{`{"a":[` + strings.Repeat("1,", MaxValues) + "]}", "more than 50000 values"},
		{"a:\n" + strings.Repeat("- - - - a\n", MaxValues/2), "more than 50000 values"},
		{aliasBomb(), "more than 50000 values"},
		{"a: &a " + strings.Repeat("x", 1<<16) + "\nb: [" + strings.Repeat("*a,", 1<<10) + "]", "16 MiB of text"},
		{strings.Repeat(" ", MaxBytes) + "{}", "larger than 4 MiB"},
	} {
		_, err := Parse([]byte(tc.text))
		require.ErrorContains(t, err, tc.want, "%.60s", tc.text)
		assert.NotContains(t, err.Error(), "SECRET")
	}
}

func BenchmarkRefuseAliasBomb(b *testing.B) {
	bomb := []byte(aliasBomb())
	for b.Loop() {
		_, err := Parse(bomb)
		require.Error(b, err)
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range sameDocument {
		f.Add([]byte(text))
	}
	f.Add([]byte("x: &x {a: SECRET}\ny: {<<: *x}"))
	f.Add([]byte(`{"a": "SECRET\ud83d", "a": {"b": 1e9}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		doc, err := Parse(data)
		if err != nil {
			require.NotContains(t, err.Error(), "SECRET")
		}
		// What encoding/json reads, and so upstream, must be read alike.
		var want map[string]any
		if !utf8.Valid(data) || json.Unmarshal(data, &want) != nil || want == nil || strings.Count(string(data), "[")+strings.Count(string(data), "{") > MaxDepth {
			return
		}
		require.NoError(t, err)
		got := map[string]string{}
		for _, member := range doc.Root.Members {
			got[member.Key] = member.Value.Text
		}
		require.Len(t, got, len(want))
		for key, value := range want {
			if text, ok := value.(string); ok {
				require.Equal(t, text, got[key])
			}
		}
	})
}
