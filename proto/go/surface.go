// What an extension shows: statuses, notifications, cards and forms.

package extension

import (
	"context"
	"encoding/json"
	"errors"
)

// ErrNotShown is the error of a surface that the host dropped, as it does a stale one.
var ErrNotShown = errors.New("the host did not accept the surface")

// Surface is a Status, a Notification, a Card or a Form.
type Surface interface{ kind() string }

// Severity colours a status or a notification.
type Severity string

// The severities.
const (
	SeverityInfo  Severity = "info"
	SeverityWarn  Severity = "warn"
	SeverityError Severity = "error"
)

// Status is a short line that stays in view.
type Status struct {
	Label    string   `json:"label"`
	Detail   string   `json:"detail,omitempty"`
	Severity Severity `json:"severity,omitempty"`
	Progress *float64 `json:"progress,omitempty"`
}

// Notification is a message that is shown once.
type Notification struct {
	Title    string   `json:"title"`
	Body     string   `json:"body,omitempty"`
	Severity Severity `json:"severity,omitempty"`
}

// Card is a block of text, facts and buttons.
type Card struct {
	Title    string         `json:"title,omitempty"`
	Markdown string         `json:"markdown,omitempty"`
	Text     string         `json:"text,omitempty"`
	Fields   []CardField    `json:"fields,omitempty"`
	Progress *float64       `json:"progress,omitempty"`
	Actions  []ActionButton `json:"actions,omitempty"`
}

// CardField is one fact on a card.
type CardField struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// ActionButton runs one of the extension's actions.
type ActionButton struct {
	ID    string `json:"actionId"`
	Label string `json:"label"`
}

// Form asks for values. Publish it and use OnSubmit, or wait for it with Ask.
type Form struct {
	Title   string  `json:"title,omitempty"`
	Message string  `json:"message,omitempty"`
	Fields  []Field `json:"fields"`
}

// MarshalJSON writes nil fields as an empty array.
func (f Form) MarshalJSON() ([]byte, error) {
	type plain Form
	f.Fields = orEmpty(f.Fields)
	return json.Marshal(plain(f))
}

// FieldKind says how a value is entered.
type FieldKind string

// The kinds of field. Their values are a bool, a string, a string and a list of strings.
const (
	FieldConfirm     FieldKind = "confirm"
	FieldInput       FieldKind = "input"
	FieldSelect      FieldKind = "select"
	FieldMultiSelect FieldKind = "multiselect"
)

// Field is one question of a form.
type Field struct {
	Key      string    `json:"key"`
	Kind     FieldKind `json:"kind"`
	Label    string    `json:"label,omitempty"`
	Options  []string  `json:"options,omitempty"`
	Default  any       `json:"default,omitempty"`
	Required bool      `json:"required,omitempty"`
}

func (Status) kind() string       { return "status" }
func (Notification) kind() string { return "notification" }
func (Card) kind() string         { return "card" }
func (Form) kind() string         { return "form" }

type surfaceParams struct {
	SurfaceID string `json:"surfaceId"`
	scope
	Kind    string  `json:"kind"`
	Payload Surface `json:"payload"`
}

// Publish shows a surface, in place of any earlier one with the same id.
func (e *Extension) Publish(ctx context.Context, id string, surface Surface) error {
	var result accepted
	if err := e.callUI(ctx, "host/ui/publish", id, surface.kind(), surface, &result); err != nil {
		return err
	}
	if !result.Accepted {
		return ErrNotShown
	}
	return nil
}

func (e *Extension) callUI(ctx context.Context, method, id, kind string, payload Surface, result any) error {
	// The scope is not known before the handshake.
	if err := e.awaitReady(ctx); err != nil {
		return err
	}
	return e.call(ctx, method, surfaceParams{id, e.scopeOf(ctx), kind, payload}, result)
}
