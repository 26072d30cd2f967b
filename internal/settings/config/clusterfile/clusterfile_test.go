package clusterfile

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/document"
)

func decode(t *testing.T, text string) (File, Problems) {
	t.Helper()
	doc, err := document.Parse([]byte(text))
	require.NoError(t, err)
	return Decode(doc.Root)
}

// decodePool decodes one entry of nodeConfigs, whose problems must stay its own.
func decodePool(t *testing.T, keys string) (Pool, []Problem) {
	t.Helper()
	file, problems := decode(t, "nodeConfigs: {web: {"+keys+"}}")
	require.Empty(t, problems.Shared)
	return file.NodeConfigs["web"], problems.ByEntry["web"]
}

func TestDecode(t *testing.T) {
	for keys, want := range map[string]Pool{
		"MAXSIZE: 3, minSize: 0":                  {MaxSize: new(Count(3)), MinSize: new(Count(0))},
		"maxSize: null, minSize: '', taints: ~":   {},
		"x-note: [a], $schema: b":                 {},
		"labels: [], reserved: []":                {},
		"location: ' fsn1 ', cloudInit: ' a '":    {Location: "fsn1", CloudInit: " a "},
		"labels: {Version: 1.30, spare: }":        {Labels: map[string]string{"Version": "1.30", "spare": ""}},
		"maxPods: 5":                              {Node: Node{MaxPods: new(Positive(5))}},
		"firewalls: a, taints: {}":                {Firewalls: []string{"a"}, Taints: []Taint{}},
		"fallbacks: {location: hel1}":             {Fallbacks: []Fallback{{Location: "hel1"}}},
		"taints: ['a:NoExecute', {key: b}, null]": {Taints: []Taint{{Key: "a", Effect: "NoExecute"}, {Key: "b"}, {}}},
	} {
		got, problems := decodePool(t, keys)
		assert.Empty(t, problems, keys)
		assert.Equal(t, want, got, keys)
	}
}

func TestDecodeProblems(t *testing.T) {
	tooMany := "firewalls: [" + strings.Repeat("a,", MaxEntries+1) + "]"
	for keys, want := range map[string]Problem{
		"maxSize: 4O":            {Kind: BadValue, Message: `maxSize: found "4O", want a whole number from 0`},
		"maxSize: [4]":           {Kind: BadValue, Message: "maxSize: found a list, want a single value"},
		"firewalls: [a, {b: c}]": {Kind: BadValue, Message: "firewalls[1]: found an object, want a single value"},
		"cloudInit: {a: b}":      {Kind: BadValue, Message: "cloudInit: found an object, want a string (in YAML, begin it with |)"},
		"labels: a":              {Kind: BadValue, Message: "labels: found a single value, want an object of names and values"},
		"fallbacks: [cx23]":      {Kind: BadValue, Message: "fallbacks[0]: found a single value, want an object with keys from serverType, location"},
		"serverType: cx23 A=b":   {Kind: BadValue, Message: "serverType: found a text of 8 bytes, want one name"},
		tooMany:                  {Kind: BadValue, Message: "firewalls: found 1001 entries, want 1000 at most"},
		"minSzie: 1":             {Kind: UnknownKey, Message: `minSzie: unknown key, ignored; did you mean "minSize"?`},
		"region: fsn1":           {Kind: UnknownKey, Message: `region: unknown key, ignored; did you mean "location"?`},
		"reserved: {pods: 1}":    {Kind: UnknownKey, Message: "reserved.pods: unknown key, ignored; the keys here are cpu, memory, ephemeralStorage"},
		"maxSize: 1, maxsize: 2": {Kind: Doubtful, Message: "maxSize: the key is given more than once; the later values win"},
		"labels: {a: 1, a: 2}":   {Kind: Doubtful, Message: "labels.a: the key is given more than once; the later values win"},
	} {
		_, problems := decodePool(t, keys)
		require.Len(t, problems, 1, keys)
		assert.Equal(t, want.Kind, problems[0].Kind)
		assert.Equal(t, "nodeConfigs.web."+want.Message, problems[0].Message)
	}
}

