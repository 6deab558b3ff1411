package extension_test

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"reasonixd/extension"
	"reasonixd/extension/internal/scripted"
)

func at(event, payload string) string {
	return fmt.Sprintf(`{"event":%q,"seq":1,"payload":%s,"timeoutMillis":60000}`, event, payload)
}

func TestDecisions(t *testing.T) {
	e := newExtension()
	extension.Intercept(e, extension.ToolAfter, func(_ context.Context, p *extension.ToolOutcome) (extension.Decision, error) {
		p.Result = "hidden"
		return map[string]extension.Decision{
			"block": extension.Block("no"), "replace": extension.Replace(), "allow": extension.Allow(""),
		}[p.Name], nil
	})
	extension.Intercept(e, extension.PermissionDecision, func(_ context.Context, p *extension.Permission) (extension.Decision, error) {
		if p.ReadOnly {
			return extension.Allow(""), nil
		}
		return extension.Deny("it writes"), nil
	})
	extension.Intercept(e, extension.ProviderRequest, func(_ context.Context, p *extension.Outgoing) (extension.Decision, error) {
		p.Request = extension.Request{MaxTokens: p.Request.MaxTokens / 2}
		return extension.Replace(), nil
	})
	extension.Intercept(e, extension.InputReceive, func(ctx context.Context, _ *extension.Input) (extension.Decision, error) {
		<-ctx.Done()
		return extension.Continue(), ctx.Err()
	})
	h := greet(t, e)
	h.Ask("intercept", at("tool.after", `{"name":"ls"}`), `{"decision":"continue"}`)
	h.Ask("intercept", at("tool.after", `{"name":"block"}`), `{"decision":"block","reason":"no"}`)
	h.Ask("intercept", at("tool.after", `{"name":"replace","arguments":"{}","result":"secret","isError":true}`),
		`{"decision":"replace","replacement":{"name":"replace","arguments":"{}","result":"hidden","isError":true}}`)
	h.Failure(h.Send("intercept", at("tool.after", `{"name":"allow"}`)), -32603, "internal", true)
	h.Failure(h.Send("intercept", at("tool.after", `{"name":1}`)), -32602, "invalid_params", false)
	h.Ask("intercept", at("permission.decision", `{"readOnly":true,"hostDecision":"deny"}`), `{"decision":"allow"}`)
	h.Ask("intercept", at("permission.decision", `{"hostDecision":"allow"}`), `{"decision":"deny","reason":"it writes"}`)
	h.Ask("intercept", at("provider.request", `{"request":{"messages":[],"tools":[],"maxTokens":8}}`),
		`{"decision":"replace","replacement":{"request":{"messages":[],"tools":[],"maxTokens":4}}}`)
	h.Ask("intercept", at("session.start", `{"phase":"start"}`), `{"decision":"continue"}`)
	h.Failure(h.Send("intercept", `{"event":"input.receive","seq":2,"payload":{},"timeoutMillis":1}`),
		-32000, "intercept_timeout", true)
}

func externalized(content string) string {
	return fmt.Sprintf(`"event":"input.receive","payload":null,
		"externalized":[{"jsonPointer":"/payload","contentRef":"c1","totalBytes":%d,"sha256":"%x"}]`,
		len(content), sha256.Sum256([]byte(content)))
}

func servePages(h *scripted.Host, content string) {
	h.T.Helper()
	for offset := 0; offset < len(content); {
		end, next := len(content), ""
		if end-offset > 256<<10 {
			end = offset + 256<<10
			next = fmt.Sprintf(`"nextOffset":%d,`, end)
		}
		h.Reply(h.Expect("host/content/read", fmt.Sprintf(`{"contentRef":"c1","offset":%d}`, offset)),
			fmt.Sprintf(`{"contentRef":"c1","offset":%d,"dataBase64":%q,%s"totalBytes":%d,"sha256":"%x","encoding":"utf8"}`,
				offset, base64.StdEncoding.EncodeToString([]byte(content[offset:end])), next,
				len(content), sha256.Sum256([]byte(content))))
		offset = end
	}
}

func TestExternalizedPayloads(t *testing.T) {
	e := newExtension()
	seen := make(chan string, 8)
	extension.Intercept(e, extension.InputReceive, func(_ context.Context, p *extension.Input) (extension.Decision, error) {
		seen <- p.Text
		return extension.Continue(), nil
	})
	extension.Observe(e, extension.InputReceive, func(_ context.Context, p extension.Input) error { seen <- p.Text; return nil })
	h := greet(t, e)
	// Pages end in the middle of a character.
	text := strings.Repeat("é", 300_000)
	content := `{"text":"` + text + `"}`
	params := `{"seq":1,"timeoutMillis":60000,` + externalized(content) + `}`

	id := h.Send("intercept", params)
	servePages(h, content)
	h.Result(id, `{"decision":"continue"}`)
	h.Notify("event", `{`+externalized(content)+`}`)
	servePages(h, content)
	if scripted.Await(t, seen) != text || scripted.Await(t, seen) != text {
		t.Fatal("a handler got another text")
	}

	id = h.Send("intercept", params)
	servePages(h, strings.Replace(content, "é", "è", 1))
	h.Failure(id, -32600, "protocol_error", false)

	id = h.Send("intercept", params)
	h.Reply(h.Next(), `{"contentRef":"c1","offset":0,"dataBase64":"","nextOffset":0}`)
	h.Failure(id, -32600, "protocol_error", false)

	id = h.Send("intercept", params)
	h.Refuse(h.Next(), `{"code":-32000,"message":"gone","data":{"reason":"content_ref_expired","retryable":true}}`)
	h.Failure(id, -32000, "content_ref_expired", true)
	if len(seen) != 0 {
		t.Fatal("a handler got content that was not verified")
	}
}

func TestEventsArriveInOrderAndBeforeShutdown(t *testing.T) {
	e := newExtension()
	var seen []string
	extension.Observe(e, extension.InputReceive, func(_ context.Context, p extension.Input) error {
		if p.Text == "" {
			panic("no text")
		}
		seen = append(seen, p.Text)
		return nil
	})
	e.OnResourcesChanged(func(_ context.Context, paths []string) error { seen = append(seen, paths...); return nil })
	atShutdown := make(chan string, 1)
	e.OnShutdown(func(context.Context) error { atShutdown <- strings.Join(seen, ""); return nil })
	h := greet(t, e)
	for _, text := range []string{"a", "", "b"} {
		h.Notify("event", fmt.Sprintf(`{"event":"input.receive","payload":{"text":%q}}`, text))
	}
	h.Notify("event", `{"event":"tool.after","payload":{}}`)
	h.Notify("resources/changed", `{"paths":["c","d"]}`)
	h.Ask("shutdown", `{"timeoutMillis":5000}`, `{"accepted":true}`)
	if got := scripted.Await(t, atShutdown); got != "abcd" {
		t.Fatalf("got %q", got)
	}
}
