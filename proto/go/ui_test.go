package extension_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"reasonixd/extension"
	"reasonixd/extension/internal/scripted"
)

func TestActionAddsAndSteersAGoal(t *testing.T) {
	e := newExtension()
	e.Action("fix", "Fix", func(ctx context.Context, args extension.Args) (string, error) {
		id, err := e.AddGoal(ctx, extension.Goal{Objective: args.Text(), Verify: args["verify"], Worktree: new(bool)})
		if err != nil {
			return "", err
		}
		return "goal " + id, e.Say(ctx, id, "be brief")
	})
	h := greet(t, e)
	const action = `{"actionId":"fix","sessionId":"7","generation":3,"args":{"text":"lint verify=make","verify":"make"}}`
	const add = `{"method":"goal.add","params":{"objective":"lint verify=make","verify":"make","worktree":false}}`

	id := h.Send("ui/action", action)
	h.Reply(h.Expect("host/rpc", add), `{"result":{"id":"12","state":"active"}}`)
	h.Reply(h.Expect("host/rpc", `{"method":"session.say","params":{"id":"12","text":"be brief"}}`), `{"result":{}}`)
	h.Result(id, `{"accepted":true,"message":"goal 12"}`)

	id = h.Send("ui/action", action)
	h.Refuse(h.Expect("host/rpc", add), `{"code":3,"message":"no model","data":{"kind":"config","hint":"set one"}}`)
	h.Result(id, `{"accepted":false,"message":"no model"}`)
	h.Failure(h.Send("ui/action", `{"actionId":"absent","sessionId":"7","generation":3}`), -32602, "invalid_params", false)
}

func TestPublishAndSubmit(t *testing.T) {
	e := newExtension()
	e.OnStart(func(ctx context.Context) error { return e.Publish(ctx, "setup", extension.Form{Title: "Setup"}) })
	e.OnSubmit("setup", func(ctx context.Context, values extension.Values) error {
		return e.Publish(ctx, "note", extension.Notification{Title: values.String("name")})
	})
	h := greet(t, e)
	h.Reply(h.Expect("host/ui/publish",
		`{"surfaceId":"setup","sessionId":"7","generation":3,"kind":"form","payload":{"title":"Setup","fields":[]}}`),
		`{"accepted":true}`)

	const submit = `{"surfaceId":"setup","sessionId":"7","generation":4,"values":{"name":"app"}}`
	const note = `{"surfaceId":"note","sessionId":"7","generation":4,"kind":"notification","payload":{"title":"app"}}`
	id := h.Send("ui/submit", submit)
	h.Reply(h.Expect("host/ui/publish", note), `{"accepted":true}`)
	h.Result(id, `{"accepted":true}`)

	id = h.Send("ui/submit", submit)
	h.Reply(h.Expect("host/ui/publish", note), `{"accepted":false}`)
	if got := h.Failure(id, -32603, "internal", true); got != extension.ErrNotShown.Error() {
		t.Fatalf("got %q", got)
	}
	h.Ask("ui/submit", `{"surfaceId":"absent","sessionId":"7","generation":3,"values":{}}`, `{"accepted":false}`)
}

func TestPrompts(t *testing.T) {
	e := newExtension()
	e.Action("ask", "Ask", func(ctx context.Context, _ extension.Args) (string, error) {
		sure, _ := e.Confirm(ctx, "Q")
		name, _ := e.Input(ctx, "Q")
		one, _ := e.Select(ctx, "Q", []string{"a", "b"})
		many, _ := e.MultiSelect(ctx, "Q", []string{"a", "b"})
		_, err := e.Confirm(ctx, "Q")
		return fmt.Sprintf("%v %v %v %v %v", sure, name, one, many, err == extension.ErrCancelled), nil
	})
	h := greet(t, e)
	id := h.Send("ui/action", `{"actionId":"ask","sessionId":"7","generation":3}`)
	for _, step := range []struct{ kind, options, answer string }{
		{"confirm", ``, `{"cancelled":false,"values":{"value":true}}`},
		{"input", ``, `{"cancelled":false,"values":{"value":"app"}}`},
		{"select", `,"options":["a","b"]`, `{"cancelled":false,"values":{"value":"b"}}`},
		{"multiselect", `,"options":["a","b"]`, `{"cancelled":false,"values":{"value":["a","b"]}}`},
		{"confirm", ``, `{"cancelled":true}`},
	} {
		request := h.Next()
		var params struct {
			Kind    string
			Payload json.RawMessage
		}
		scripted.Must(t, json.Unmarshal(request.Params, &params))
		if request.Method != "host/ui/request" || params.Kind != step.kind {
			t.Fatalf("got %s %s", request.Method, request.Params)
		}
		scripted.Equal(t, params.Payload,
			fmt.Sprintf(`{"message":"Q","fields":[{"key":"value","kind":%q%s}]}`, step.kind, step.options))
		h.Reply(request, step.answer)
	}
	h.Result(id, `{"accepted":true,"message":"true app b [a b] true"}`)
}
