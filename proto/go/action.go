// What a person sends to an extension: actions and submitted forms.

package extension

import "context"

// Args has each key=value word that was typed after an action's name.
type Args map[string]string

// Text is all that was typed after the action's name.
func (a Args) Text() string { return a["text"] }

type action struct {
	label string
	run   func(context.Context, Args) (string, error)
}

// Action registers the slash command /PLUGIN:id, which a card's button can run too. The manifest
// lists it in provides. The person reads the returned message, or the error's text.
func (e *Extension) Action(id, label string, fn func(context.Context, Args) (string, error)) {
	register(e.actions, "action", id, action{label, fn})
}

type formHandler func(context.Context, Values) error

// OnSubmit gives fn the values of the Form that was published as surfaceID.
func (e *Extension) OnSubmit(surfaceID string, fn func(context.Context, Values) error) {
	register(e.forms, "form", surfaceID, fn)
}

// scope ties a surface to a session. One that answers an action has that action's scope, so the
// host drops it exactly when the action itself has gone stale.
type scope struct {
	SessionID  string `json:"sessionId"`
	Generation uint64 `json:"generation"`
}

type scopeKey struct{}

func (e *Extension) scopeOf(ctx context.Context) scope {
	if s, ok := ctx.Value(scopeKey{}).(scope); ok {
		return s
	}
	session := e.Session()
	return scope{session.ID, session.Generation}
}

type actionParams struct {
	scope
	ActionID string `json:"actionId"`
	Args     Args   `json:"args"`
}

type actionResult struct {
	Accepted bool   `json:"accepted"`
	Message  string `json:"message,omitempty"`
}

func (e *Extension) act(p actionParams) (any, error) {
	action, ok := e.actions[p.ActionID]
	if !ok {
		return nil, Errorf(InvalidParams, "there is no action %q", p.ActionID)
	}
	message, err := action.run(context.WithValue(e.ctx, scopeKey{}, p.scope), p.Args)
	if err != nil {
		return actionResult{Message: brief(err)}, nil
	}
	return actionResult{Accepted: true, Message: message}, nil
}

type submitParams struct {
	scope
	SurfaceID string `json:"surfaceId"`
	Values    Values `json:"values"`
}

func (e *Extension) submit(p submitParams) (any, error) {
	handler, ok := e.forms[p.SurfaceID]
	if !ok {
		return accepted{false}, nil
	}
	return accepted{true}, handler(context.WithValue(e.ctx, scopeKey{}, p.scope), p.Values)
}
