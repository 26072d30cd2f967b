package sim

import (
	"encoding/json"
	"net/http"
	"time"
)

type reply struct {
	status int
	// code is the error code in body, for the request log.
	code  string
	body  []byte
	plain bool
	// hang delays the reply, and broken replaces it.
	hang   time.Duration
	broken error
}

// object builds a JSON object from parts that are already encoded. Unlike
// json.RawMessage it does not scan them again, and they are most of a listing.
type object []byte

func (o object) with(key string, value []byte) object {
	if len(o) == 0 {
		o = append(o, '{')
	} else {
		o[len(o)-1] = ','
	}
	o = append(append(append(o, '"'), key...), '"', ':')
	return append(append(o, value...), '}')
}

func (o object) reply(status int) reply { return reply{status: status, body: o} }

// encode cannot fail, since it is given only this package's plain structs.
func encode[T any](v T) []byte {
	b, _ := json.Marshal(v)
	return b
}

func encodeAll[T any](items []T, render func(T) []byte) []byte {
	out := []byte{'['}
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, render(item)...)
	}
	return append(out, ']')
}

func one(key string, value []byte) reply {
	return object(nil).with(key, value).reply(http.StatusOK)
}

// orEmpty makes a nil slice encode as [].
func orEmpty[T any](s []T) []T {
	if s == nil {
		return []T{}
	}
	return s
}

// removedField hides a field that the SDK still has and the API no longer sends.
type removedField struct{}
