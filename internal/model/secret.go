package model

// Secret is text that must not be printed. Only a conversion to string reveals it.
type Secret string

const hidden = "[hidden]"

func (Secret) String() string { return hidden }

// GoString hides the text from the %#v verb.
func (Secret) GoString() string { return hidden }

// MarshalText hides the text from encoders.
func (Secret) MarshalText() ([]byte, error) { return []byte(hidden), nil }
