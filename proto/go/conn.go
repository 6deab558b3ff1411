// JSON-RPC 2.0 over lines: framing, the size limit, and matching answers to calls.

package extension

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
)

// MaxFrame is the most bytes that one message may have, in either direction.
const MaxFrame = 8 << 20

// ErrClosed is the error of a call to a host that has gone away.
var ErrClosed = errors.New("the host closed the connection")

// frame is a message whose params or result is a B: raw when read, any value when written.
type frame[B any] struct {
	JSONRPC string     `json:"jsonrpc"`
	ID      *int64     `json:"id,omitempty"`
	Method  string     `json:"method,omitempty"`
	Params  B          `json:"params,omitempty"`
	Result  B          `json:"result,omitempty"`
	Error   *wireError `json:"error,omitempty"`
}

type incoming = frame[json.RawMessage]

type conn struct {
	writing   sync.Mutex
	out       io.Writer
	closed    chan struct{}
	answering sync.WaitGroup

	mu      sync.Mutex
	lastID  int64
	pending map[int64]chan incoming
}

func newConn(out io.Writer) *conn {
	return &conn{out: out, closed: make(chan struct{}), pending: map[int64]chan incoming{}}
}

// read passes requests and notifications to dispatch, which must not block: answers to the
// handlers' own calls arrive through this same loop.
func (c *conn) read(in io.Reader, dispatch func(incoming)) error {
	defer close(c.closed)
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, MaxFrame+len("\n"))
	for lines.Scan() {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		var f incoming
		if err := json.Unmarshal(lines.Bytes(), &f); err != nil {
			return Errorf(ProtocolError, "the host sent a bad frame: %v", err)
		}
		switch {
		case f.JSONRPC != "2.0":
			return Errorf(ProtocolError, "the host sent a frame that is not JSON-RPC 2.0")
		case f.Method != "":
			dispatch(f)
		case f.ID != nil:
			// Nobody waits for the answer to a call whose context has ended.
			if waiter := c.forget(*f.ID); waiter != nil {
				waiter <- f
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return Errorf(FrameTooLarge, "the host sent a frame of over %d bytes", MaxFrame)
	}
	return lines.Err()
}

// write refuses a frame over the limit, because sending it would be fatal.
func (c *conn) write(f frame[any]) error {
	f.JSONRPC = "2.0"
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(f); err != nil {
		return err
	}
	if size := line.Len() - len("\n"); size > MaxFrame {
		return Errorf(FrameTooLarge, "a frame of %d bytes is over the limit of %d", size, MaxFrame)
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := c.out.Write(line.Bytes())
	return err
}

func (c *conn) notify(method string, params any) error {
	return c.write(frame[any]{Method: method, Params: params})
}

// answer sends the result, or else the reason why there is none or it cannot be sent.
func (c *conn) answer(id int64, result any, err error) error {
	if err == nil {
		if err = c.write(frame[any]{ID: &id, Result: result}); err == nil {
			return nil
		}
	}
	return c.write(frame[any]{ID: &id, Error: toWire(err)})
}

func (c *conn) call(ctx context.Context, method string, params, result any) error {
	waiter := make(chan incoming, 1)
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	c.pending[id] = waiter
	c.mu.Unlock()
	defer c.forget(id)

	if err := c.write(frame[any]{ID: &id, Method: method, Params: params}); err != nil {
		return err
	}
	select {
	case f := <-waiter:
		if f.Error != nil {
			return f.Error.received()
		}
		if err := decodeStrict(f.Result, result); err != nil {
			return Errorf(ProtocolError, "bad result of %s: %v", method, err)
		}
		return nil
	case <-c.closed:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *conn) forget(id int64) chan incoming {
	c.mu.Lock()
	defer c.mu.Unlock()
	waiter := c.pending[id]
	delete(c.pending, id)
	return waiter
}

// decodeStrict rejects unknown fields, as the protocol asks of both peers.
func decodeStrict(raw json.RawMessage, into any) error {
	if !bytes.HasPrefix(raw, []byte("{")) {
		return errors.New("expected an object")
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// decodeLoose is for what the protocol only carries, where nothing at all means the zero value.
func decodeLoose(raw json.RawMessage, into any) error {
	if len(raw) == 0 {
		return nil
	}
	return json.Unmarshal(raw, into)
}

// orEmpty keeps a required array from being written as null.
func orEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
