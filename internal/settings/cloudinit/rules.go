package cloudinit

import "regexp"

// This file lists what the walker looks for. To add a rule, add a row to one of
// its tables, a case to testdata/cases and a line to docs/user-data.md.

// goal is an event that cannot happen while cloud-init runs the user data.
type goal struct {
	// awaits completes "… waits for", and doubt, if the event may come after all, completes "unless …".
	awaits, doubt string
}

// effect is what a command does as long as cloud-init runs the user data.
type effect int

const (
	blocks effect = iota
	succeeds
	fails
	reboots
)

const (
	options    = `(-\S+ )*`
	readsFile  = `^(test -[efrs]|(ls|cat|stat|head|tail)( .*)?|(grep|jq) ` + options + `[^-].*) `
	statusLine = `cloud-init ` + options + `status`
	waitFlag   = `( .*)? (--wait|-l?wl?)( |$)`
	finalStage = `cloud-final(\.service)?( -\S+)*$`

	statusDone = "cloud-init status to say done"
	finalEnds  = "cloud-final.service to finish"
	bootEnds   = "systemctl is-system-running to report the end of the boot"
)

var re = regexp.MustCompile

// commandRules describe the commands whose outcome is fixed until cloud-init ends. A loop that has no
// way out given that outcome is a wait. The first rule counts that matches the program's name and its
// expanded arguments. Wrappers such as sudo are gone by then, and [ -f x ] reads "test -f x".
var commandRules = []struct {
	line           *regexp.Regexp
	effect         effect
	prints, awaits string
}{
	{re(`^` + statusLine + waitFlag), blocks, "status: done\n", "cloud-init status --wait to return"},
	{re(`^timeout ` + options + `\S+ ` + statusLine + waitFlag), fails, "", "cloud-init status --wait to return"},
	{re(`^` + statusLine + `$`), succeeds, "status: running\n", statusDone},
	{re(`^` + statusLine + ` (-l|--long|--format[ =]yaml)$`), succeeds, "status: running\nerrors: []\n", statusDone},
	{re(`^` + statusLine + ` --format[ =]json$`), succeeds, `{"errors": [], "status": "running"}` + "\n", statusDone},
	{re(readsFile + `/var/lib/cloud/(instance|instances/[^/ ]+)/boot-finished$`), fails, "", "/var/lib/cloud/instance/boot-finished to exist"},
	{re(readsFile + `((/var)?/run/cloud-init|/var/lib/cloud/data)/result\.json$`), fails, "", "cloud-init's result.json to exist"},
	{re(`^grep .*([Cc]loud-init.*finished|finished at).* /var/log/cloud-init(-output)?\.log$`), fails, "", "cloud-init to log that it has finished"},
	{re(`^(pgrep|pidof) (-[fxa]+ )*(/usr/bin/)?cloud-init$`), succeeds, "700\n", "the cloud-init process to exit"},
	{re(`^systemctl ` + options + `(is-system-running ` + options + `--wait|--wait is-system-running)`), blocks, "running\n", bootEnds},
	{re(`^systemctl (-q |--quiet )?is-system-running`), fails, "starting\n", bootEnds},
	{re(`^systemctl ` + options + `is-active ` + options + finalStage), fails, "activating\n", finalEnds},
	{re(`^systemctl status ` + finalStage), fails, "Active: activating (start)\n", finalEnds},
	{re(`^systemctl show (-p |--property=)ActiveState --value ` + finalStage), succeeds, "activating\n", finalEnds},
	{re(`^systemctl show (-p |--property=)SubState --value ` + finalStage), succeeds, "start\n", finalEnds},
	{re(`^systemd-run .*--(no-block|on-)`), succeeds, "", ""},
	{re(`^systemd-run .*(-p |--property[ =])After=[\w. -]*(cloud-final\.service|cloud-init\.target)`), blocks, "", "a unit that is ordered after cloud-init to start"},
	{re(`^((command -v|which|type) |test -[efx] /usr/bin/)cloud-init$`), succeeds, "/usr/bin/cloud-init\n", ""},
	{re(`^(command -v|which|type) timeout$`), succeeds, "/usr/bin/timeout\n", ""},
	{re(`^((systemctl )?(reboot|poweroff|halt)( |$)|shutdown ` + options + `(now|\+?0)( |$)|(tel)?init [06]$)`), reboots, "", ""},
}

// stageRules list the units that are reached only after a script has ended. The first rule
// that has the unit counts. One that is earlyOnly holds for bootcmd and boothooks alone.
var stageRules = []struct {
	units     string
	earlyOnly bool
	doubt     string
}{
	{"cloud-final.service cloud-init.target", false, ""},
	{"cloud-init.service cloud-init-network.service cloud-config.service cloud-config.target network-online.target multi-user.target", true, ""},
	{"multi-user.target graphical.target default.target", false, "its image reaches that target first, as Ubuntu and Debian do, and MicroOS and CentOS do not"},
	{"sysinit.target basic.target", true, "its image reaches that target first, which Ubuntu and Debian do not"},
}

// textRules see every script and every entry of write_files, whether it runs or not.
var textRules = []func(file, *budget) []Finding{shellSyntax, kubeletLabels}
