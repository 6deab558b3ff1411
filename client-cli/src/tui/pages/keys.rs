//! What a page's keys ask for, and the keys that all pages share.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use reasonix_proto::{Goal, RequestId, SessionId, authority::Request, method::SessionRewind, review::ReviewComment};

use crate::tui::editor::LineEditor;

/// What a key on a page asks for, beyond a change to the page itself.
pub enum PageCommand {
    Close,
    /// Close the page, and send this as if it had been typed.
    Send(String),
    OpenSession(SessionId),
    OpenGoal(Box<Goal>),
    AddGoal(GoalDraft),
    Approve(RequestId),
    Deny(RequestId),
    ShowRequest(Box<Request>),
    ShowDiff(SessionId),
    Resume(SessionId),
    Pause(SessionId),
    Cancel(SessionId),
    Apply(SessionId),
    Land(Vec<SessionId>),
    Discard(Vec<SessionId>),
    OpenMorning,
    /// Fetch the goal that the morning's page has moved to.
    Reload,
    Comment(SessionId, ReviewComment),
    /// Send a goal its comments, after these words.
    SendBack(SessionId, String),
    /// Find out what this rewind would do.
    PreviewRewind(SessionRewind),
    /// `message_after` is the seq before the message that the rewind takes back, if it goes to the start of a turn.
    Rewind {
        request: SessionRewind,
        message_after: Option<u64>,
    },
}

/// A new goal that is being typed.
#[derive(Default)]
pub struct GoalDraft {
    pub objective: LineEditor,
    pub has_worktree: bool,
    /// Whether the text is a list, with a goal for each item.
    pub is_list: bool,
    /// The list that the daemon has said the cost of, so that Enter now queues it.
    pub costed_list: Option<String>,
}

/// What any page does with a key that it has no use for: it closes on Esc, `q` or Ctrl-C.
pub fn close_on(key: KeyEvent) -> Option<PageCommand> {
    let is_interrupt = key.code == KeyCode::Char('c') && key.modifiers.contains(KeyModifiers::CONTROL);
    (is_interrupt || matches!(key.code, KeyCode::Esc | KeyCode::Char('q'))).then_some(PageCommand::Close)
}

/// A key as a letter, if no modifier but Shift is held.
pub fn letter(key: KeyEvent) -> Option<char> {
    if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) { None } else { key.code.as_char() }
}

/// The selection after a key, in a list of `count` rows. `None` if the key does not move it.
pub fn moved_selection(at: usize, count: usize, page: usize, key: KeyEvent) -> Option<usize> {
    let to = match key.code {
        KeyCode::Up | KeyCode::Char('k') => at.saturating_sub(1),
        KeyCode::Down | KeyCode::Char('j') => at + 1,
        KeyCode::PageUp => at.saturating_sub(page),
        KeyCode::PageDown => at + page,
        KeyCode::Home | KeyCode::Char('g') => 0,
        KeyCode::End | KeyCode::Char('G') => count,
        _ => return None,
    };
    Some(to.min(count.saturating_sub(1)))
}
