// Tools that the model can call.

package extension

import (
	"context"
	"encoding/json"
	"fmt"
)

type toolHandler func(context.Context, json.RawMessage) (string, error)

// Tool registers a tool, whose arguments are decoded from JSON into an A. Its description and
// schema are in the manifest's runtime.tools. The model reads the returned text, or the error's.
func Tool[A any](e *Extension, name string, fn func(context.Context, A) (string, error)) {
	register(e.tools, "tool", name, func(ctx context.Context, raw json.RawMessage) (string, error) {
		var args A
		if err := decodeLoose(raw, &args); err != nil {
			return "", fmt.Errorf("bad arguments: %w", err)
		}
		return fn(ctx, args)
	})
}

type toolParams struct {
	Name          string          `json:"name"`
	Arguments     json.RawMessage `json:"arguments"`
	TimeoutMillis int64           `json:"timeoutMillis"`
}

type toolResult struct {
	Content string `json:"content"`
	IsError bool   `json:"isError,omitempty"`
}

func (e *Extension) callTool(p toolParams) (any, error) {
	tool, ok := e.tools[p.Name]
	if !ok {
		return nil, Errorf(InvalidParams, "there is no tool %q", p.Name)
	}
	ctx, cancel := withMillis(e.ctx, p.TimeoutMillis)
	defer cancel()
	content, err := tool(ctx, p.Arguments)
	if err != nil {
		return toolResult{Content: brief(err), IsError: true}, nil
	}
	return toolResult{Content: content}, nil
}
