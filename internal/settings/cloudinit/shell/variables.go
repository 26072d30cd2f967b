package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/limit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/snap/bin"

// variable looks a name up. cloud-init's environment is nearly empty, so a
// variable that nothing sets is known to be unset.
func (in *interp) variable(st *state, name string) (variable, bool) {
	if n, err := strconv.Atoi(name); err == nil && n > 0 {
		if !st.args.list {
			return st.args, true
		}
		in.budget.Read(st.args.text)
		args := st.args.items()
		return variable{text: textutil.At(args, n-1)}, n <= len(args)
	}
	switch name {
	case "@", "*":
		return st.args, st.args.text != ""
	case "#":
		return variable{text: st.args.count()}, true
	case "?":
		return variable{text: st.status.text()}, true
	case "$":
		return variable{text: in.process.pid}, true
	case "BASH_SOURCE":
		return variable{text: in.script}, true
	case "0":
		return variable{text: in.process.name}, true
	case "PWD":
		return variable{text: st.cwd}, true
	case "SECONDS", "RANDOM", "SRANDOM", "EPOCHSECONDS", "EPOCHREALTIME", "LINENO", "PIPESTATUS":
		return variable{text: textutil.Unknown}, true
	}
	if v, ok := st.vars.get(name); ok {
		return v, true
	}
	switch name {
	case "PATH":
		return variable{text: defaultPath, exported: true}, true
	case "UID", "EUID":
		return variable{text: "0"}, true
	case "OPTIND":
		return variable{text: "1"}, true
	case "SHELL":
		return variable{text: "/bin/sh"}, true
	case "HOME":
		return variable{text: "/root"}, true
	}
	if st.opaque || strings.HasPrefix(name, "BASH") ||
		textutil.OneOf(name, "- _ HOSTNAME HOSTTYPE OSTYPE PPID SHLVL USER LOGNAME LANG TERM OLDPWD OPTARG FUNCNAME INSTANCE_ID INVOCATION_ID ID ID_LIKE NAME PRETTY_NAME VERSION VERSION_ID VERSION_CODENAME DISTRIB_ID DISTRIB_RELEASE DISTRIB_CODENAME") {
		return variable{text: textutil.Unknown}, true
	}
	return variable{}, false
}

func (v variable) count() string {
	if !textutil.Known(v.text) {
		return textutil.Unknown
	}
	return strconv.Itoa(len(v.items()))
}

func (in *interp) value(st *state, name string) string {
	v, _ := in.variable(st, name)
	first, _, _ := strings.Cut(v.text, "\x00")
	return first
}

// environment is the value of a variable as a program sees it.
func (in *interp) environment(st *state, name string) string {
	v, _ := in.variable(st, name)
	switch {
	case v.text == textutil.Unknown || !syntax.ValidName(name) || !in.budget.Read(v.text) || len(v.text) > maxPattern:
		return textutil.Unknown
	case v.exported:
		return v.text
	}
	return ""
}

func (in *interp) set(st *state, name, text string) { in.store(st, name, variable{text: text}) }

func (in *interp) store(st *state, name string, v variable) {
	if !in.budget.Read(v.text) || len(v.text) > limit.Text {
		v = variable{text: textutil.Unknown, exported: v.exported}
	}
	old, _ := st.vars.get(name)
	v.exported = v.exported || old.exported || st.allexport || name == "PATH"
	st.vars = st.vars.with(in.budget, name, v)
}

// export sets a variable that is given as NAME=value.
func (in *interp) export(st *state, assignment string) {
	if name, value, ok := strings.Cut(assignment, "="); ok {
		in.store(st, name, variable{text: value, exported: true})
	}
}

// assigned is the value that a gives its variable.
func (in *interp) assigned(st *state, a *syntax.Assign) variable {
	old, isSet := st.vars.get(a.Name.Value)
	switch {
	case a.Index != nil:
		in.text(st, a.Value)
		return variable{text: textutil.Unknown}
	case a.Array != nil:
		var items []string
		if a.Append && isSet {
			items = old.items()
		}
		for _, element := range a.Array.Elems {
			if element.Index != nil || element.Value == nil || len(items) > maxFields {
				return variable{text: textutil.Unknown}
			}
			items = append(items, in.fields(st, element.Value)...)
		}
		return listOf(items)
	case a.Append && parseNumber(old.text).known:
		// This is a sum if the variable was declared an integer.
		in.text(st, a.Value)
		return variable{text: textutil.Unknown}
	case a.Append:
		return variable{text: in.value(st, a.Name.Value) + in.text(st, a.Value)}
	}
	return variable{text: in.text(st, a.Value)}
}

func shadow(st *state, shadowed map[string]*variable, name string) {
	if _, done := shadowed[name]; done {
		return
	}
	shadowed[name] = nil
	if v, ok := st.vars.get(name); ok {
		shadowed[name] = &v
	}
}

func (in *interp) unshadow(st *state, shadowed map[string]*variable) {
	if st == nil || len(shadowed) == 0 {
		return
	}
	st.vars = st.vars.changed(in.budget, func(vars map[string]variable) {
		for name, v := range shadowed {
			if delete(vars, name); v != nil {
				vars[name] = *v
			}
		}
	})
}

// declare is export, local, readonly, declare and typeset.
func (in *interp) declare(st *state, cmd *syntax.DeclClause) {
	flags := ""
	for _, a := range cmd.Args {
		if a.Name != nil {
			in.declareOne(st, cmd.Variant.Value, flags, a)
			continue
		}
		for _, word := range in.fields(st, a.Value) {
			if strings.HasPrefix(word, "-") {
				flags += word
			} else if name, value, ok := strings.Cut(word, "="); ok && textutil.Known(name) {
				quoted := &syntax.Word{Parts: []syntax.WordPart{&syntax.SglQuoted{Value: value}}}
				in.declareOne(st, cmd.Variant.Value, flags, &syntax.Assign{Name: &syntax.Lit{Value: name}, Value: quoted})
			} else if textutil.Known(word) {
				in.declareOne(st, cmd.Variant.Value, flags, &syntax.Assign{Name: &syntax.Lit{Value: word}, Naked: true})
			} else {
				st.opaque = true
			}
		}
	}
}

func (in *interp) declareOne(st *state, variant, flags string, a *syntax.Assign) {
	name := a.Name.Value
	if strings.ContainsAny(flags, "fF") {
		if f, ok := st.funcs.get(name); ok && variant == "export" {
			f.exported = true
			st.funcs = st.funcs.with(in.budget, name, f)
		}
		return
	}
	local := in.frame != nil && textutil.OneOf(variant, "local declare typeset") && !strings.Contains(flags, "g")
	v, _ := in.variable(st, name)
	switch {
	case strings.ContainsAny(flags, "An"):
		v = variable{text: textutil.Unknown}
	case !a.Naked:
		v = in.assigned(st, a)
	case local:
		v = variable{list: strings.Contains(flags, "a")}
	}
	if local {
		shadow(st, in.frame.shadowed, name)
	}
	v.exported = v.exported || variant == "export" || strings.Contains(flags, "x")
	in.store(st, name, v)
}
