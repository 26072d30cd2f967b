package cloudinit

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"strings"
	"testing"
)

const (
	waitScript = "#!/bin/sh\ncloud-init status --wait\n"
	waitConfig = "#cloud-config\nruncmd: [cloud-init status --wait]\n"
	joinConfig = "#cloud-config\nruncmd: [join]\n"
)

func b64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func gz(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func multipart(parts ...string) string {
	return "Content-Type: multipart/mixed; boundary=\"B\"\nMIME-Version: 1.0\r\n\r\n--B\r\n" + strings.Join(parts, "\r\n--B\r\n") + "\r\n--B--\r\n"
}

func written(encoding, content string) string {
	return "#cloud-config\nwrite_files:\n- {path: /w, permissions: '755', encoding: " + encoding + ", content: '" + content + "'}\nruncmd: [/w]\n"
}

func TestUnpack(t *testing.T) {
	const appends = "list(append)+dict(no_replace,recurse_list)+str()"
	cases := []testCase{
		{"nothing", "", fine},
		{"binary", "\x00\x01\xff", fine},
		{"base64", b64(waitScript), hangs},
		{"gzip", gz(waitConfig), hangs},
		{"base64 of gzip of MIME", b64(gz(multipart("Content-Type: text/cloud-config\r\n\r\n" + waitConfig))), hangs},
		{"base64 of something else", b64("version: v1alpha1\n") + "\n", fine},
		{"base64 with a line break", b64(joinConfig) + "\n", suspect},
		{"base64 twice", b64(b64(joinConfig)), suspect},
		{"base64 with a line break and a wait", b64(waitConfig) + "\n", hangs},
		{"byte order mark", "\uFEFF" + waitConfig, suspect},
		{"CRLF script", crlf(waitScript), hangs},
		{"CRLF config", crlf(waitConfig), hangs},
		{"script that cannot start", "#cloud-boothook\ncloud-init status --wait\n", suspect},
		{"config that mentions MIME", waitConfig + "# MIME-Version: 1.0\n", hangs},
		{"base64 part", multipart("Content-Type: text/x-shellscript\nContent-Transfer-Encoding: BASE64\n\n" + b64(waitScript)), hangs},
		{"gzip part", multipart("Content-Type: application/x-gzip\nContent-Transfer-Encoding: base64\n\n" + b64(gz(waitConfig))), hangs},
		{"broken gzip part", multipart("Content-Type: application/gzip\n\nplain"), broken},
		{"part without a type", multipart("\n" + waitScript), hangs},
		{"config part without a header", multipart("Content-Type: text/cloud-config\n\nruncmd: [cloud-init status -w]"), hangs},
		{"config sent as a script", multipart("Content-Type: text/x-shellscript\n\n" + waitConfig), hangs},
		{"wrong boundary", strings.Replace(multipart(waitConfig), `"B"`, "C", 1), suspect},
		{"later part replaces", multipart(waitConfig, joinConfig), fine},
		{"later part adds other keys", multipart(waitConfig, "#cloud-config\npackages: [curl]"), hangs},
		{"later part appends by header", multipart(waitConfig, "X-Merge-Type: "+appends+"\n\n"+joinConfig), hangs},
		{"later part appends by key", multipart(waitConfig, joinConfig+"merge_how: "+appends), hangs},
		{"later part appends by list", multipart(waitConfig, joinConfig+"merge_how: [{name: list, settings: [append]}, {name: dict, settings: [recurse_array]}]"), hangs},
		{"later part prepends an exit", multipart(waitConfig, "#cloud-config\nruncmd: [exit]\nmerge_type: list(prepend)+dict(recurse_array)"), fine},
		{"later part does not replace", multipart(joinConfig, waitConfig+"merge_how: dict(no_replace)"), fine},
	}
	for _, encoding := range []string{"b64", "Base64"} {
		cases = append(cases, testCase{encoding, written(encoding, b64(waitScript)), hangs})
	}
	for _, encoding := range []string{"gz+b64", "gz+base64", "gzip+b64", "gzip+base64"} {
		cases = append(cases, testCase{encoding, written(encoding, b64(gz(waitScript))), hangs})
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { expect(t, c.userData, c.want) })
	}
}
