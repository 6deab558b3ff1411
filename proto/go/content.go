// Fetching and verifying payloads that are too large to travel inline.

package extension

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
)

const maxContent = 8 << 20

// envelope is what an interception and an event have in common.
type envelope struct {
	Event        string          `json:"event"`
	Payload      json.RawMessage `json:"payload"`
	Externalized []contentRef    `json:"externalized"`
}

type contentRef struct {
	JSONPointer string `json:"jsonPointer"`
	ContentRef  string `json:"contentRef"`
	TotalBytes  int    `json:"totalBytes"`
	SHA256      string `json:"sha256"`
}

type contentCursor struct {
	ContentRef string `json:"contentRef"`
	Offset     int    `json:"offset"`
}

type contentPage struct {
	contentCursor
	Data       []byte `json:"dataBase64"`
	NextOffset *int   `json:"nextOffset"`
	TotalBytes int    `json:"totalBytes"`
	SHA256     string `json:"sha256"`
	Encoding   string `json:"encoding"`
}

func (e *Extension) payloadOf(ctx context.Context, message envelope) (json.RawMessage, error) {
	switch refs := message.Externalized; {
	case len(refs) == 0:
		return message.Payload, nil
	case len(refs) == 1 && refs[0].JSONPointer == "/payload":
		return e.fetch(ctx, refs[0])
	}
	return nil, Errorf(InvalidParams, "only the whole of /payload can be externalized")
}

func (e *Extension) fetch(ctx context.Context, ref contentRef) ([]byte, error) {
	if ref.TotalBytes < 0 || ref.TotalBytes > maxContent {
		return nil, Errorf(FrameTooLarge, "content may have 0 to %d bytes, not %d", maxContent, ref.TotalBytes)
	}
	data := make([]byte, 0, ref.TotalBytes)
	for {
		var page contentPage
		if err := e.call(ctx, "host/content/read", contentCursor{ref.ContentRef, len(data)}, &page); err != nil {
			return nil, fmt.Errorf("reading content %s: %w", ref.ContentRef, err)
		}
		data = append(data, page.Data...)
		if page.NextOffset == nil {
			break
		}
		// These checks also bound the loop.
		if len(page.Data) == 0 || *page.NextOffset != len(data) || len(data) > ref.TotalBytes {
			return nil, Errorf(ProtocolError, "the pages of content %s do not fit together", ref.ContentRef)
		}
	}
	sum := sha256.Sum256(data)
	if len(data) != ref.TotalBytes || !strings.EqualFold(hex.EncodeToString(sum[:]), ref.SHA256) {
		return nil, Errorf(ProtocolError, "content %s does not match its size and hash", ref.ContentRef)
	}
	return data, nil
}
