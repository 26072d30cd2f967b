package sim

import "net/http"

type access struct {
	token             string
	revoked, readOnly bool
}

// RequireToken accepts only this token from now on. By default, and after an empty string, any token will do.
func (c *Cloud) RequireToken(token string) {
	defer c.enter().Unlock()
	c.access.token = token
}

// SetRevoked makes every token invalid, or valid again.
func (c *Cloud) SetRevoked(revoked bool) {
	defer c.enter().Unlock()
	c.access.revoked = revoked
}

// SetReadOnly takes away the right to write, or gives it back.
func (c *Cloud) SetReadOnly(readOnly bool) {
	defer c.enter().Unlock()
	c.access.readOnly = readOnly
}

func (a access) authenticate(token string) *Refusal {
	switch {
	case token == "":
		return refuse(http.StatusUnauthorized, "unauthorized", "token is required")
	case a.revoked, a.token != "" && token != a.token:
		return refuse(http.StatusUnauthorized, "unauthorized", "the token you have provided is invalid")
	}
	return nil
}

func (c *Cloud) authorize(route Route) *Refusal {
	switch {
	case !c.access.readOnly || !route.Writes():
		return nil
	case c.opts.Quirks.OldErrors:
		return refuse(http.StatusUnauthorized, "token_readonly", "the token is read-only")
	}
	return refuse(http.StatusForbidden, "forbidden", "permission denied")
}
