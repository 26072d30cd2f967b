package sim

import (
	"strings"
	"time"
)

// Order is an accepted create.
type Order struct {
	Name, ServerType, Location string
	Labels                     map[string]string
}

// Fate is what will happen to one server. The zero value is a healthy one.
type Fate struct {
	// Fail is the command whose action fails, in the create or when asked for later.
	Fail Command
	// FailCode is that action's error code, action_failed by default.
	FailCode string
	// FailOnce lets the command work when it is tried again.
	FailOnce bool
	// Hang is the command whose action never ends.
	Hang Command
	// BootTime replaces that of the Options, and gets no jitter.
	BootTime time.Duration
	// Extra adds an action to the create's reply. Fail and Hang may name it.
	Extra Command
	// FailedDeletes is how many delete actions fail, each bringing the server back.
	FailedDeletes int
}

// SetFate has decide choose the fate of each server created from now on. Nil
// makes them all healthy. Calls of decide never overlap.
func (c *Cloud) SetFate(decide func(Order) Fate) {
	defer c.enter().Unlock()
	c.fate = decide
}

// First gives a fate to the first n servers whose name starts with prefix.
func First(n int, prefix string, fate Fate) func(Order) Fate {
	return func(o Order) Fate {
		if n <= 0 || !strings.HasPrefix(o.Name, prefix) {
			return Fate{}
		}
		n--
		return fate
	}
}
