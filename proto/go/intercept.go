// Interceptors and their decisions.

package extension

import (
	"context"
	"encoding/json"
	"errors"
)

// Decision is an interceptor's verdict. The zero value is Continue.
type Decision struct{ kind, reason string }

// Continue lets the operation go on unchanged.
func Continue() Decision { return Decision{} }

// Block stops the operation, and shows the reason.
func Block(reason string) Decision { return Decision{"block", reason} }

// Replace goes on with the payload as the interceptor has edited it.
func Replace() Decision { return Decision{kind: "replace"} }

// Allow lets a call run, even one that the host would deny. It is for PermissionDecision only.
func Allow(reason string) Decision { return Decision{"allow", reason} }

// Deny refuses a call. It is for PermissionDecision only.
func Deny(reason string) Decision { return Decision{"deny", reason} }

// interceptor returns the payload too, as its handler left it.
type interceptor func(context.Context, json.RawMessage) (Decision, any, error)

// Intercept has fn decide at a point, which the manifest lists in runtime.intercepts. Edits to the
// payload count only if fn returns Replace.
func Intercept[P any](e *Extension, at Point[P], fn func(context.Context, *P) (Decision, error)) {
	register(e.interceptors, "interceptor", at.name,
		func(ctx context.Context, raw json.RawMessage) (Decision, any, error) {
			payload := new(P)
			if err := decodeLoose(raw, payload); err != nil {
				return Decision{}, nil, Errorf(InvalidParams, "bad payload of %s: %v", at.name, err)
			}
			decision, err := fn(ctx, payload)
			return decision, payload, err
		})
}

// Own claims a slot from the manifest's runtime.replaces, such as "system_prompt" or "tool:bash".
// The host asks the owner last, through its interceptor at the slot's point.
func (e *Extension) Own(slot string) { e.slots[slot] = true }

type interceptParams struct {
	envelope
	Seq           uint64 `json:"seq"`
	TimeoutMillis int64  `json:"timeoutMillis"`
}

type interceptResult struct {
	Decision    string `json:"decision"`
	Reason      string `json:"reason,omitempty"`
	Replacement any    `json:"replacement,omitempty"`
}

func (e *Extension) intercept(p interceptParams) (any, error) {
	ctx, cancel := withMillis(e.ctx, p.TimeoutMillis)
	defer cancel()
	decision, payload, err := e.decide(ctx, p.envelope)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, Errorf(InterceptTimeout, "%s: %v", p.Event, err)
	} else if err != nil {
		return nil, err
	}
	result := interceptResult{Decision: decision.kind, Reason: decision.reason}
	switch decision.kind {
	case "":
		result.Decision = "continue"
	case "replace":
		result.Replacement = payload
	case "allow", "deny":
		if p.Event != PermissionDecision.name {
			return nil, Errorf(Internal, "%s is no decision at %s", decision.kind, p.Event)
		}
	}
	return result, nil
}

func (e *Extension) decide(ctx context.Context, message envelope) (Decision, any, error) {
	handler, ok := e.interceptors[message.Event]
	if !ok {
		// A subscription that is only for an observer brings interceptions too.
		return Continue(), nil, nil
	}
	raw, err := e.payloadOf(ctx, message)
	if err != nil {
		return Decision{}, nil, err
	}
	return handler(ctx, raw)
}
