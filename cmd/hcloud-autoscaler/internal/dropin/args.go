package dropin

import (
	goflag "flag"
	"math"
	"slices"
	"strconv"
	"strings"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
)

// arguments is the autoscaler's command line, as far as the provider cares.
type arguments struct {
	// stockOnly is set when the provider has no part to play: for --help, for another
	// cloud, and for a mistake that the stock binary will report.
	stockOnly   bool
	nodes       []string
	cloudConfig string
	kubeconfig  string
	namespace   string
	address     string
	expander    string
	verbosity   uint8
	// autoscaler holds the flags that bind the provider too.
	autoscaler hetzner.AutoscalerFlags
	// variables holds those that were given as flags.
	variables config.Flags
	// passed holds all but those, --cloud-provider, --cloud-config and --nodes, unchanged.
	passed []string
}

// parseArguments follows the autoscaler's parser: a value comes after = or as the
// next argument, _ means -, the last of a repeated flag wins, and -- ends the
// flags. It cannot use that parser, since the set of flags differs by version.
func parseArguments(args []string) arguments {
	a := arguments{address: ":8085", expander: "least-waste", autoscaler: hetzner.StockAutoscalerFlags(), variables: config.Flags{}}
	provider, verbosity := "hetzner", ""
	read := map[string]*string{"kubeconfig": &a.kubeconfig, "namespace": &a.namespace, "address": &a.address, "expander": &a.expander, "v": &verbosity}
	ours := goflag.NewFlagSet("", goflag.ContinueOnError)
	a.variables.Register(ours)
	shared := goflag.NewFlagSet("", goflag.ContinueOnError)
	a.autoscaler.Register(shared)
	var node string
	taken := map[string]*string{"cloud-provider": &provider, "cloud-config": &a.cloudConfig, "nodes": &node}

	for len(args) > 0 && args[0] != "--" {
		flag, value, inline := splitFlag(args[0])
		if flag == "help" {
			return arguments{stockOnly: true}
		}
		if variable := ours.Lookup(flag); variable != nil {
			// A boolean flag needs no value.
			if args = args[1:]; !inline && len(args) > 0 && !strings.HasPrefix(args[0], "--") {
				value, args = args[0], args[1:]
			} else if !inline && isSwitch(variable) {
				value = "true"
			}
			_ = variable.Value.Set(value) // It takes any text.
			continue
		}
		target, take := taken[flag]
		if !take {
			target = read[flag]
		}
		binding, width := shared.Lookup(flag), 1
		switch {
		case inline || (target == nil && binding == nil):
		case binding != nil && isSwitch(binding): // It never takes the next argument.
			value = "true"
		case len(args) < 2:
			return arguments{stockOnly: true}
		default:
			value, width = args[1], 2
		}
		if target != nil {
			*target = value
		}
		if binding != nil {
			_ = binding.Value.Set(value) // The stock binary gets a bad value too, and reports it.
		}
		if flag == "nodes" {
			a.nodes = append(a.nodes, node)
		}
		if !take {
			a.passed = append(a.passed, args[:width]...)
		}
		args = args[width:]
	}
	if provider != "hetzner" {
		return arguments{stockOnly: true}
	}
	a.passed = append(a.passed, args...)
	if level, err := strconv.ParseUint(verbosity, 10, 31); err == nil {
		a.verbosity = uint8(min(level, math.MaxUint8)) //nolint:gosec // Bounded just here.
	}
	return a
}

func isSwitch(flag *goflag.Flag) bool {
	value, ok := flag.Value.(interface{ IsBoolFlag() bool })
	return ok && value.IsBoolFlag()
}

// usesOwnGRPCExpander is true if the autoscaler's one place for such an expander is taken.
func (a arguments) usesOwnGRPCExpander() bool {
	return slices.Contains(strings.Split(a.expander, ","), "grpc")
}

// withFlags returns the arguments to pass on, with flags that override the user's.
func (a arguments) withFlags(flags ...string) []string {
	end := slices.Index(a.passed, "--")
	if end < 0 {
		end = len(a.passed)
	}
	return slices.Insert(slices.Clone(a.passed), end, flags...)
}

// splitFlag returns no name for an argument that is not a flag.
func splitFlag(arg string) (flag, value string, inline bool) {
	if long, ok := strings.CutPrefix(arg, "--"); ok {
		flag, value, inline = strings.Cut(long, "=")
		return strings.ReplaceAll(flag, "_", "-"), value, inline
	}
	if rest, ok := strings.CutPrefix(arg, "-v"); ok {
		return "v", strings.TrimPrefix(rest, "="), rest != ""
	}
	if strings.HasPrefix(arg, "-h") {
		return "help", "", false
	}
	return "", "", false
}
