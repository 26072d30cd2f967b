package status

import (
	"encoding/json"
	"fmt"
	"io"
)

// WriteJSON writes one pool at a time, where encoding/json would hold the whole text in memory.
func (r Report) WriteJSON(w io.Writer) error {
	pools := r.Pools
	r.Pools = nil
	rest, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(w, `%s,"pools":[`, rest[:len(rest)-1]); err != nil {
		return err
	}
	encoder := json.NewEncoder(w)
	for i, pool := range pools {
		if i > 0 {
			_, _ = io.WriteString(w, ",") // The next write fails too.
		}
		if err := encoder.Encode(pool); err != nil {
			return err
		}
	}
	_, err = io.WriteString(w, "]}\n")
	return err
}
