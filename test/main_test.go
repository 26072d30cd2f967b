// Package test tries the provider through its exported API alone.
package test

import (
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var twoPools = []string{"0:20:cx23:fsn1:a", "0:20:cpx22:nbg1:b"}
