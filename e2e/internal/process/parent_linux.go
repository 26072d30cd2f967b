package process

import "syscall"

// dieWithParent keeps a test that times out from leaving its cluster running.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
