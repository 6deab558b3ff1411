// Notifications that an extension observes without answering.

package extension

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// Events are droppable, so a slow observer loses some and never stalls the connection.
const eventBacklog = 1024

type observer func(context.Context, json.RawMessage) error

// Observe tells fn what happened at a point, which the manifest lists in runtime.intercepts.
// Observers run one at a time, in the order of the events. An error is logged.
func Observe[P any](e *Extension, at Point[P], fn func(context.Context, P) error) {
	register(e.observers, "observer", at.name, func(ctx context.Context, raw json.RawMessage) error {
		var payload P
		if err := decodeLoose(raw, &payload); err != nil {
			return fmt.Errorf("bad payload of %s: %w", at.name, err)
		}
		return fn(ctx, payload)
	})
}

// OnResourcesChanged tells fn of paths that have changed. It takes its turn with the observers.
func (e *Extension) OnResourcesChanged(fn func(ctx context.Context, paths []string) error) {
	e.onResources = fn
}

func (e *Extension) enqueue(deliver func() error) error {
	select {
	case e.events <- deliver:
		return nil
	default:
		return errors.New("dropped, because an observer is too slow")
	}
}

func (e *Extension) deliverEvents() {
	// The queue is emptied before stopping, because session.end comes just ahead of a shutdown.
	for e.ctx.Err() == nil || len(e.events) > 0 {
		select {
		case deliver := <-e.events:
			e.report("event", e.guard(deliver))
		case <-e.ctx.Done():
		}
	}
}

func (e *Extension) observe(params json.RawMessage) error {
	var message envelope
	if err := decodeStrict(params, &message); err != nil {
		return err
	}
	handler, ok := e.observers[message.Event]
	if !ok {
		return nil
	}
	raw, err := e.payloadOf(e.ctx, message)
	if err != nil {
		return err
	}
	return handler(e.ctx, raw)
}

func (e *Extension) resourcesChanged(params json.RawMessage) error {
	var p struct {
		Paths []string `json:"paths"`
	}
	if err := decodeStrict(params, &p); err != nil || e.onResources == nil {
		return err
	}
	return e.onResources(e.ctx, p.Paths)
}
