package cloudinit

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Swapping whole words keeps most scripts parsable, so it reaches commands with
// missing and odd arguments far sooner than changing bytes does.
func TestMutatedCasesDoNotPanic(t *testing.T) {
	cases := loadCases(t)
	vocabulary := []string{"", `""`, "-", "--", "-1", "99999999999", "$x", "$(x)", `"$@"`, "${@:9}", "${a[-1]}", ";", "&", "|", "\\"}
	for _, c := range cases {
		vocabulary = append(vocabulary, strings.Fields(c.userData)...)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		words := strings.Split(cases[random.IntN(len(cases))].userData, " ")
		for range 1 + random.IntN(3) {
			pool := vocabulary
			if random.IntN(2) == 0 {
				pool = vocabulary[:15]
			}
			words[random.IntN(len(words))] = pool[random.IntN(len(pool))]
		}
		userData := strings.Join(words, " ")
		require.NotContains(t, lint(userData), Finding{Kind: Syntax, Message: internalFault}, userData)
	}
}
