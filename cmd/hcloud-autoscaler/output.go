package main

import "errors"

// outputFormat is the value of an --output flag.
type outputFormat string

const (
	outputText outputFormat = "text"
	outputJSON outputFormat = "json"
)

func (f *outputFormat) String() string { return string(*f) }

func (f *outputFormat) Type() string { return "format" }

func (f *outputFormat) Set(value string) error {
	format := outputFormat(value)
	if format != outputText && format != outputJSON {
		return errors.New("the format must be text or json")
	}
	*f = format
	return nil
}
