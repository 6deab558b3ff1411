// Providers: the catalogue, and streams from their opening to their end.

package extension

import (
	"context"
	"encoding/json"
	"sync"
)

type providerHandler func(context.Context, *Stream) error

// Provider adds a model to the catalogue, and has fn stream its answers. The stream ends when fn
// returns: done if with nil, interrupted if the host cancelled ctx or the error's reason is
// ProviderInterrupted, and failed otherwise.
func (e *Extension) Provider(model Model, fn func(context.Context, *Stream) error) {
	register(e.providers, "provider", model.Ref, fn)
	e.models = append(e.models, model)
}

// Stream is one answer of a model. Its methods may be called concurrently.
type Stream struct {
	Request Request
	// Model and Effort are empty unless the host chose them.
	Model, Effort string

	ctx  context.Context
	conn *conn
	tag  streamTag

	mu       sync.Mutex
	lastSeq  uint64
	finished bool // a done or an error chunk has gone out
}

// streamTag is echoed in every chunk, so that the host can drop those of an older generation.
type streamTag struct {
	StreamID   string          `json:"streamId"`
	Generation json.RawMessage `json:"generation,omitempty"`
	Epoch      json.RawMessage `json:"epoch,omitempty"`
}

// Text sends a piece of the answer.
func (s *Stream) Text(text string) error { return s.Send(Chunk{Type: ChunkText, Text: text}) }

// Reasoning sends a piece of the model's thinking.
func (s *Stream) Reasoning(text string) error { return s.Send(Chunk{Type: ChunkReasoning, Text: text}) }

// Call sends a whole tool call.
func (s *Stream) Call(call Call) error { return s.Send(Chunk{Type: ChunkToolCall, ToolCall: &call}) }

// Usage sends the answer's token counts.
func (s *Stream) Usage(usage Usage) error { return s.Send(Chunk{Type: ChunkUsage, Usage: &usage}) }

// Send numbers a chunk and sends it. It fails once the stream is cancelled or over.
func (s *Stream) Send(chunk Chunk) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.send(chunk)
}

func (s *Stream) send(chunk Chunk) error {
	if err := s.ctx.Err(); err != nil {
		return err
	}
	if s.finished {
		return Errorf(StreamCancelled, "stream %s is over", s.tag.StreamID)
	}
	err := s.conn.notify("extension/provider/stream/chunk", struct {
		streamTag
		Seq   uint64 `json:"seq"`
		Chunk Chunk  `json:"chunk"`
	}{s.tag, s.lastSeq + 1, chunk})
	// A chunk that did not go out takes no number, since a gap would fail the stream.
	if err == nil {
		s.lastSeq++
		s.finished = chunk.Type == ChunkDone || chunk.Type == ChunkError
	}
	return err
}

type streamEnd struct {
	StreamID    string `json:"streamId"`
	LastSeq     uint64 `json:"lastSeq"`
	Error       string `json:"error,omitempty"`
	Interrupted bool   `json:"interrupted,omitempty"`
}

func (s *Stream) end(err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && !s.finished {
		err = s.send(Chunk{Type: ChunkDone})
	}
	s.finished = true
	end := streamEnd{StreamID: s.tag.StreamID, LastSeq: s.lastSeq}
	if err != nil {
		if end.Interrupted = s.ctx.Err() != nil || reasonOf(err) == ProviderInterrupted; !end.Interrupted {
			// An empty text would read as success.
			if end.Error = brief(err); end.Error == "" {
				end.Error = string(ProviderFailed)
			}
		}
	}
	return s.conn.notify("extension/provider/stream/end", end)
}

func (e *Extension) fullRef(ref string) string { return "plugin/" + e.Name + "/" + ref }

func (e *Extension) descriptors() []Model {
	models := make([]Model, len(e.models))
	for i, model := range e.models {
		model.Ref = e.fullRef(model.Ref)
		models[i] = model
	}
	return models
}

func (e *Extension) catalog(struct{}) (any, error) {
	return map[string][]Model{"providers": e.descriptors()}, nil
}

type openParams struct {
	streamTag
	ProviderRef string  `json:"providerRef"`
	Model       string  `json:"model"`
	Effort      string  `json:"effort"`
	Request     Request `json:"request"`
	SeqBase     uint64  `json:"seqBase"`
}

// openStream records the stream before the next frame is read, which may be its cancellation.
func (e *Extension) openStream(p openParams) job {
	var handler providerHandler
	for ref, fn := range e.providers {
		if e.fullRef(ref) == p.ProviderRef {
			handler = fn
		}
	}
	if handler == nil {
		return failed(Errorf(InvalidParams, "there is no provider %q", p.ProviderRef))
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if _, open := e.streams[p.StreamID]; open {
		return failed(Errorf(InvalidParams, "stream %q is already open", p.StreamID))
	}
	ctx, cancel := context.WithCancel(e.ctx)
	e.streams[p.StreamID] = cancel

	s := &Stream{Request: p.Request, Model: p.Model, Effort: p.Effort, ctx: ctx, conn: e.conn, tag: p.streamTag}
	if p.SeqBase > 1 {
		s.lastSeq = p.SeqBase - 1
	}
	j := answered(accepted{true})
	j.then = func() {
		defer cancel()
		if e.awaitReady(e.ctx) != nil {
			return
		}
		err := e.guard(func() error { return handler(ctx, s) })
		e.mu.Lock()
		delete(e.streams, p.StreamID)
		e.mu.Unlock()
		e.report("stream "+p.StreamID, s.end(err))
	}
	return j
}

type cancelParams struct {
	StreamID string `json:"streamId"`
}

func (e *Extension) cancelStream(p cancelParams) job {
	e.mu.Lock()
	defer e.mu.Unlock()
	cancel, open := e.streams[p.StreamID]
	if open {
		cancel()
	}
	return answered(map[string]bool{"cancelled": open})
}
