// Calls to the daemon's socket methods, through reasonixd's own `host/rpc`.

package extension

import (
	"context"
	"encoding/json"
)

// RPC calls a method of the daemon, and decodes its result into result. Either params or result
// may be nil. The host fills in workspace and env where the method takes them and params has none.
func (e *Extension) RPC(ctx context.Context, method string, params, result any) error {
	encoded, err := json.Marshal(params)
	if err != nil {
		return err
	}
	if string(encoded) == "null" {
		encoded = []byte("{}")
	}
	var answer struct {
		Result json.RawMessage `json:"result"`
	}
	request := map[string]any{"method": method, "params": json.RawMessage(encoded)}
	if err := e.call(ctx, "host/rpc", request, &answer); err != nil || result == nil {
		return err
	}
	return decodeLoose(answer.Result, result)
}

// Goal has the common parameters of goal.add. RPC takes all of them.
type Goal struct {
	Objective string `json:"objective"`
	// Verify is a command that must pass before the goal completes.
	Verify string `json:"verify,omitempty"`
	// Worktree says whether the goal gets a git worktree. Nil leaves that to the daemon.
	Worktree *bool `json:"worktree,omitempty"`
}

// AddGoal queues a goal in the session's workspace, and returns its id.
func (e *Extension) AddGoal(ctx context.Context, goal Goal) (string, error) {
	var added struct {
		ID string `json:"id"`
	}
	err := e.RPC(ctx, "goal.add", goal, &added)
	return added.ID, err
}

// Say sends a message to a goal or a chat, which steers it if it is at work.
func (e *Extension) Say(ctx context.Context, id, text string) error {
	return e.RPC(ctx, "session.say", map[string]string{"id": id, "text": text}, nil)
}
