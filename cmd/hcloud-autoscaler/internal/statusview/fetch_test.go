package statusview

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLocate(t *testing.T) {
	for address, want := range map[string]string{
		"127.0.0.1:8087":               "http://127.0.0.1:8087/status",
		":8087":                        "http://127.0.0.1:8087/status",
		"[::1]:8087":                   "http://[::1]:8087/status",
		"http://localhost":             "http://localhost/status",
		"http://localhost:1/status":    "http://localhost:1/status",
		"https://localhost:1/a/proxy/": "https://localhost:1/a/proxy/status",
	} {
		location, err := Locate(address)
		require.NoError(t, err, address)
		assert.Equal(t, want, location.String())
	}
	for _, address := range []string{"", "8087", "localhost", "localhost:port", "ftp://localhost:1", "http://"} {
		_, err := Locate(address)
		assert.ErrorContains(t, err, "neither host:port nor", address)
	}
}

func fetchFrom(t *testing.T, code int, body string) (Document, error) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}))
	defer server.Close()
	location, err := Locate(server.URL)
	require.NoError(t, err)
	return Fetch(t.Context(), location)
}

func TestJSONKeepsUnknownFields(t *testing.T) {
	const body = `{"time":"2026-03-01T12:00:00Z","newer":[1]}`
	document, err := fetchFrom(t, http.StatusOK, body)
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, document.WriteJSON(&out))
	assert.JSONEq(t, body, out.String())
}

func TestFetchRefusesOtherServers(t *testing.T) {
	_, err := fetchFrom(t, http.StatusNotFound, "")
	require.ErrorContains(t, err, "404 Not Found")
	for _, body := range []string{"<html>", "{}", "null", "[]", ""} {
		_, err := fetchFrom(t, http.StatusOK, body)
		assert.ErrorContains(t, err, "not a provider's status", body)
	}
}

func TestFetchWithNothingListening(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	server.Close()
	location, err := Locate(server.URL)
	require.NoError(t, err)
	_, err = Fetch(t.Context(), location)
	assert.ErrorContains(t, err, "no provider answers at "+location.Host)
}
