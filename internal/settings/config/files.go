package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/document"
)

func (l *loader) readToken() {
	report := l.about("")
	token, from := l.env(EnvToken), EnvToken
	switch path := l.env(EnvTokenFile); {
	case path == "":
	case token != "":
		report.warnf(model.SettingIgnored, "%s is ignored because %s is set", EnvTokenFile, EnvToken)
	default:
		data, ok := l.readFile(EnvTokenFile)
		token, from = strings.TrimSpace(string(document.ToUTF8(data))), l.fileName(EnvTokenFile)
		if ok && token == "" {
			report.errorf(model.ConfigInvalid, "%s is empty", from)
		}
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		report.errorf(model.ConfigInvalid, "%s holds spaces, several lines or characters outside ASCII, or is UTF-16 without a byte order mark; want the token alone", from)
		return
	}
	l.cfg.Token = model.Secret(token)
}

// readFile reads the file that a variable names, and reports a failure.
func (l *loader) readFile(variable string) ([]byte, bool) {
	path := l.env(variable)
	l.cfg.Files = append(l.cfg.Files, path)
	data, err := ReadBounded(path)
	if err != nil {
		l.about("").errorf(model.ConfigInvalid, "%s cannot be read: %v", l.fileName(variable), err)
		return nil, false
	}
	return data, true
}

// ReadBounded leaves the path out of its errors, since that may be a secret in the wrong place.
func ReadBounded(path string) (_ []byte, err error) {
	defer func() {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
	}()
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, document.MaxBytes+1))
	if len(data) > document.MaxBytes {
		return nil, fmt.Errorf("it is larger than %d MiB", document.MaxBytes>>20)
	}
	return data, err
}

// fileName names a file for a message. The variable may hold the token or the
// config itself by mistake, so only what looks like a path is shown.
func (l *loader) fileName(variable string) string {
	path := l.env(variable)
	isPath := strings.HasPrefix(path, "/") || strings.Contains(path, ".") || variable != EnvTokenFile && len(path) < 64
	if !isPath || len(path) > 512 || strings.ContainsAny(path, "\n{") {
		return "the file named by " + variable + " (which must hold a path, not the file's content)"
	}
	return fmt.Sprintf("%s %q", variable, path)
}
