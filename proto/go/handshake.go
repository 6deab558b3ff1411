// The handshake: what the host says of the session, and what the extension declares.

package extension

import (
	"context"
	"encoding/json"
	"sort"
)

const (
	protocolID      = "reasonix.extension.v2"
	protocolVersion = "2"
)

// Session is the one session that this process serves.
type Session struct {
	// ID is empty when the host only wants the provider catalogue.
	ID            string `json:"sessionId"`
	WorkspaceRoot string `json:"workspaceRoot"`
	Generation    uint64 `json:"generation"`
	// UIHost is "tui", "desktop", "acp" or "headless".
	UIHost string `json:"-"`
}

// Session is the zero value until the host has sent `initialize`.
func (e *Extension) Session() Session {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.session
}

type initializeParams struct {
	ProtocolID      string  `json:"protocolId"`
	ProtocolVersion string  `json:"protocolVersion"`
	Session         Session `json:"session"`
	Manifest        struct {
		Intercepts []string `json:"intercepts"`
	} `json:"manifest"`
	Capabilities struct {
		UIHost string `json:"uiHost"`
	} `json:"capabilities"`
}

type declaration struct {
	ProtocolVersion    string         `json:"protocolVersion"`
	Name               string         `json:"name"`
	Version            string         `json:"version"`
	StateSchemaVersion int            `json:"stateSchemaVersion"`
	Subscriptions      []string       `json:"subscriptions,omitempty"`
	Replaces           []string       `json:"replaces,omitempty"`
	Providers          []Model        `json:"providers,omitempty"`
	UIActions          []ActionButton `json:"uiActions,omitempty"`
	Tools              []string       `json:"tools,omitempty"`
}

func (e *Extension) initialize(params json.RawMessage) job {
	// Unknown fields pass here alone, so that a host of another version is told just that.
	var p initializeParams
	switch err := json.Unmarshal(params, &p); {
	case e.greeted:
		return failed(Errorf(ProtocolError, "initialize came twice"))
	case err != nil:
		return failed(Errorf(InvalidParams, "%v", err))
	case p.ProtocolID != protocolID || p.ProtocolVersion != protocolVersion:
		return failed(Errorf(UnsupportedVersion, "this extension speaks %s, not %q version %q",
			protocolID, p.ProtocolID, p.ProtocolVersion))
	}
	e.greeted = true
	p.Session.UIHost = p.Capabilities.UIHost
	e.mu.Lock()
	e.session = p.Session
	e.mu.Unlock()

	d := declaration{
		ProtocolVersion:    protocolVersion,
		Name:               e.Name,
		Version:            e.Version,
		StateSchemaVersion: 1,
		Subscriptions:      e.subscriptions(p.Manifest.Intercepts),
		Replaces:           sortedKeys(e.slots),
		Providers:          e.descriptors(),
		Tools:              sortedKeys(e.tools),
	}
	for _, id := range sortedKeys(e.actions) {
		d.UIActions = append(d.UIActions, ActionButton{ID: id, Label: e.actions[id].label})
	}
	return answered(d)
}

// subscriptions are the points that have handlers. A slot's owner is asked without subscribing,
// so it claims only those of its interceptors that the manifest lists.
func (e *Extension) subscriptions(manifest []string) []string {
	listed := map[string]bool{}
	for _, point := range manifest {
		listed[point] = true
	}
	points := map[string]bool{}
	for point := range e.interceptors {
		if len(e.slots) == 0 || listed[point] {
			points[point] = true
		}
	}
	for point := range e.observers {
		points[point] = true
	}
	return sortedKeys(points)
}

func (e *Extension) initialized() {
	if e.started {
		return
	}
	e.started = true
	close(e.ready)
	if e.onStart != nil {
		e.spawn(func() { e.report("start", e.guard(func() error { return e.onStart(e.ctx) })) })
	}
}

// awaitReady holds a message back until `initialized`: the host kills a side-car that is early.
func (e *Extension) awaitReady(ctx context.Context) error {
	select {
	case <-e.ready:
		return nil
	default:
	}
	select {
	case <-e.ready:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (e *Extension) call(ctx context.Context, method string, params, result any) error {
	if err := e.awaitReady(ctx); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return e.conn.call(ctx, method, params, result)
}

func sortedKeys[V any](m map[string]V) []string {
	keys := make([]string, 0, len(m))
	for key := range m {
		keys = append(keys, key)
	}
	sort.Strings(keys)
	return keys
}
