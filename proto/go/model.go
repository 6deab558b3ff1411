// What describes a model, what it is asked, and what it answers.

package extension

import "encoding/json"

// Model is an entry in the provider catalogue. Prices are for a million tokens.
type Model struct {
	// Ref is "PROVIDER/MODEL", as in the manifest's provides. The host gets it with
	// "plugin/NAME/" in front.
	Ref                            string   `json:"ref"`
	DisplayName                    string   `json:"displayName,omitempty"`
	Model                          string   `json:"model,omitempty"`
	ContextWindow                  int      `json:"contextWindow,omitempty"`
	PricingCurrency                string   `json:"pricingCurrency,omitempty"`
	CacheHitPerMillion             float64  `json:"cacheHitPerMillion,omitempty"`
	InputPerMillion                float64  `json:"inputPerMillion,omitempty"`
	OutputPerMillion               float64  `json:"outputPerMillion,omitempty"`
	InputModalities                []string `json:"inputModalities,omitempty"`
	Efforts                        []string `json:"efforts,omitempty"`
	DefaultEffort                  string   `json:"defaultEffort,omitempty"`
	Vision                         bool     `json:"vision,omitempty"`
	Tools                          bool     `json:"tools,omitempty"`
	Reasoning                      bool     `json:"reasoning,omitempty"`
	ToolCallReasoning              bool     `json:"toolCallReasoning,omitempty"`
	ReasoningRoundTrip             bool     `json:"reasoningRoundTrip,omitempty"`
	WarnOnMissingToolCallReasoning bool     `json:"warnOnMissingToolCallReasoning,omitempty"`
}

// Request is what a model is asked.
type Request struct {
	Messages       []Message       `json:"messages"`
	Tools          []ToolSchema    `json:"tools"`
	MaxTokens      int             `json:"maxTokens"`
	Temperature    *float64        `json:"temperature,omitempty"`
	ResponseFormat *ResponseFormat `json:"responseFormat,omitempty"`
}

// MarshalJSON writes nil messages and tools as empty arrays.
func (r Request) MarshalJSON() ([]byte, error) {
	type plain Request
	r.Messages, r.Tools = orEmpty(r.Messages), orEmpty(r.Tools)
	return json.Marshal(plain(r))
}

// ResponseFormat constrains an answer's form.
type ResponseFormat struct {
	Type string `json:"type"`
}

// ToolSchema is a tool that the model is offered.
type ToolSchema struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
}

// Message is one turn of a conversation.
type Message struct {
	Role               string   `json:"role,omitempty"`
	Content            string   `json:"content,omitempty"`
	Images             []string `json:"images,omitempty"`
	ReasoningContent   string   `json:"reasoning_content,omitempty"`
	ReasoningSignature string   `json:"reasoning_signature,omitempty"`
	ToolCalls          []Call   `json:"tool_calls,omitempty"`
	ToolCallID         string   `json:"tool_call_id,omitempty"`
	Name               string   `json:"name,omitempty"`
}

// Call is a model's request to run a tool.
type Call struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is JSON text.
	Arguments        string `json:"arguments"`
	ThoughtSignature string `json:"thought_signature,omitempty"`
}

// Usage counts the tokens of one answer.
type Usage struct {
	PromptTokens     int    `json:"promptTokens"`
	CompletionTokens int    `json:"completionTokens"`
	TotalTokens      int    `json:"totalTokens"`
	CacheHitTokens   int    `json:"cacheHitTokens"`
	CacheMissTokens  int    `json:"cacheMissTokens"`
	ReasoningTokens  int    `json:"reasoningTokens"`
	FinishReason     string `json:"finishReason,omitempty"`
}

// ChunkType says which fields of a Chunk count.
type ChunkType string

// The types of chunk.
const (
	ChunkText          ChunkType = "text"
	ChunkReasoning     ChunkType = "reasoning"
	ChunkToolCallStart ChunkType = "tool_call_start"
	ChunkToolCallDelta ChunkType = "tool_call_args_delta"
	ChunkToolCall      ChunkType = "tool_call"
	ChunkUsage         ChunkType = "usage"
	ChunkDone          ChunkType = "done"
	ChunkError         ChunkType = "error"
)

// Chunk is a piece of a streamed answer.
type Chunk struct {
	Type      ChunkType `json:"type"`
	Text      string    `json:"text,omitempty"`
	Signature string    `json:"signature,omitempty"`
	ToolCall  *Call     `json:"toolCall,omitempty"`
	ArgChars  int       `json:"argChars,omitempty"`
	Usage     *Usage    `json:"usage,omitempty"`
	Error     *Failure  `json:"error,omitempty"`
}

// Failure is the content of an error chunk.
type Failure struct {
	// Code is ProviderFailed or ProviderInterrupted.
	Code    Reason `json:"code"`
	Message string `json:"message"`
}
