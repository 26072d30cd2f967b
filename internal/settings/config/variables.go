package config

import (
	"errors"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/spelling"
)

// Variables that are read outside the table.
const (
	EnvToken      = "HCLOUD_TOKEN"      //nolint:gosec // A name, not a credential.
	EnvTokenFile  = "HCLOUD_TOKEN_FILE" //nolint:gosec // A name, not a credential.
	EnvConfig     = "HCLOUD_CLUSTER_CONFIG"
	EnvConfigFile = "HCLOUD_CLUSTER_CONFIG_FILE"
	envOverlay    = "HCLOUD_CLUSTER_CONFIG_OVERLAY"
	// EnvHTTPListen is read by the drop-in image and the compiled-in build.
	EnvHTTPListen = "HCLOUD_AUTOSCALER_HTTP_LISTEN"
	envCloudInit  = "HCLOUD_CLOUD_INIT"
	envImage      = "HCLOUD_IMAGE"
	EnvEndpoint   = "HCLOUD_ENDPOINT"
	envTimeout    = "HCLOUD_SERVER_CREATION_TIMEOUT"
)

const defaultCreationTimeout = "5m"

// Variable is an environment variable that Load reads.
type Variable struct {
	Name, Default, Doc string
	// set stores a value, or says what is allowed. It is nil where several
	// variables are read together.
	set func(l *loader, value string) error
}

// Variables lists every variable, in the order of the reference page.
func Variables() []Variable {
	return []Variable{
		{EnvToken, "", "A Hetzner Cloud API token with read and write access. `check` needs only read access, and no token at all with `--offline`.", nil},
		{EnvTokenFile, "", "The path of a file that holds the token. A new token in the file applies without a restart. It is ignored if HCLOUD_TOKEN is set.", nil},
		{EnvEndpoint, "", "Another base URL for the Hetzner API, such as that of a simulator. Use plain http only on loopback, since the token would travel unencrypted.", (*loader).setEndpoint},
		{EnvConfig, "", "The cluster config as JSON or YAML, plain or in base64. It takes precedence over HCLOUD_CLUSTER_CONFIG_FILE.", nil},
		{EnvConfigFile, "", "The path of the cluster config. A change to the file applies without a restart.", nil},
		{envOverlay, "", "A partial cluster config that is merged over the main one. Give its text, plain or in base64, or its path.", nil},
		{envCloudInit, "", "The legacy way to give all pools their user data, plain or in base64. It is ignored if there is a cluster config.", nil},
		{envImage, "", "The image of all pools with HCLOUD_CLOUD_INIT, where it defaults to " + defaultImage + ". With a cluster config, it is used only where that names no image.", nil},
		{"HCLOUD_NETWORK", "", "The id or name of the private network that servers join.",
			func(l *loader, v string) error { l.cfg.Network = v; return nil }},
		{"HCLOUD_FIREWALL", "", "The id or name of one firewall for every server.",
			func(l *loader, v string) error { l.cfg.Firewall = v; return nil }},
		{"HCLOUD_SSH_KEY", "", "The id or name of one SSH key. Without a key, Hetzner emails you a root password for each server.",
			func(l *loader, v string) error { l.cfg.SSHKey = v; return nil }},
		{"HCLOUD_ALLOW_MISSING", "", "A list of any of `network`, `firewall` and `ssh-key`. Normally no server is bought while the resource that one of the three variables above names does not exist. If it is listed here and has never been found, servers are created without it.", (*loader).setAllowMissing},
		{"HCLOUD_PUBLIC_IPV4", "true", "Whether servers get a public IPv4 address.",
			func(l *loader, v string) error { return setBool(&l.cfg.PublicIPv4, v) }},
		{"HCLOUD_PUBLIC_IPV6", "true", "Whether servers get a public IPv6 address.",
			func(l *loader, v string) error { return setBool(&l.cfg.PublicIPv6, v) }},
		{envTimeout, defaultCreationTimeout, "How long the creation of a server may go without progress before the provider deletes the server. 0 means the default.", (*loader).setCreationTimeout},
		{"HCLOUD_READY_TIMEOUT", "10m", "How long a pool waits for a new node to become Ready before the pool counts as unhealthy.", (*loader).setReadyTimeout},
		{"HCLOUD_CLUSTER_NAME", "", "A name that servers are labelled with, so that clusters which share a project leave each other's servers alone. Without it, the provider uses the UID of the namespace `kube-system`.", (*loader).setClusterName},
		{"HCLOUD_SCALE_UP_MODE", string(model.Background), "With `background`, a scale-up returns once Hetzner has answered the orders. With `blocking`, it waits until the servers run, and the autoscaler does nothing else meanwhile.", (*loader).setScaleUpMode},
		{"HCLOUD_REQUEST_RESERVE", "20%", "The percentage of Hetzner's rate limit that the provider leaves to the project's other clients, such as the cloud controller manager. It must be below 100.", (*loader).setRequestReserve},
		{"HCLOUD_INSTANCES_ZONE_LABEL_ENABLED", "true", "Whether new nodes are expected to get a zone label. Give it the same value as in the cloud controller manager, which sets that label.",
			func(l *loader, v string) error { return setBool(&l.cfg.ZoneLabel, v) }},
	}
}