func TestProblemsOutsideEntriesAreShared(t *testing.T) {
	file, problems := decode(t, "maxSize: 1\ndefaults: {minSize: -1, location: fsn1}")
	assert.ElementsMatch(t, []Problem{
		{Kind: UnknownKey, Message: "maxSize: unknown key, ignored; maxSize belongs in defaults or in an entry of nodeConfigs", LikelyKey: "maxSize"},
		{Kind: BadValue, Message: `defaults.minSize: found "-1", want a whole number from 0`},
	}, problems.Shared)
	assert.Equal(t, "fsn1", file.Defaults.Location, "a problem does not end the decoding")
}

func TestOverlay(t *testing.T) {
	for _, tc := range []struct{ base, layer, want string }{
		{"location: a, minSize: 2", "", "location: a, minSize: 2"},
		{"location: a, minSize: 2", "location: b, minSize: 0", "location: b, minSize: 0"},
		{"labels: {a: 1, b: 1}", "labels: {b: '', c: 2}", "labels: {a: 1, b: '', c: 2}"},
		{"labels: {a: 1}", "labels: {}", "labels: {a: 1}"},
		{"reserved: {cpu: 1, memory: 1Gi}", "reserved: {cpu: 0}", "reserved: {cpu: 0, memory: 1Gi}"},
		{"firewalls: [a, b]", "firewalls: [c]", "firewalls: [c]"},
		{"firewalls: [a]", "firewalls: []", "firewalls: []"},
		{"firewalls: [a]", "firewalls: null", "firewalls: [a]"},
	} {
		pool := func(keys string) Pool {
			decoded, problems := decodePool(t, keys)
			require.Empty(t, problems)
			return decoded
		}
		base := pool(tc.base)
		assert.Equal(t, pool(tc.want), Overlay(base, pool(tc.layer)), tc)
		assert.Equal(t, pool(tc.base), base, "the defaults serve the next pool too")
	}
}

func TestScalars(t *testing.T) {
	for text, want := range map[string]scalar{
		" 3.0 ":             new(Count(3)),
		"2147483647":        new(Positive(1<<31 - 1)),
		"0":                 new(Duration(0)),
		"90s":               new(Timeout(90 * time.Second)),
		"50 %":              new(Ratio(0.5)),
		"1":                 new(Ratio(1)),
		"600 Mi":            &Quantity{resource.MustParse("600Mi")},
		" a\n":              new(Verbatim(" a\n")),
		"a = b : NoExecute": &Taint{Key: "a", Value: "b", Effect: "NoExecute"},
		"a":                 &Taint{Key: "a"},
	} {
		got := reflect.New(reflect.TypeOf(want).Elem()).Interface().(scalar)
		require.NoError(t, got.parse(text), text)
		assert.Equal(t, want, got, text)
	}
}

func TestBadScalarsSayWhatIsAllowed(t *testing.T) {
	for _, tc := range []struct {
		target      scalar
		texts, want string
	}{
		{new(Count), "-1 1.5 0x10 2147483648", "a whole number from 0"},
		{new(Positive), "0", "a whole number from 1"},
		{new(Duration), "-1 soon", "a duration such as"},
		{new(Timeout), "0 0s", "above zero"},
		{new(Ratio), "50 101% -0.1 NaN", "from 0 to 1"},
		{new(Quantity), "-1 600MB 1e999999999", "a Kubernetes quantity"},
	} {
		for text := range strings.FieldsSeq(tc.texts) {
			assert.ErrorContains(t, tc.target.parse(text), tc.want, text)
		}
	}
}

func TestJoin(t *testing.T) {
	for _, tc := range []struct{ path, key, want string }{
		{"", "defaults", "defaults"},
		{"labels", "example.com/role", "labels.example.com/role"},
		{"labels", "cost centre", "labels.cost centre"},
		{"labels", "", `labels.""`},
		{"labels", "a\u200b", `labels."a\u200b"`},
		{"labels", "TOKEN=abc", "labels.(a key of 9 bytes)"},
		{"labels", "join --token abc", "labels.(a key of 16 bytes)"},
		{"labels", strings.Repeat("a", 318), "labels.(a key of 318 bytes)"},
	} {
		assert.Equal(t, tc.want, Join(tc.path, tc.key))
	}
}
