// The Extension type and its life, from the first frame to the last.

// Package extension is for writing side-cars that speak Extension Protocol v2.
//
// Make an Extension with New, register handlers, and call Main. Register everything before
// serving: the handshake declares what has a handler at that moment, and the host refuses what
// reasonix-plugin.json does not list as well.
//
// Handlers run concurrently. Their context ends at their request's time-out, when their stream is
// cancelled, or at shutdown. A panic in one fails only its own request.
package extension

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"sync"
	"time"
)

// The host kills a side-car 750 ms after it closes its stdin.
const exitGrace = 500 * time.Millisecond

// Extension is one side-car: its handlers, and its connection to the host.
type Extension struct {
	// Name and Version must match the manifest. New takes them from the environment.
	Name, Version string
	// Log gets the failures that no answer can carry. New points it at stderr.
	Log *log.Logger

	tools        map[string]toolHandler
	interceptors map[string]interceptor
	observers    map[string]observer
	slots        map[string]bool
	models       []Model
	providers    map[string]providerHandler
	actions      map[string]action
	forms        map[string]formHandler
	onStart      func(context.Context) error
	onResources  func(context.Context, []string) error
	onShutdown   func(context.Context) error

	conn    *conn
	ctx     context.Context
	cancel  context.CancelFunc
	ready   chan struct{} // closed by `initialized`
	events  chan func() error
	running sync.WaitGroup
	cleanup sync.Once

	// Only the goroutine that reads frames touches these.
	greeted, started, stopping bool

	mu      sync.Mutex
	session Session
	streams map[string]context.CancelFunc
}

// New returns an extension with no handlers.
func New() *Extension {
	return &Extension{
		Name:         os.Getenv("REASONIX_PLUGIN_NAME"),
		Version:      os.Getenv("REASONIX_PLUGIN_VERSION"),
		Log:          log.New(os.Stderr, "", 0),
		tools:        map[string]toolHandler{},
		interceptors: map[string]interceptor{},
		observers:    map[string]observer{},
		slots:        map[string]bool{},
		providers:    map[string]providerHandler{},
		actions:      map[string]action{},
		forms:        map[string]formHandler{},
		ready:        make(chan struct{}),
		events:       make(chan func() error, eventBacklog),
		streams:      map[string]context.CancelFunc{},
	}
}

// OnStart runs fn once the handshake is over. It may go on until its context ends.
func (e *Extension) OnStart(fn func(context.Context) error) { e.onStart = fn }

// OnShutdown runs fn once, after the other handlers have returned, when the host asks for a
// shutdown or goes away.
func (e *Extension) OnShutdown(fn func(context.Context) error) { e.onShutdown = fn }

// Main serves on stdin and stdout, and exits with status 1 if that fails. It points os.Stdout at
// stderr, because a stray print would break the protocol.
func (e *Extension) Main() {
	out := os.Stdout
	os.Stdout = os.Stderr
	if err := e.Serve(os.Stdin, out); err != nil {
		e.Log.Fatal(err)
	}
}

// Serve answers the host until in ends, which is no error, or has a frame that is too long or not
// JSON-RPC. An Extension serves once.
func (e *Extension) Serve(in io.Reader, out io.Writer) error {
	e.ctx, e.cancel = context.WithCancel(context.Background())
	e.conn = newConn(out)
	e.spawn(e.deliverEvents)
	err := e.conn.read(in, e.dispatch)

	ctx, cancel := context.WithTimeout(context.Background(), exitGrace)
	defer cancel()
	e.report("shutdown", e.stop(ctx))
	// The answer to a shutdown request may still be on its way out.
	e.report("shutdown", within(ctx, func() error { e.conn.answering.Wait(); return nil }))
	return err
}

// spawn runs fn in a goroutine that a shutdown waits for.
func (e *Extension) spawn(fn func()) {
	e.running.Add(1)
	go func() {
		defer e.running.Done()
		fn()
	}()
}

func (e *Extension) report(what string, err error) {
	if err != nil {
		e.Log.Printf("%s: %v", what, err)
	}
}

type shutdownParams struct {
	TimeoutMillis int64 `json:"timeoutMillis"`
}

func (e *Extension) shutdown(p shutdownParams) (any, error) {
	ctx, cancel := withMillis(context.Background(), p.TimeoutMillis)
	defer cancel()
	return accepted{true}, e.stop(ctx)
}

// stop ends every handler's context, waits for the handlers, and cleans up.
func (e *Extension) stop(ctx context.Context) error {
	e.cancel()
	return within(ctx, func() (err error) {
		e.running.Wait()
		e.cleanup.Do(func() {
			if e.onShutdown != nil {
				err = e.guard(func() error { return e.onShutdown(ctx) })
			}
		})
		if err != nil {
			return Errorf(CleanupFailed, "%v", err)
		}
		return nil
	})
}

// within gives up on fn when ctx ends, since a handler may ignore its context.
func within(ctx context.Context, fn func() error) error {
	done := make(chan error, 1)
	go func() { done <- fn() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return Errorf(ShutdownTimeout, "a handler is still running")
	}
}

// withMillis applies a timeout from the wire, where 0 means none.
func withMillis(ctx context.Context, millis int64) (context.Context, context.CancelFunc) {
	if millis <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, time.Duration(millis)*time.Millisecond)
}

// register panics on a second handler for one name, which would silently hide the first.
func register[H any](handlers map[string]H, kind, name string, handler H) {
	if _, taken := handlers[name]; taken {
		panic(fmt.Sprintf("extension: %s %q is registered twice", kind, name))
	}
	handlers[name] = handler
}
