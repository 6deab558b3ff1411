package extension_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"testing"

	"reasonixd/extension"
	"reasonixd/extension/internal/scripted"
)

type none = struct{}

func newExtension() *extension.Extension {
	e := extension.New()
	e.Name, e.Version, e.Log = "demo", "1.2.3", log.New(io.Discard, "", 0)
	return e
}

// serve connects e to a host through pipes. The channel gets what Serve returns.
func serve(t *testing.T, e *extension.Extension) (*scripted.Host, <-chan error) {
	in, toExtension, err := os.Pipe()
	scripted.Must(t, err)
	fromExtension, out, err := os.Pipe()
	scripted.Must(t, err)
	served := make(chan error, 1)
	go func() {
		served <- e.Serve(in, out)
		in.Close()
		out.Close()
	}()
	t.Cleanup(func() { toExtension.Close(); fromExtension.Close() })
	return scripted.New(t, toExtension, fromExtension), served
}

func greet(t *testing.T, e *extension.Extension) *scripted.Host {
	h, _ := serve(t, e)
	h.Greet("/src/app")
	return h
}

func tool(name, arguments string) string {
	return fmt.Sprintf(`{"name":%q,"arguments":%s,"timeoutMillis":60000}`, name, arguments)
}

func hasReason(err error, reason extension.Reason) bool {
	var known *extension.Error
	return errors.As(err, &known) && known.Reason == reason
}

func pass[P any](context.Context, *P) (extension.Decision, error) { return extension.Continue(), nil }

func TestMinimalExample(t *testing.T) {
	h := scripted.Launch(t, "examples/minimal")
	scripted.Equal(t, h.Greet(t.TempDir()),
		`{"protocolVersion":"2","name":"minimal","version":"0.1.0","stateSchemaVersion":1,"tools":["count_words"]}`)
	h.Ask("tool/call", tool("count_words", `{"text":" one two\nthree "}`), `{"content":"3"}`)
	h.Ask("provider/catalog", `{}`, `{"providers":[]}`)
	h.Ask("shutdown", `{"timeoutMillis":5000}`, `{"accepted":true}`)
}

