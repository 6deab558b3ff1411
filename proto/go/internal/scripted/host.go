// Package scripted is a host for tests, which plays its side of the protocol frame by frame.
package scripted

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

// Only a failing test waits this long.
const patience = 20 * time.Second

// Frame is a message from the extension.
type Frame struct {
	ID     int
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  *struct {
		Code    int
		Message string
		Data    json.RawMessage
	}
}

// Host talks to one extension. It is for the test's own goroutine.
type Host struct {
	T      *testing.T
	Stdin  io.WriteCloser
	frames chan []byte
	lastID int
}

// New returns a host at the other end of an extension's stdin and stdout.
func New(t *testing.T, stdin io.WriteCloser, stdout io.Reader) *Host {
	h := &Host{T: t, Stdin: stdin, frames: make(chan []byte, 4096)}
	go func() {
		defer close(h.frames)
		for lines := bufio.NewReader(stdout); ; {
			line, err := lines.ReadBytes('\n')
			if err != nil {
				return
			}
			h.frames <- line
		}
	}()
	return h
}

// Launch builds the extension in dir and starts it as its manifest says. When the test ends, the
// process must exit cleanly at the close of its stdin.
func Launch(t *testing.T, dir string) *Host {
	t.Helper()
	var manifest struct {
		Name, Version string
		Runtime       struct{ Command string }
	}
	text, err := os.ReadFile(filepath.Join(dir, "reasonix-plugin.json"))
	Must(t, err)
	Must(t, json.Unmarshal(text, &manifest))

	root := t.TempDir()
	build := exec.Command("go", "build", "-buildvcs=false", "-o", filepath.Join(root, manifest.Name), ".")
	build.Dir, build.Stderr = dir, os.Stderr
	Must(t, build.Run())

	cmd := exec.Command(strings.ReplaceAll(manifest.Runtime.Command, "${REASONIX_PLUGIN_ROOT}", root))
	cmd.Env = []string{"REASONIX_PLUGIN_NAME=" + manifest.Name, "REASONIX_PLUGIN_VERSION=" + manifest.Version}
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	Must(t, err)
	stdout, err := cmd.StdoutPipe()
	Must(t, err)
	Must(t, cmd.Start())
	t.Cleanup(func() {
		stdin.Close()
		defer time.AfterFunc(patience, func() { cmd.Process.Kill() }).Stop()
		Must(t, cmd.Wait())
	})
	return New(t, stdin, stdout)
}

// Write sends a line as it is.
func (h *Host) Write(line string) {
	h.T.Helper()
	_, err := io.WriteString(h.Stdin, line+"\n")
	Must(h.T, err)
}

// Send sends a request, and returns its id.
func (h *Host) Send(method, params string) int {
	h.T.Helper()
	h.lastID++
	h.Write(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"extension/%s","params":%s}`, h.lastID, method, oneLine(params)))
	return h.lastID
}

// Notify sends a notification.
func (h *Host) Notify(method, params string) {
	h.T.Helper()
	h.Write(fmt.Sprintf(`{"jsonrpc":"2.0","method":"extension/%s","params":%s}`, method, oneLine(params)))
}

// Reply answers one of the extension's requests.
func (h *Host) Reply(request Frame, result string) {
	h.T.Helper()
	h.Write(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":%s}`, request.ID, oneLine(result)))
}

// Refuse answers one of the extension's requests with an error object.
func (h *Host) Refuse(request Frame, problem string) {
	h.T.Helper()
	h.Write(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"error":%s}`, request.ID, problem))
}

// Next waits for the extension's next frame.
func (h *Host) Next() (f Frame) {
	h.T.Helper()
	Must(h.T, json.Unmarshal(Await(h.T, h.frames), &f))
	return f
}

// Expect asserts that the next frame is this call.
func (h *Host) Expect(method, params string) Frame {
	h.T.Helper()
	f := h.Next()
	if f.Method != method {
		h.T.Fatalf("got %q %s %s %+v, want a call of %s", f.Method, f.Params, f.Result, f.Error, method)
	}
	Equal(h.T, f.Params, params)
	return f
}

// Result asserts that the next frame is this result of request id.
func (h *Host) Result(id int, result string) {
	h.T.Helper()
	f := h.Next()
	if f.ID != id || f.Result == nil {
		h.T.Fatalf("got %d %q %s %s %+v, want the result of %d", f.ID, f.Method, f.Params, f.Result, f.Error, id)
	}
	Equal(h.T, f.Result, result)
}

// Failure asserts that the next frame is this error for request id, and returns its message.
func (h *Host) Failure(id, code int, reason string, retryable bool) string {
	h.T.Helper()
	f := h.Next()
	if f.ID != id || f.Error == nil || f.Error.Code != code || f.Result != nil {
		h.T.Fatalf("got %d %q %.200s %+v, want error %d for %d", f.ID, f.Method, f.Result, f.Error, code, id)
	}
	Equal(h.T, f.Error.Data, fmt.Sprintf(`{"reason":%q,"retryable":%t}`, reason, retryable))
	return f.Error.Message
}

// Ask sends a request and asserts its result.
func (h *Host) Ask(method, params, result string) {
	h.T.Helper()
	h.Result(h.Send(method, params), result)
}

// Initialize sends the first request, for session "7" in generation 3.
func (h *Host) Initialize(workspace, manifest string) int {
	h.T.Helper()
	return h.Send("initialize", fmt.Sprintf(`{"protocolVersion":"2","protocolId":"reasonix.extension.v2",
		"manifest":%s,"session":{"sessionId":"7","workspaceRoot":%q,"generation":3},
		"capabilities":{"contentRefs":true,"uiHost":"tui","protocolVersion":"2"}}`, manifest, workspace))
}

// Greet does the whole handshake, and returns what the extension declared.
func (h *Host) Greet(workspace string) json.RawMessage {
	h.T.Helper()
	h.Initialize(workspace, `{}`)
	declared := h.Next().Result
	h.Notify("initialized", `{}`)
	return declared
}

// Await receives a value, or fails the test.
func Await[V any](t *testing.T, from <-chan V) (value V) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatal("nothing came")
	}
	return value
}

// Equal asserts that two JSON texts have the same value, so an extra or a null field fails.
func Equal(t *testing.T, got []byte, want string) {
	t.Helper()
	var a, b any
	Must(t, json.Unmarshal(got, &a))
	Must(t, json.Unmarshal([]byte(want), &b))
	if !reflect.DeepEqual(a, b) {
		t.Fatalf("got  %.2000s\nwant %.2000s", got, oneLine(want))
	}
}

// Must fails the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func oneLine(text string) string { return strings.NewReplacer("\n", "", "\t", "").Replace(text) }