func (l *loader) readVariables() {
	for _, variable := range Variables() {
		if value := l.env(variable.Name); spelling.FloatID(value) {
			l.about("").warnf(model.ConfigInvalid, "%s: %s", variable.Name, spelling.FloatIDAdvice)
		} else if doubt := spelling.DoubtMinutes(value); doubt != "" && strings.HasSuffix(variable.Name, "_TIMEOUT") {
			l.about("").warnf(model.ConfigInvalid, "%s: %s", variable.Name, doubt)
		}
		// The default goes first, so that it stands if the value is bad.
		for _, value := range []string{variable.Default, l.env(variable.Name)} {
			if value == "" || variable.set == nil {
				continue
			}
			if err := variable.set(l, value); err != nil {
				l.about("").errorf(model.ConfigInvalid, "%s: found %s, want %v", variable.Name, spelling.Quote(value), err)
			}
		}
	}
	for _, v := range [][2]string{{"HCLOUD_FIREWALL", "firewalls"}, {"HCLOUD_SSH_KEY", "sshKeys"}} {
		if len(spelling.List(l.env(v[0]))) > 1 {
			l.about("").warnf(model.ConfigInvalid, "%s looks like a list but is read as one name; to use several, set %s in the config's defaults", v[0], v[1])
		}
	}
	if !l.cfg.PublicIPv4 && !l.cfg.PublicIPv6 && l.cfg.Network == "" {
		l.about("").warnf(model.ConfigInvalid, "HCLOUD_PUBLIC_IPV4 and HCLOUD_PUBLIC_IPV6 are both off and HCLOUD_NETWORK is not set; a server with no network cannot start")
	}
}

// checkVariableNames warns of a near miss. Other tools have HCLOUD_* variables of their own.
func (l *loader) checkVariableNames() {
	names := []string{EnvHTTPListen}
	for _, variable := range Variables() {
		names = append(names, variable.Name)
	}
	for _, entry := range slices.Sorted(slices.Values(os.Environ())) {
		name, _, _ := strings.Cut(entry, "=")
		if slices.Contains(names, name) || l.env(name) == "" {
			continue
		}
		upper := strings.ToUpper(name)
		at := slices.IndexFunc(names, func(known string) bool {
			return spelling.Within(2, upper, known) || upper == known+"_ID" || upper == known+"_NAME" || upper == strings.Replace(known, "HCLOUD", "HETZNER", 1)
		})
		if at >= 0 && l.env(names[at]) == "" && names[at] != EnvToken {
			l.about("").warnf(model.UnknownKey, "the variable %s is not known, and is ignored; did you mean %s?", spelling.Quote(name), names[at])
		} else if at := slices.IndexFunc(names, func(known string) bool { return extends(upper, known) }); at >= 0 {
			l.about("").warnf(model.UnknownKey, "the variable %s is not known, and is ignored; only %s is read, and settings for one pool belong in its entry of nodeConfigs",
				spelling.Quote(name), names[at])
		}
	}
}

