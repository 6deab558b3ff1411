// Questions that wait for a person's answer.

package extension

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
)

// ErrCancelled is the error of a question that was dismissed, or had nobody to answer it.
var ErrCancelled = errors.New("the question was not answered")

// The protocol's key for the value of a single question.
const valueKey = "value"

var lastPrompt atomic.Uint64

// Values are a form's answers by key. Its getters give the zero value for a missing answer.
type Values map[string]any

// Bool is the answer to a confirm field.
func (v Values) Bool(key string) bool {
	value, _ := v[key].(bool)
	return value
}

// String is the answer to an input or a select field.
func (v Values) String(key string) string {
	value, _ := v[key].(string)
	return value
}

// Strings is the answer to a multiselect field.
func (v Values) Strings(key string) []string {
	items, _ := v[key].([]any)
	var values []string
	for _, item := range items {
		if value, ok := item.(string); ok {
			values = append(values, value)
		}
	}
	return values
}

// Ask shows a form and waits for its values. The request has the kind of the first field.
func (e *Extension) Ask(ctx context.Context, form Form) (Values, error) {
	if len(form.Fields) == 0 {
		return nil, errors.New("a question needs a field")
	}
	var result struct {
		Cancelled bool   `json:"cancelled"`
		Values    Values `json:"values"`
	}
	id := fmt.Sprintf("prompt-%d", lastPrompt.Add(1))
	if err := e.callUI(ctx, "host/ui/request", id, string(form.Fields[0].Kind), form, &result); err != nil {
		return nil, err
	}
	if result.Cancelled {
		return nil, ErrCancelled
	}
	return result.Values, nil
}

// Confirm asks for a yes or a no.
func (e *Extension) Confirm(ctx context.Context, question string) (bool, error) {
	values, err := e.askOne(ctx, question, FieldConfirm, nil)
	return values.Bool(valueKey), err
}

// Input asks for a line of text.
func (e *Extension) Input(ctx context.Context, question string) (string, error) {
	values, err := e.askOne(ctx, question, FieldInput, nil)
	return values.String(valueKey), err
}

// Select asks for one of the options.
func (e *Extension) Select(ctx context.Context, question string, options []string) (string, error) {
	values, err := e.askOne(ctx, question, FieldSelect, options)
	return values.String(valueKey), err
}

// MultiSelect asks for any number of the options.
func (e *Extension) MultiSelect(ctx context.Context, question string, options []string) ([]string, error) {
	values, err := e.askOne(ctx, question, FieldMultiSelect, options)
	return values.Strings(valueKey), err
}

func (e *Extension) askOne(ctx context.Context, question string, kind FieldKind, options []string) (Values, error) {
	return e.Ask(ctx, Form{Message: question, Fields: []Field{{Key: valueKey, Kind: kind, Options: options}}})
}
