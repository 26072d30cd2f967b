// Package shell follows shell code without running it, to find the commands and
// loops that wait for the end of cloud-init.
//
// It is an abstract interpreter. Text that only the server knows is a
// placeholder. An undecided condition takes both branches, and each carries a
// weight: the share of servers expected to take it. A wait is certain only at
// weight 1.
package shell

import (
	"path"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/finding"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/limit"
)

// Server is a new server as its user data sees it. It starts in cloud-init's
// network stage, which runs boothooks and bootcmd.
type Server struct {
	in *interp
	st *state
}

// NewServer returns a server on which nothing has run.
func NewServer(budget *limit.Budget) *Server {
	return &Server{
		in: &interp{
			budget: budget, early: true, scope: scope{process: &process{}, stdin: &input{}},
			parsed: map[string][]*syntax.Stmt{}, stuck: map[string][]wait{}, created: map[string]bool{},
		},
		st: &state{cwd: "/", weight: 1, status: passed},
	}
}

// Fresh returns another new server, on which the files that were created on s
// are expected to be missing until they are written.
func (s *Server) Fresh() *Server {
	next := NewServer(s.in.budget)
	next.in.createdLater = s.in.created
	return next
}

// WriteScript stores a script that messages call by its source, not its path.
func (s *Server) WriteScript(name, text string, source *finding.Source) {
	s.in.put(s.st, name, file{content: text, executable: true, origin: source})
}

// WriteFile writes or appends to a file.
func (s *Server) WriteFile(name, content string, executable, appends bool) {
	s.in.write(s.st, name, content, appends)
	s.in.edit(s.st, name, func(f *file) { f.executable = executable })
}

// BeginFinalStage moves on to the stage that runs runcmd and user scripts.
func (s *Server) BeginFinalStage() {
	s.in.early = false
	clear(s.in.stuck)
}

// Run follows a script. One that fails or never ends does not hide the later ones.
func (s *Server) Run(name string) {
	if end := s.in.runFile(s.st.copy(), name, nil); end != nil {
		s.st.files = end.files
	}
}

// RunDirectory follows the executable files directly in dir, in the order of their names.
func (s *Server) RunDirectory(dir string) {
	for _, name := range s.in.below(s.st, dir) {
		if f, _ := s.in.lookup(s.st, name); f.executable && path.Dir(name) == dir {
			s.Run(name)
		}
	}
}

// Waits returns the waits found so far.
func (s *Server) Waits() []finding.Wait {
	waits := make([]finding.Wait, len(s.in.waits))
	for i, w := range s.in.waits {
		waits[i] = w.Wait
	}
	return waits
}
