package shell

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/finding"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

// This file holds what is known of a server while cloud-init runs its user data.

var (
	goalBootFinished = finding.Goal{What: "/var/lib/cloud/instance/boot-finished, which cloud-init writes only after this script has ended"}
	goalResult       = finding.Goal{What: "cloud-init's result.json, which is written only after this script has ended"}
	goalStatusWait   = finding.Goal{What: "cloud-init status --wait, which returns only after this script has ended"}
	goalStatusDone   = finding.Goal{What: "cloud-init status to say done, which it does only after this script has ended"}
	goalClosingLine  = finding.Goal{What: "the line in cloud-init's log that says it has finished, which comes only after this script has ended"}
	goalProcessGone  = finding.Goal{What: "the cloud-init process to exit, which it does only after this script has ended"}
	goalSystemUp     = finding.Goal{What: "systemctl is-system-running to report the end of the boot, which comes only after this script has ended"}
)

const (
	statusFile          = "/run/cloud-init/status.json"
	standardDirectories = "/ /etc /opt /root /tmp /run /srv /home /var /var/tmp /var/lib /var/log /usr /usr/local /usr/bin /usr/sbin /usr/local/bin /usr/local/sbin " +
		"/etc/systemd /etc/systemd/system /run/systemd/system /usr/lib/systemd/system /etc/cloud /run/cloud-init /var/lib/cloud /var/lib/cloud/data " +
		"/var/lib/cloud/instance /var/lib/cloud/instances /var/lib/cloud/instance/scripts " +
		"/var/lib/cloud/scripts/per-boot /var/lib/cloud/scripts/per-instance /var/lib/cloud/scripts/per-once"

	// logStart stands for the unknown content of cloud-init's log, so that grep
	// can recognise it.
	logStart    = textutil.Unknown + "cloud-init" + textutil.Unknown + "\n"
	closingLine = "Cloud-init v. 25.1 finished at Mon, 05 Jan 2026 10:00:00 +0000. Datasource DataSourceHetzner.  Up 60.00 seconds"
	// earlierLines are typical of the log before that. A pattern that matches
	// them is not waiting for the end.
	earlierLines = "Cloud-init v. 25.1 running 'modules:final' at Mon, 05 Jan 2026 09:59:00 +0000\nsetup finished"
)

var statusReport = regexp.MustCompile(`^(?:status: |\{\n  "errors": \[\],\n  "extended_status": ")(?:running|done)`)

// markers are the files that appear only once cloud-init has finished.
var markers = map[string]finding.Goal{
	"/var/lib/cloud/instance/boot-finished": goalBootFinished,
	"/run/cloud-init/result.json":           goalResult,
	"/var/lib/cloud/data/result.json":       goalResult,
}

func standardFile(name string) bool {
	return path.Dir(name) == "/usr/bin" && textutil.OneOf(path.Base(name), installed) ||
		isCloudInitLog(name) || name == statusFile || name == "/etc/cloud/cloud.cfg" || name == "/etc/os-release"
}

func isCloudInitLog(name string) bool {
	return name == "/var/log/cloud-init.log" || name == "/var/log/cloud-init-output.log"
}

func (in *interp) statusFileContent() string {
	return in.either(goalStatusDone,
		`{"v1": {"stage": "modules-final", "modules-final": {"finished": null}}}`,
		`{"v1": {"stage": null, "modules-final": {"finished": 60.0}}}`) + "\n"
}

// systemTool models the programs that know about cloud-init.
func (in *interp) systemTool(st *state, args []string) (status, bool) {
	switch args[0] {
	case "cloud-init":
		return in.cloudInit(st, args)
	case "systemctl":
		return in.systemctl(st, args)
	case "service":
		return in.systemctl(st, []string{"systemctl", textutil.At(args, 2), textutil.At(args, 1)})
	case "pgrep", "pidof":
		if _, names := mixedOptions(args[1:], "-u"); len(names) == 1 && strings.HasSuffix(names[0], "cloud-init") {
			in.print(st, in.either(goalProcessGone, "700\n", ""))
			return truth(!in.reached(goalProcessGone)), true
		}
	case "ps":
		if opts, _ := mixedOptions(args[1:], "-p"); opts.has("-p") {
			return undecided, true
		}
		in.print(st, in.either(goalProcessGone, "root 700 /usr/bin/python3 /usr/bin/cloud-init\n", "")+textutil.Unknown+"\n")
		return passed, true
	}
	return status{}, false
}

func (in *interp) cloudInit(st *state, args []string) (status, bool) {
	opts, words := mixedOptions(args[1:], "-f --file --format")
	if textutil.At(words, 0) != "status" || opts.has("-h --help") {
		return status{}, false
	}
	// Python's argument parser accepts any unique start of an option.
	if opts.has("-w --w --wa --wai --wait") {
		in.hang(st, goalStatusWait)
		in.print(st, "status: done\n")
		return likely, true
	}
	layout := "status: %[1]s\n"
	switch {
	case opts.value("--format") == "json":
		layout = "{\n  \"errors\": [],\n  \"extended_status\": \"%[1]s\",\n  \"status\": \"%[1]s\"\n}\n"
	case opts.has("-l --long") || opts.value("--format") == "yaml":
		layout += "extended_status: %[1]s\nboot_status_code: enabled-by-generator\ndetail: DataSourceHetzner\nerrors: []\nrecoverable_errors: {}\n"
	}
	in.print(st, fmt.Sprintf(layout, in.either(goalStatusDone, "running", "done")))
	return passed, true
}
