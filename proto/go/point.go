// The points at which an extension can intercept or observe, and their payloads.

package extension

import "encoding/json"

// Point is a place in the host's work whose payload is a P.
type Point[P any] struct{ name string }

// String is the point's name in a manifest.
func (p Point[P]) String() string { return p.name }

// The points of the protocol.
var (
	InputReceive       = Point[Input]{"input.receive"}
	AgentBeforeStart   = Point[AgentStart]{"agent.before_start"}
	SystemPromptBuild  = Point[SystemPrompt]{"system_prompt.build"}
	ContextPrepare     = Point[Conversation]{"context.prepare"}
	FrontendEvent      = Point[Frontend]{"frontend.event"}
	ProviderRequest    = Point[Outgoing]{"provider.request"}
	ProviderResponse   = Point[Response]{"provider.response"}
	ToolBefore         = Point[ToolUse]{"tool.before"}
	ToolAfter          = Point[ToolOutcome]{"tool.after"}
	PermissionDecision = Point[Permission]{"permission.decision"}
	CompactionPrepare  = Point[Compaction]{"compaction.prepare"}
	CompactionComplete = Point[Summary]{"compaction.complete"}
	SessionStart       = Point[SessionPhase]{"session.start"}
	SessionEnd         = Point[SessionPhase]{"session.end"}
	SessionLoad        = Point[SessionPhase]{"session.load"}
	SessionSave        = Point[SessionPhase]{"session.save"}
	SessionRotate      = Point[SessionPhase]{"session.rotate"}
)

// Input is what a person typed.
type Input struct {
	Text string `json:"text,omitempty"`
}

// AgentStart describes a run that is about to begin.
type AgentStart struct {
	Model     string `json:"model,omitempty"`
	ToolCount int    `json:"toolCount,omitempty"`
	SessionID string `json:"sessionId,omitempty"`
}

// SystemPrompt is the system prompt as built so far.
type SystemPrompt struct {
	Prompt        string `json:"prompt,omitempty"`
	WorkspaceRoot string `json:"workspaceRoot,omitempty"`
}

// Conversation is the messages that the model is about to see.
type Conversation struct {
	Messages []Message `json:"messages,omitempty"`
}

// Frontend is something that a person is about to be shown.
type Frontend struct {
	Kind   string `json:"kind,omitempty"`
	Text   string `json:"text,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// Outgoing is a request on its way to a provider.
type Outgoing struct {
	Request Request `json:"request"`
}

// Response is a model's whole answer.
type Response struct {
	Text      string `json:"text,omitempty"`
	Reasoning string `json:"reasoning,omitempty"`
	Signature string `json:"signature,omitempty"`
	Calls     []Call `json:"calls,omitempty"`
	Usage     *Usage `json:"usage,omitempty"`
}

// ToolUse is a call of a tool.
type ToolUse struct {
	Name string `json:"name,omitempty"`
	// Arguments is JSON text.
	Arguments string `json:"arguments,omitempty"`
}

// Decode reads the call's arguments into a value, as json.Unmarshal does.
func (t ToolUse) Decode(into any) error { return decodeLoose(json.RawMessage(t.Arguments), into) }

// ToolOutcome is a call that has run.
type ToolOutcome struct {
	ToolUse
	Result  string `json:"result,omitempty"`
	IsError bool   `json:"isError,omitempty"`
}

// Permission is a call that the host has judged.
type Permission struct {
	ToolUse
	ReadOnly bool `json:"readOnly,omitempty"`
	// HostDecision is "allow" or "deny".
	HostDecision string `json:"hostDecision,omitempty"`
}

// Compaction is the messages that are about to be summarized.
type Compaction struct {
	Messages []Message `json:"messages,omitempty"`
	Guidance string    `json:"guidance,omitempty"`
}

// Summary is what a compaction made.
type Summary struct {
	Summary string `json:"summary,omitempty"`
}

// SessionPhase is a step in a session's life.
type SessionPhase struct {
	SessionPath string `json:"sessionPath,omitempty"`
	// Phase is the point's name after "session.".
	Phase string `json:"phase,omitempty"`
}
