//! Names a call or a message in one short line, for lists.

use reasonix_proto::event::Call;

/// The first line of a call's subject.
pub(crate) fn short_subject(call: &Call) -> String {
    first_line(&call.subject())
}

/// A call in a line.
pub(crate) fn describe_call(call: &Call) -> String {
    format!("{} {}", call.name, short_subject(call)).trim_end().into()
}

/// The first line of a text, cut to a length that suits a list.
pub(crate) fn first_line(text: &str) -> String {
    text.trim().lines().next().unwrap_or_default().chars().take(100).collect()
}
