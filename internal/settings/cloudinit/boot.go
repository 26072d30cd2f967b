package cloudinit

import (
	"slices"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/finding"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/limit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/shell"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/unpack"
)

// boot follows a server's first boot and returns the waits that block it.
func boot(p unpack.Payload, budget *limit.Budget) []finding.Wait {
	server := shell.NewServer(budget)
	waits := runModules(server, p)
	if !slices.ContainsFunc(waits, func(w finding.Wait) bool { return !w.Certain() }) || !budget.HalfLeft() {
		return waits
	}
	// A file that the user data creates is not expected on a new server. A second
	// run knows those files, and so can decide "[ -f /etc/installed ] && exit".
	return runModules(server.Fresh(), p)
}

// runModules keeps the order of cloud-init's modules.
func runModules(server *shell.Server, p unpack.Payload) []finding.Wait {
	runScripts(server, p.Boothooks)
	writeScripts(server, p.Scripts)
	runScripts(server, p.Bootcmd)
	writeFiles(server, p.Files)

	server.BeginFinalStage()
	writeScripts(server, p.Runcmd)
	writeFiles(server, p.DeferredFiles)
	server.RunDirectory(unpack.InstanceScripts + "/vendor")
	for _, frequency := range []string{"per-once", "per-boot", "per-instance"} {
		server.RunDirectory(unpack.SharedScripts + "/" + frequency)
	}
	server.RunDirectory(unpack.InstanceScripts)
	return server.Waits()
}

func runScripts(server *shell.Server, scripts []unpack.Script) {
	for _, s := range scripts {
		server.WriteScript(s.Path, s.Text, s.Source)
		server.Run(s.Path)
	}
}

func writeScripts(server *shell.Server, scripts []unpack.Script) {
	for _, s := range scripts {
		server.WriteScript(s.Path, s.Text, s.Source)
	}
}

func writeFiles(server *shell.Server, files []unpack.File) {
	for _, f := range files {
		server.WriteFile(f.Path, f.Content, f.Executable, f.Append)
	}
}