// extends reports whether name is one of our variables with a word added, such as a pool's name.
// Tokens for other tools are common, and so are endings such as _IMAGE without HCLOUD.
func extends(name, known string) bool {
	ending := strings.TrimPrefix(known, "HCLOUD")
	switch known {
	case EnvToken, EnvTokenFile:
		return false
	case envCloudInit:
		return strings.HasSuffix(name, ending) || strings.HasPrefix(name, known+"_")
	}
	return strings.HasSuffix(name, ending) && strings.Contains(name, "HCLOUD_")
}

func setBool(target *bool, value string) error {
	on, err := spelling.Bool(value)
	if err == nil {
		*target = on
	}
	return err
}

// setEndpoint does not quote the address, which may hold a password.
func (l *loader) setEndpoint(value string) error {
	if u, err := url.Parse(value); err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https") {
		l.cfg.Endpoint = value
		if u.Scheme == "http" && !isLoopback(u.Hostname()) {
			l.about("").warnf(model.ConfigInvalid, "%s uses plain http to another host, so the token and user data travel unencrypted; use https", EnvEndpoint)
		}
		return nil
	}
	l.about("").errorf(model.ConfigInvalid, "%s is not an http or https URL such as https://api.hetzner.cloud/v1", EnvEndpoint)
	return nil
}

func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}

// setCreationTimeout only warns, since upstream runs with any value here.
func (l *loader) setCreationTimeout(value string) error {
	switch timeout, err := spelling.Duration(value); {
	case err != nil:
		l.about("").warnf(model.ConfigInvalid, "%s: found %s, want %v; using %v", envTimeout, spelling.Quote(value), err, defaultCreationTimeout)
	case timeout > 0:
		l.cfg.CreationTimeout = timeout
		if timeout < time.Minute {
			l.about("").warnf(model.ConfigInvalid, "%s is only %v; servers that take longer to start are deleted", envTimeout, timeout)
		}
	}
	return nil
}

func (l *loader) setReadyTimeout(value string) error {
	timeout, err := spelling.Timeout(value)
	if err == nil {
		l.readyTimeout = timeout
	}
	return err
}

func (l *loader) setClusterName(value string) error {
	if len(validation.IsValidLabelValue(value)) > 0 {
		return errors.New(labelValueRule)
	}
	l.cfg.ClusterName = value
	return nil
}

func (l *loader) setAllowMissing(value string) error {
	for word := range strings.FieldsSeq(strings.Join(spelling.List(strings.ToLower(value)), " ")) {
		resource := model.Resource(word)
		if resource != model.Network && resource != model.Firewall && resource != model.SSHKey {
			return errors.New("any of network, firewall and ssh-key, with commas")
		}
		l.cfg.AllowMissing = append(l.cfg.AllowMissing, resource)
	}
	return nil
}

func (l *loader) setScaleUpMode(value string) error {
	mode := model.ScaleUpMode(strings.ToLower(value))
	if mode != model.Background && mode != model.Blocking {
		return errors.New("background or blocking")
	}
	l.cfg.ScaleUpMode = mode
	return nil
}

func (l *loader) setRequestReserve(value string) error {
	percent, marked, err := spelling.Percent(value)
	if err != nil || percent >= 100 {
		return errors.New("a percentage from 0 to below 100, such as 20 or 20%")
	}
	if !marked && percent > 0 && percent < 1 {
		return errors.New("a percentage, not a fraction: 20 for a fifth, or 0.2% if so little is meant")
	}
	l.cfg.RequestReserve = percent / 100
	return nil
}
