// Routing of the host's requests and notifications to their handlers.

package extension

import (
	"encoding/json"
	"runtime/debug"
)

// job is the part of a request that may block, so it runs in a goroutine of its own.
type job struct {
	run func() (any, error)
	// then, if set, runs after the answer is sent.
	then func()
}

type accepted struct {
	Accepted bool `json:"accepted"`
}

func (e *Extension) dispatch(f incoming) {
	if f.ID == nil {
		e.report(f.Method, e.notified(f.Method, f.Params))
		return
	}
	j := e.route(f.Method, f.Params)
	serve := func() {
		defer e.conn.answering.Done()
		var result any
		err := e.guard(func() (err error) {
			result, err = j.run()
			return err
		})
		e.report(f.Method, e.conn.answer(*f.ID, result, err))
		if j.then != nil {
			j.then()
		}
	}
	e.conn.answering.Add(1)
	if e.stopping {
		// A shutdown must not wait for itself.
		go serve()
	} else {
		e.spawn(serve)
	}
}

// route does at once whatever depends on the order of frames, and leaves the rest to the job.
func (e *Extension) route(method string, params json.RawMessage) job {
	switch {
	case e.stopping:
		return failed(Errorf(ProtocolError, "%s came after shutdown", method))
	case method == "extension/initialize":
		return e.initialize(params)
	case !e.greeted:
		return failed(Errorf(ProtocolError, "%s came before initialize", method))
	}
	switch method {
	case "extension/tool/call":
		return with(params, later(e.callTool))
	case "extension/intercept":
		return with(params, later(e.intercept))
	case "extension/ui/action":
		return with(params, later(e.act))
	case "extension/ui/submit":
		return with(params, later(e.submit))
	case "extension/provider/catalog":
		return with(params, later(e.catalog))
	case "extension/provider/stream/open":
		return with(params, e.openStream)
	case "extension/provider/stream/cancel":
		return with(params, e.cancelStream)
	case "extension/shutdown":
		return with(params, func(p shutdownParams) job {
			e.stopping = true
			return later(e.shutdown)(p)
		})
	}
	return failed(Errorf(UnknownMethod, "there is no method %s", method))
}

func (e *Extension) notified(method string, params json.RawMessage) error {
	if !e.greeted || e.stopping {
		return nil
	}
	switch method {
	case "extension/initialized":
		e.initialized()
	case "extension/event":
		return e.enqueue(func() error { return e.observe(params) })
	case "extension/resources/changed":
		return e.enqueue(func() error { return e.resourcesChanged(params) })
	}
	return nil
}

// with decodes a request's params for the function that makes its job.
func with[P any](params json.RawMessage, plan func(P) job) job {
	var p P
	if err := decodeStrict(params, &p); err != nil {
		return failed(Errorf(InvalidParams, "%v", err))
	}
	return plan(p)
}

func later[P any](handle func(P) (any, error)) func(P) job {
	return func(p P) job { return job{run: func() (any, error) { return handle(p) }} }
}

func answered(result any) job { return job{run: func() (any, error) { return result, nil }} }

func failed(err error) job { return job{run: func() (any, error) { return nil, err }} }

// guard turns a panic into an error, and logs its stack.
func (e *Extension) guard(fn func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			e.Log.Printf("panic: %v\n%s", cause, debug.Stack())
			err = Errorf(Internal, "panic: %v", cause)
		}
	}()
	return fn()
}
