// The protocol's errors: their reasons, codes and form on the wire.

package extension

import (
	"errors"
	"fmt"
	"strings"
)

// Reason says why a request failed. It fixes the error's code, and whether a retry may help.
type Reason string

// The reasons that the protocol knows.
const (
	ProtocolError         Reason = "protocol_error"
	UnknownMethod         Reason = "unknown_method"
	InvalidParams         Reason = "invalid_params"
	Internal              Reason = "internal"
	UnsupportedVersion    Reason = "unsupported_version"
	CapabilityNotDeclared Reason = "capability_not_declared"
	FrameTooLarge         Reason = "frame_too_large"
	ContentRefExpired     Reason = "content_ref_expired"
	InterceptTimeout      Reason = "intercept_timeout"
	ShutdownTimeout       Reason = "shutdown_timeout"
	ProviderFailed        Reason = "provider_failed"
	ProviderInterrupted   Reason = "provider_interrupted"
	StreamGap             Reason = "stream_gap"
	StreamCancelled       Reason = "stream_cancelled"
	StaleGeneration       Reason = "stale_generation"
	ActivationFailed      Reason = "activation_failed"
	CleanupFailed         Reason = "cleanup_failed"
	DependencyCycle       Reason = "dependency_cycle"
	DependencyUnsatisfied Reason = "dependency_unsatisfied"
	SchemaMismatch        Reason = "schema_mismatch"
)

// Retryable reports whether the same request may succeed later.
func (r Reason) Retryable() bool {
	switch r {
	case Internal, ContentRefExpired, InterceptTimeout, ShutdownTimeout,
		ProviderFailed, ProviderInterrupted, StreamGap, CleanupFailed:
		return true
	}
	return false
}

func (r Reason) code() int {
	switch r {
	case ProtocolError:
		return -32600
	case UnknownMethod:
		return -32601
	case InvalidParams:
		return -32602
	case Internal:
		return -32603
	}
	return -32000
}

// Error is a failure with a reason. The host's refusals have this type, and a handler may return
// one to choose its reason; any other error is Internal.
type Error struct {
	Code    int
	Reason  Reason
	Message string
}

// Errorf returns an *Error.
func Errorf(reason Reason, format string, args ...any) error {
	return &Error{Code: reason.code(), Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

func reasonOf(err error) Reason {
	var known *Error
	if errors.As(err, &known) && known.Reason != "" {
		return known.Reason
	}
	return Internal
}

type wireError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    struct {
		Reason    Reason `json:"reason"`
		Retryable bool   `json:"retryable"`
	} `json:"data"`
}

func toWire(err error) *wireError {
	reason := reasonOf(err)
	w := &wireError{Code: reason.code(), Message: brief(err)}
	w.Data.Reason, w.Data.Retryable = reason, reason.Retryable()
	return w
}

func (w *wireError) received() error {
	return &Error{Code: w.Code, Reason: w.Data.Reason, Message: w.Message}
}

// brief is an error's text, cut so that the frame that reports it always fits.
func brief(err error) string {
	const limit = 16 << 10
	text := err.Error()
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return text
}
