package dropin

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestStartedAs(t *testing.T) {
	for argv0, want := range map[string]bool{
		"./cluster-autoscaler":                 true,
		"/cluster-autoscaler":                  true,
		"cluster-autoscaler":                   true,
		"cluster-autoscaler.exe":               true,
		"./cluster-autoscaler.stock":           false,
		"cluster-autoscaler/hcloud-autoscaler": false,
		"":                                     false,
	} {
		assert.Equal(t, want, StartedAs(argv0), argv0)
	}
}
