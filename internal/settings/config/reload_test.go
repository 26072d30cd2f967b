package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

const inUse = images + `defaults: {serverType: cx23, location: fsn1}
nodeConfigs:
  db:
    maxSize: 3
  web:
    maxSize: 12
    cloudInit: |
      #!/bin/sh
      install
      join
`

func edited(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(inUse) }

func cutAfter(text, end string) string {
	before, _, _ := strings.Cut(text, end)
	return before + end
}

func reloadText(t *testing.T, last, next string) (*model.Config, error) {
	t.Helper()
	read := func(text, token string) *model.Config {
		env := vars{EnvConfigFile: writeFile(t, text), EnvToken: token}
		return Load(Source{Getenv: func(name string) string { return env[name] }})
	}
	before := read(last, "old")
	require.NoError(t, Fatal(before))
	cfg, err := Reload(before, read(next, "new"))
	assert.Equal(t, "new", string(cfg.Token), "the token always applies")
	return cfg, err
}

func maxSizes(cfg *model.Config) string {
	var sizes []string
	for _, p := range cfg.Pools {
		sizes = append(sizes, fmt.Sprintf("%s=%d", p.Name, p.MaxSize))
	}
	return strings.Join(sizes, " ")
}

func TestReloadAcceptsDeliberateEdits(t *testing.T) {
	crlf, short, odd := edited("\n", "\r\n"), cutAfter(inUse, "12\n"), edited("nodeConfigs", "colour: red\nnodeConfigs")
	for name, tc := range map[string]struct{ last, next, want string }{
		"unchanged":                {inUse, inUse, "db=3 web=12"},
		"12 to 1":                  {inUse, edited("12", "1"), "db=3 web=1"},
		"12 to 1 on the last line": {short, strings.Replace(short, "12", "1", 1), "db=3 web=1"},
		"CRLF":                     {crlf, strings.Replace(crlf, "12", "1", 1), "db=3 web=1"},
		"to CRLF":                  {inUse, edited("\n", "\r\n", "12", "1"), "db=3 web=1"},
		"from CRLF":                {crlf, edited("12", "1"), "db=3 web=1"},
		"end marked":               {inUse, short + "# end\n", "db=3 web=12"},
		"pool removed":             {inUse, edited("  db:\n    maxSize: 3\n", ""), "web=12"},
		"old unknown key":          {odd, strings.Replace(odd, "12", "20", 1), "db=3 web=20"},
	} {
		t.Run(name, func(t *testing.T) {
			cfg, err := reloadText(t, tc.last, tc.next)
			require.NoError(t, err)
			assert.Equal(t, tc.want, maxSizes(cfg))
		})
	}
}

func TestReloadRefusesCutOffFiles(t *testing.T) {
	for _, last := range []string{inUse, edited("\n", "\r\n")} {
		for _, end := range []string{"maxSize: 1", "maxSize: 12", "install", "jo"} {
			cfg, err := reloadText(t, last, cutAfter(last, end))
			require.ErrorIs(t, err, errCutOff, end)
			assert.Equal(t, "db=3 web=12", maxSizes(cfg))
			assert.Equal(t, "#!/bin/sh\ninstall\njoin\n", string(cfg.Pools[1].UserData))
		}
	}
}

func TestReloadKeepsWhatIsInDoubt(t *testing.T) {
	for name, tc := range map[string]struct{ next, mention, want string }{
		"no pool":             {cutAfter(inUse, "nodeConfigs:\n"), "no pool", "db=3 web=12"},
		"bad YAML":            {edited("12", "[20"), "line", "db=3 web=12"},
		"new key at the top":  {edited("12", "20", "nodeConfigs", "colour: red\nnodeConfigs"), "colour", "db=3 web=12"},
		"new key in a pool":   {edited("12", "20", "maxSize: 3", "maxSize: 5\n    lables: {}"), "pool db", "db=3 web=20"},
		"error in a pool":     {edited("12", "20", "maxSize: 3", "maxSize: 5\n    maxPods: many"), "pool db", "db=3 web=20"},
		"error in a new pool": {edited("12", "20", "  db:", "  ci: {maxSize: 1, maxPods: many}\n  db:"), "pool ci", "db=3 web=20"},
	} {
		t.Run(name, func(t *testing.T) {
			cfg, err := reloadText(t, inUse, tc.next)
			require.ErrorContains(t, err, tc.mention)
			assert.Equal(t, tc.want, maxSizes(cfg))
			assert.Empty(t, cfg.Findings)
		})
	}
}

func TestReloadKeepsTheTokenIfThereIsNoNewOne(t *testing.T) {
	cfg, err := Reload(load(web(""), vars{EnvToken: "old"}, webFlag), load("", nil))
	require.ErrorContains(t, err, "no cluster config")
	assert.Equal(t, "old", string(cfg.Token))
}
