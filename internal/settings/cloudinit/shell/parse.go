package shell

import (
	"errors"
	"io"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/limit"
)

// maxParserFrames is far above what any real script needs.
const maxParserFrames = 10_000

var errTooDeep = errors.New("nested too deeply")

// parse returns the statements before the first syntax error, which are those
// that a shell runs.
func (in *interp) parse(text string) []*syntax.Stmt {
	if !in.budget.Read(text) || !in.budget.Within(len(text) <= limit.Text) {
		return nil
	}
	if list, ok := in.parsed[text]; ok {
		return list
	}
	// The parser refuses these, and shells do not mind them.
	clean := strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "?")
	var best []*syntax.Stmt
	for _, dialect := range []syntax.LangVariant{syntax.LangBash, syntax.LangPOSIX} {
		if !in.budget.Spend(20 + len(text)/2) {
			break
		}
		list, err := parseAs(clean, dialect)
		if len(list) > len(best) {
			best = list
		}
		if err == nil || !in.budget.Within(!errors.Is(err, errTooDeep)) {
			break
		}
	}
	in.parsed[text] = best
	return best
}

func parseAs(text string, dialect syntax.LangVariant) (list []*syntax.Stmt, err error) {
	for s, problem := range syntax.NewParser(syntax.Variant(dialect)).StmtsSeq(shallowReader{strings.NewReader(text)}) {
		if err == nil {
			if err = problem; err == nil {
				list = append(list, s)
			}
		}
	}
	return list, err
}

// shallowReader stops the parser, which recurses without a limit of its own,
// before a long run of opening brackets can exhaust the stack.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(buffer []byte) (int, error) {
	var caller [1]uintptr
	if runtime.Callers(maxParserFrames, caller[:]) > 0 {
		return 0, errTooDeep
	}
	return r.Reader.Read(buffer)
}
