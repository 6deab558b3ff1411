package extension_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"reasonixd/extension"
	"reasonixd/extension/internal/scripted"
)

const (
	chunkMethod = "extension/provider/stream/chunk"
	endMethod   = "extension/provider/stream/end"
)

func open(seqBase int) string {
	return fmt.Sprintf(`{"streamId":"s","providerRef":"plugin/demo/local/echo","effort":"high","seqBase":%d,"generation":3,
		"request":{"messages":[{"role":"user","content":"hi"}],"tools":[],"maxTokens":9}}`, seqBase)
}

func expectChunk(h *scripted.Host, seq int, chunk string) {
	h.T.Helper()
	h.Expect(chunkMethod, fmt.Sprintf(`{"streamId":"s","generation":3,"seq":%d,"chunk":%s}`, seq, chunk))
}

func provide(t *testing.T, fn func(context.Context, *extension.Stream) error) *scripted.Host {
	e := newExtension()
	e.Provider(extension.Model{Ref: "local/echo", ContextWindow: 4096, Tools: true}, fn)
	return greet(t, e)
}

func TestStreamIsNumberedAndEnded(t *testing.T) {
	h := provide(t, func(_ context.Context, s *extension.Stream) error {
		s.Reasoning(s.Effort)
		if err := s.Text(strings.Repeat("x", extension.MaxFrame)); !hasReason(err, extension.FrameTooLarge) {
			return fmt.Errorf("a huge chunk gave %v", err)
		}
		s.Text(s.Request.Messages[0].Content)
		s.Call(extension.Call{ID: "c", Name: "ls", Arguments: "{}"})
		return s.Usage(extension.Usage{TotalTokens: 2})
	})
	h.Ask("provider/catalog", `{}`, `{"providers":[{"ref":"plugin/demo/local/echo","contextWindow":4096,"tools":true}]}`)
	h.Failure(h.Send("provider/stream/open", strings.Replace(open(0), "echo", "other", 1)), -32602, "invalid_params", false)
	for base, first := range map[int]int{0: 1, 10: 10} {
		h.Ask("provider/stream/open", open(base), `{"accepted":true}`)
		expectChunk(h, first, `{"type":"reasoning","text":"high"}`)
		expectChunk(h, first+1, `{"type":"text","text":"hi"}`)
		expectChunk(h, first+2, `{"type":"tool_call","toolCall":{"id":"c","name":"ls","arguments":"{}"}}`)
		expectChunk(h, first+3, `{"type":"usage","usage":{"promptTokens":0,"completionTokens":0,"totalTokens":2,
			"cacheHitTokens":0,"cacheMissTokens":0,"reasoningTokens":0}}`)
		expectChunk(h, first+4, `{"type":"done"}`)
		h.Expect(endMethod, fmt.Sprintf(`{"streamId":"s","lastSeq":%d}`, first+4))
	}
}

func TestStreamFailures(t *testing.T) {
	for end, fail := range map[string]func() error{
		`"error":"no quota"`:    func() error { return errors.New("no quota") },
		`"error":"panic: oops"`: func() error { panic("oops") },
		`"interrupted":true`:    func() error { return extension.Errorf(extension.ProviderInterrupted, "reset") },
	} {
		fail := fail
		h := provide(t, func(context.Context, *extension.Stream) error { return fail() })
		h.Ask("provider/stream/open", open(0), `{"accepted":true}`)
		h.Expect(endMethod, `{"streamId":"s","lastSeq":0,`+end+`}`)
	}
}

func TestStreamCancel(t *testing.T) {
	cancelled := make(chan none)
	h := provide(t, func(ctx context.Context, s *extension.Stream) error {
		s.Text("one")
		<-ctx.Done()
		<-cancelled
		return s.Text("too late")
	})
	h.Ask("provider/stream/open", open(0), `{"accepted":true}`)
	expectChunk(h, 1, `{"type":"text","text":"one"}`)
	h.Failure(h.Send("provider/stream/open", open(0)), -32602, "invalid_params", false)
	h.Ask("provider/stream/cancel", `{"streamId":"s"}`, `{"cancelled":true}`)
	close(cancelled)
	h.Expect(endMethod, `{"streamId":"s","lastSeq":1,"interrupted":true}`)
	h.Ask("provider/stream/cancel", `{"streamId":"s"}`, `{"cancelled":false}`)
}
