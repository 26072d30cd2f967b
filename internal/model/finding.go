package model

import (
	"slices"
	"strings"
)

// Severity says whether a finding makes `check` fail.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Code names a kind of finding. Scripts match on it, so it never changes.
type Code string

// Codes of findings that need no API.
const (
	ConfigInvalid     Code = "config-invalid"
	NodesInvalid      Code = "nodes-invalid"
	UnknownKey        Code = "unknown-key"
	LegacyIgnored     Code = "legacy-ignored"
	ImageDefault      Code = "image-default"
	ImageMissing      Code = "image-missing"
	PoolConfigMissing Code = "pool-config-missing"
	PoolConfigUnused  Code = "pool-config-unused"
	UserDataTooLarge  Code = "user-data-too-large"
	LabelInvalid      Code = "label-invalid"
	TaintInvalid      Code = "taint-invalid"
	CloudInitDeadlock Code = "cloud-init-deadlock"
	CloudInitSyntax   Code = "cloud-init-syntax"
	SettingIgnored    Code = "setting-ignored"
	UserDataUnfilled  Code = "user-data-unfilled"
)

// Finding is one problem of a configuration.
type Finding struct {
	Severity Severity `json:"severity"`
	Code     Code     `json:"code"`
	// Pool is empty when the finding concerns no single pool.
	Pool    string `json:"pool,omitempty"`
	Message string `json:"message"`
	// LikelyKey is what an unknown key was probably meant to be.
	LikelyKey string `json:"-"`
}

// Findings is a list of problems in the order in which they were found.
type Findings []Finding

// AboutUserData reports whether the finding rests on reading the user data. Such an
// error limits its pool to one server at a time, where any other stops it.
func (f Finding) AboutUserData() bool {
	return f.Code == CloudInitDeadlock || f.Code == CloudInitSyntax || f.Code == UserDataUnfilled
}

// With adds those of the other findings that are new.
func (fs Findings) With(others Findings) Findings {
	for _, f := range others {
		if !slices.Contains(fs, f) {
			fs = append(fs, f)
		}
	}
	return fs
}

// Join returns the messages of the findings that match, as one text.
func (fs Findings) Join(match func(Finding) bool) string {
	var messages []string
	for _, f := range fs {
		if match(f) {
			messages = append(messages, f.Message)
		}
	}
	return strings.Join(messages, "; ")
}

// Problems sums up the findings on one pool's settings.
type Problems struct {
	Errors, UserDataErrors, UserDataWarnings string
	// MinimumUnknown keeps the pool from shrinking, since a mistake may have hidden its minimum.
	MinimumUnknown bool
}

// ProblemsOf sums up the findings that concern a pool.
func (fs Findings) ProblemsOf(pool string) Problems {
	of := func(severity Severity, userData bool) string {
		return fs.Join(func(f Finding) bool {
			return f.Pool == pool && f.Severity == severity && f.AboutUserData() == userData
		})
	}
	return Problems{
		Errors: of(Error, false), UserDataErrors: of(Error, true), UserDataWarnings: of(Warning, true),
		MinimumUnknown: slices.ContainsFunc(fs, func(f Finding) bool {
			return (f.Pool == pool && f.Severity == Error && (f.Code == ConfigInvalid || f.Code == UnknownKey)) ||
				((f.Pool == pool || f.Pool == "") && f.LikelyKey == "minSize")
		}),
	}
}
