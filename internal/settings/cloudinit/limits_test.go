package cloudinit

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// costly holds user data that would take without end if it were followed in full.
func costly() map[string]string {
	const sh = "#!/bin/bash\n"
	many := strings.Repeat
	big := "a=x\n" + many("a=$a$a\n", 17)
	calls, aliases, nested := "f0() { :; }\n", "#cloud-config\na0: &a0 {x: y}\n", waitScript
	for i := 1; i <= 20; i++ {
		calls += fmt.Sprintf("f%d() { f%[2]d; f%[2]d; f%[2]d; }\n", i, i-1)
		aliases += fmt.Sprintf("a%d: &a%[1]d {<<: [%s]}\n", i, many(fmt.Sprintf("*a%d,", i-1), 9))
		nested = fmt.Sprintf("MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=b%d\n\n--b%[1]d\n%s", i, nested)
	}
	return map[string]string{
		"gzip bomb":     gz(sh + many("#", 8<<20)),
		"nested parts":  nested,
		"many parts":    multipart(many("#!/bin/sh\n--B\n", 500)),
		"merge keys":    aliases + "<<: *a20",
		"call tree":     sh + calls + "f20",
		"brackets":      sh + many("( ", 100_000),
		"substitutions": sh + many("$(", 100_000),
		"long chain":    sh + many("a && ", 40_000) + "b",
		"long sum":      sh + "echo $((" + many("1+", 100_000) + "1))",
		"nested loops":  sh + many("for i in a b c d e f g h; do ", 12) + "x=$i; " + many("done; ", 12),
		"big copies":    sh + big + many("b=${a}1; echo $b > /f$RANDOM; ", 2000),
		"big list":      sh + "a='x '\n" + many("a=$a$a\n", 16) + many("echo $a $a; ", 2000),
		"big heredoc":   sh + big + "cat <<E\n" + many("$a", 5000) + "\nE",
	}
}

func TestLimitsEndInAWarning(t *testing.T) {
	for name, userData := range costly() {
		t.Run(name, func(t *testing.T) {
			findings := lint(userData)
			assert.Contains(t, findings, Finding{Kind: Syntax, Message: overLimit})
		})
	}
	findings := lint(costly()["call tree"])
	require.Len(t, findings, 1)
	assert.False(t, findings[0].Certain)
	assert.Contains(t, findings[0].Message, "not checked")
}

func TestWorkOnAllPoolsIsBounded(t *testing.T) {
	linter := Linter{spent: maxTotalSteps - maxSteps/2}
	assert.Equal(t, []Finding{{Kind: Syntax, Message: overLimit}}, linter.Lint([]byte(costly()["call tree"])))
	assert.Equal(t, []Finding{{Kind: Syntax, Message: overTotal}}, linter.Lint([]byte(waitScript)))
}

func TestWaitBeforeALimitIsKept(t *testing.T) {
	expect(t, waitScript+costly()["call tree"], hangs)
}

func BenchmarkCostly(b *testing.B) {
	for name, userData := range costly() {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				lint(userData)
			}
		})
	}
}

func FuzzLint(f *testing.F) {
	for _, c := range loadCases(f) {
		f.Add([]byte(c.userData))
	}
	f.Fuzz(func(t *testing.T, userData []byte) {
		before := string(userData)
		// Far above any real run: this catches a missing limit, not slowness.
		watchdog := time.AfterFunc(time.Minute, func() { panic("Lint does not end") })
		defer watchdog.Stop()
		findings := new(Linter).Lint(userData)
		require.Equal(t, before, string(userData))
		require.Equal(t, findings, new(Linter).Lint(userData))
		for _, finding := range findings {
			require.NotEqual(t, internalFault, finding.Message)
			require.True(t, utf8.ValidString(finding.Message))
			require.NotContains(t, finding.Message, "\n")
		}
	})
}
