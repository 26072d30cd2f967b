package config

import (
	"flag"
	"strings"
)

// FlagName is the flag that stands for a variable, as hcloud-network does for HCLOUD_NETWORK.
func FlagName(variable string) string { return strings.ToLower(strings.ReplaceAll(variable, "_", "-")) }

// Flags holds variables that were given as flags, for installers that can set no variable.
type Flags map[string]string

// Register adds a flag for each variable but the token, which any process on the host could read there.
func (f Flags) Register(set *flag.FlagSet) {
	for _, v := range append(Variables(), Variable{Name: EnvHTTPListen}) {
		if v.Name != EnvToken {
			set.Var(variableFlag{f, v}, FlagName(v.Name), "sets "+v.Name)
		}
	}
}

// Over returns a look-up in which the flags win over the variables.
func (f Flags) Over(getenv func(string) string) func(string) string {
	return func(name string) string {
		if value, given := f[name]; given {
			return value
		}
		return getenv(name)
	}
}

type variableFlag struct {
	values   Flags
	variable Variable
}

// String is empty because the autoscaler logs every flag's value, and some hold user data.
func (variableFlag) String() string { return "" }

func (f variableFlag) Set(value string) error {
	f.values[f.variable.Name] = value
	return nil
}

func (f variableFlag) IsBoolFlag() bool { return f.variable.Default == "true" }