func TestHandshakeDeclaresWhatHasHandlers(t *testing.T) {
	e := newExtension()
	extension.Intercept(e, extension.ToolBefore, pass[extension.ToolUse])
	extension.Intercept(e, extension.SystemPromptBuild, pass[extension.SystemPrompt])
	e.Own("system_prompt")
	extension.Observe(e, extension.SessionEnd, func(context.Context, extension.SessionPhase) error { return nil })
	e.Action("go", "Go", func(context.Context, extension.Args) (string, error) { return "", nil })
	e.Provider(extension.Model{Ref: "local/echo"}, func(context.Context, *extension.Stream) error { return nil })
	h, _ := serve(t, e)
	h.Result(h.Initialize("/src/app", `{"intercepts":["tool.before","tool.after","session.end"],"replaces":["system_prompt"]}`),
		`{"protocolVersion":"2","name":"demo","version":"1.2.3","stateSchemaVersion":1,
		"subscriptions":["session.end","tool.before"],"replaces":["system_prompt"],
		"providers":[{"ref":"plugin/demo/local/echo"}],"uiActions":[{"actionId":"go","label":"Go"}]}`)
	want := extension.Session{ID: "7", WorkspaceRoot: "/src/app", Generation: 3, UIHost: "tui"}
	if got := e.Session(); got != want {
		t.Fatalf("got %+v", got)
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	h, _ := serve(t, newExtension())
	h.Failure(h.Send("provider/catalog", `{}`), -32600, "protocol_error", false)
	h.Failure(h.Send("initialize", `{"protocolVersion":"3","protocolId":"reasonix.extension.v3","more":1}`),
		-32000, "unsupported_version", false)
	h.Greet("/src/app")
	h.Failure(h.Initialize("/src/app", `{}`), -32600, "protocol_error", false)
	h.Failure(h.Send("dance", `{}`), -32601, "unknown_method", false)
	h.Failure(h.Send("provider/catalog", `{"more":1}`), -32602, "invalid_params", false)
	h.Failure(h.Send("provider/catalog", `null`), -32602, "invalid_params", false)
	h.Failure(h.Send("tool/call", tool("absent", `{}`)), -32602, "invalid_params", false)
}

func TestNoCallBeforeInitialized(t *testing.T) {
	e := newExtension()
	extension.Tool(e, "early", func(ctx context.Context, _ none) (string, error) {
		return "", e.Say(ctx, "1", "too soon")
	})
	e.OnStart(func(ctx context.Context) error { return e.Say(ctx, "1", "ready") })
	h, _ := serve(t, e)
	h.Initialize("/src/app", `{}`)
	h.Next()
	// The call is held until its time is up, so the answer is the very next frame.
	h.Ask("tool/call", `{"name":"early","arguments":{},"timeoutMillis":20}`,
		`{"content":"context deadline exceeded","isError":true}`)
	h.Notify("initialized", `{}`)
	h.Expect("host/rpc", `{"method":"session.say","params":{"id":"1","text":"ready"}}`)
}

func TestToolFailures(t *testing.T) {
	e := newExtension()
	extension.Tool(e, "divide", func(_ context.Context, args struct{ A, B int }) (string, error) {
		if args.A < 0 {
			return "", errors.New("a is negative")
		}
		return fmt.Sprint(args.A / args.B), nil
	})
	h := greet(t, e)
	h.Ask("tool/call", tool("divide", `{"a":-1,"b":1}`), `{"content":"a is negative","isError":true}`)
	h.Send("tool/call", tool("divide", `{"a":"six"}`))
	if got := string(h.Next().Result); !strings.Contains(got, "bad arguments") || !strings.Contains(got, `"isError":true`) {
		t.Fatalf("got %s", got)
	}
	message := h.Failure(h.Send("tool/call", tool("divide", `{"a":1,"b":0}`)), -32603, "internal", true)
	if !strings.Contains(message, "divide by zero") {
		t.Fatalf("got %q", message)
	}
	h.Ask("tool/call", tool("divide", `{"a":6,"b":3}`), `{"content":"2"}`)
}

func TestRequestsRunConcurrently(t *testing.T) {
	e := newExtension()
	release := make(chan none)
	extension.Tool(e, "slow", func(context.Context, none) (string, error) { <-release; return "slow", nil })
	extension.Tool(e, "fast", func(context.Context, none) (string, error) { return "fast", nil })
	h := greet(t, e)
	slow := h.Send("tool/call", tool("slow", `{}`))
	h.Ask("tool/call", tool("fast", `{}`), `{"content":"fast"}`)
	close(release)
	h.Result(slow, `{"content":"slow"}`)
}

func TestFrameLimit(t *testing.T) {
	e := newExtension()
	extension.Tool(e, "pad", func(_ context.Context, args struct{ N int }) (string, error) {
		return strings.Repeat("x", args.N), nil
	})
	h, served := serve(t, e)
	h.Greet("/src/app")
	h.Failure(h.Send("tool/call", tool("pad", fmt.Sprintf(`{"n":%d}`, extension.MaxFrame))), -32000, "frame_too_large", false)

	request := `{"jsonrpc":"2.0","id":99,"method":"extension/provider/catalog","params":{}}`
	request += strings.Repeat(" ", extension.MaxFrame-len(request))
	h.Write(request)
	h.Result(99, `{"providers":[]}`)
	// The write may fail, because the extension stops reading.
	io.WriteString(h.Stdin, request+" \n")
	if err := scripted.Await(t, served); !hasReason(err, extension.FrameTooLarge) {
		t.Fatalf("got %v", err)
	}
}

func TestBadFrameIsFatal(t *testing.T) {
	for _, line := range []string{`hello`, `{"id":1,"method":"x"}`, `{"jsonrpc":"2.0","id":"a","method":"x"}`} {
		h, served := serve(t, newExtension())
		h.Write(line)
		if err := scripted.Await(t, served); !hasReason(err, extension.ProtocolError) {
			t.Fatalf("%s: got %v", line, err)
		}
	}
}

func TestShutdownEndsHandlersThenCleansUpOnce(t *testing.T) {
	e := newExtension()
	extension.Tool(e, "wait", func(ctx context.Context, _ none) (string, error) { <-ctx.Done(); return "stopped", nil })
	cleanups := 0
	e.OnShutdown(func(context.Context) error { cleanups++; return nil })
	h, served := serve(t, e)
	h.Greet("/src/app")
	waiting := h.Send("tool/call", tool("wait", `{}`))
	shutdown := h.Send("shutdown", `{"timeoutMillis":5000}`)
	h.Result(waiting, `{"content":"stopped"}`)
	h.Result(shutdown, `{"accepted":true}`)
	h.Failure(h.Send("provider/catalog", `{}`), -32600, "protocol_error", false)
	h.Stdin.Close()
	scripted.Must(t, scripted.Await(t, served))
	if cleanups != 1 {
		t.Fatalf("cleaned up %d times", cleanups)
	}
}

func TestShutdownFailures(t *testing.T) {
	e := newExtension()
	e.OnShutdown(func(context.Context) error { return errors.New("the disk is full") })
	h := greet(t, e)
	h.Failure(h.Send("shutdown", `{"timeoutMillis":5000}`), -32000, "cleanup_failed", true)

	e = newExtension()
	release := make(chan none)
	defer close(release)
	e.OnStart(func(context.Context) error { <-release; return nil })
	h = greet(t, e)
	h.Failure(h.Send("shutdown", `{"timeoutMillis":20}`), -32000, "shutdown_timeout", true)
}

func TestClosedStdinEndsCallsAndCleansUp(t *testing.T) {
	e := newExtension()
	outcome, cleaned := make(chan error, 1), make(chan none)
	e.OnStart(func(context.Context) error { outcome <- e.RPC(context.Background(), "goal.list", nil, nil); return nil })
	e.OnShutdown(func(context.Context) error { close(cleaned); return nil })
	h, served := serve(t, e)
	h.Greet("/src/app")
	h.Expect("host/rpc", `{"method":"goal.list","params":{}}`)
	h.Stdin.Close()
	if err := scripted.Await(t, outcome); !errors.Is(err, extension.ErrClosed) {
		t.Fatalf("got %v", err)
	}
	scripted.Await(t, cleaned)
	scripted.Must(t, scripted.Await(t, served))
}
