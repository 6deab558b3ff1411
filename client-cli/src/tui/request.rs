//! How the request on screen is shown.

use reasonix_proto::{
    SessionId,
    authority::{Request, RequestKind},
};

use super::{
    markdown, row,
    row::{ALERT, BOLD, DIM, PLAIN, Row, at_most, fit, paragraph, styled},
};

/// Where keys go while a request is shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RequestFocus {
    Request,
    /// This letter of an answer has been pressed. Only Enter gives the answer, since the letter may begin a message.
    Chosen(char),
    Composer,
    /// The composer, for the reason of a refusal or the changes to a plan.
    Reply,
}

/// The whole of a request, with the command or the diff exactly as it would be carried out.
pub fn request_rows(request: &Request, width: usize) -> Vec<Row> {
    let mut rows = match request.kind {
        RequestKind::Plan => markdown::render(&request.detail, width, true),
        _ => paragraph(&request.detail, BOLD, "  ", width),
    };
    rows.extend(
        request.diff.iter().flat_map(|patch| row::diff(patch.splitn(3, '\n').last().unwrap_or(patch), "  ", width)),
    );
    rows.extend(
        (1..).zip(&request.choices).flat_map(|(nth, choice)| paragraph(choice, PLAIN, &format!("  {nth}. "), width)),
    );
    let fields = request.form.iter().flat_map(|form| &form.fields);
    rows.extend(fields.flat_map(|field| paragraph(&field.describe(), PLAIN, "  ", width)));
    rows.extend(request.why.iter().flat_map(|why| paragraph(&format!("Asked because {why}"), DIM, "  ", width)));
    if !request.always.is_empty() {
        rows.extend(paragraph(&format!("Always would save {}", request.always.join(", ")), DIM, "  ", width));
    }
    rows
}

/// A request with its keys, at the foot of the chat of the session `shown`.
pub fn request_box(
    request: &Request,
    focus: RequestFocus,
    shown: Option<SessionId>,
    width: usize,
    room: usize,
) -> Vec<Row> {
    let (title, mut keys) = match request.kind {
        RequestKind::Approval => (
            "Allow this?",
            vec![("y", "yes"), ("a", "always"), ("n", "no"), ("e", "no, and say why"), ("v", "view all")],
        ),
        RequestKind::Plan => {
            ("Carry this plan out?", vec![("y", "yes"), ("e", "change it"), ("n", "no"), ("v", "view")])
        }
        RequestKind::Question if request.choices.is_empty() => ("A question", Vec::new()),
        RequestKind::Question => ("A question", vec![("1-9", "choose, or type an answer")]),
        RequestKind::Unrecognised => ("A request of an unknown kind", vec![("v", "view")]),
    };
    keys.retain(|(key, _)| *key != "a" || !request.always.is_empty());
    let keys = row::keys(
        match focus {
            RequestFocus::Request => &keys,
            RequestFocus::Chosen('a') => &[("enter", "allow it always, in this workspace"), ("esc", "back")],
            RequestFocus::Chosen('n') => &[("enter", "no"), ("esc", "back")],
            RequestFocus::Chosen(_) => &[("enter", "yes"), ("esc", "back")],
            RequestFocus::Composer if request.kind == RequestKind::Question => &[],
            RequestFocus::Composer => &[("tab", "to answer")],
            RequestFocus::Reply => &[("enter", "send"), ("esc", "back")],
        },
        width,
    );
    let from = (Some(request.session) != shown).then(|| styled(format!(" · from subagent {}", request.session), DIM));
    let heading = fit([styled(format!("? {title}"), ALERT)].into_iter().chain(from), width);
    // A plan is not repeated, since it is the reply just above.
    let body = if request.kind == RequestKind::Plan { Vec::new() } else { request_rows(request, width) };
    [vec![Row::default(), heading], at_most(body, room.saturating_sub(keys.len() + 2).max(2), "  ", " (v)"), keys]
        .concat()
}
