package cloudinit

// status is what is known of an exit code.
type status int

const (
	undecided status = iota
	// likely is the status of an ordinary command such as apt-get, which is presumed to succeed.
	likely
	passed
	failed
)

func statusOf(holds bool) status {
	if holds {
		return passed
	}
	return failed
}

func (s status) not() status {
	if s == passed || s == failed {
		return statusOf(s == failed)
	}
	return undecided
}

func (s status) or(other status) status {
	if s == passed || other == passed || s == failed && other == failed {
		return statusOf(s == passed || other == passed)
	}
	return undecided
}

// jumps is a set of ways to leave a list of statements early.
type jumps uint8

const (
	continues jumps = 1 << iota
	breaks
	breaksOuter
	returns
	exits
	// aborts is an exit with an error. It ends a loop, but casts no doubt on
	// the statements after it, since a node that aborts does not join either.
	aborts
)

// result is what the walk has learned about a statement.
type result struct {
	status status
	output string
	// jumps holds those that the statement may take, and jumped is set if it always takes one.
	jumps  jumps
	jumped bool
}

// opaque is the result of a command of which nothing is known.
var opaque = result{output: unknown + "\n"}

func jump(to jumps) result { return result{jumps: to, jumped: true} }

// then joins the results of two statements that run in turn.
func (r result) then(next result) result {
	if r.jumps != 0 {
		next.status = undecided
	}
	next.output, next.jumps = r.output+next.output, r.jumps|next.jumps
	if len(next.output) > maxText {
		next.output = opaque.output
	}
	return next
}

// catch ends the given jumps, at the end of the loop, function or shell that they leave.
func (r result) catch(caught jumps) result {
	if r.jumps&caught != 0 && !r.jumped {
		r.status = undecided
	}
	r.jumped = r.jumped && r.jumps&caught == 0
	r.jumps &^= caught
	return r
}
