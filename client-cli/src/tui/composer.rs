//! Where a person writes: the draft, its history, and the completion of commands and files.

use std::path::Path;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use reasonix_proto::input::SlashCommand;

use super::{
    editor::LineEditor,
    row::{ACCENT, BOLD, DIM, PLAIN, Row, fit, styled},
};

const MAX_ROWS: usize = 10;
const MAX_COMPLETIONS: usize = 8;

#[derive(Default)]
pub struct Composer {
    pub editor: LineEditor,
    pub commands: Vec<SlashCommand>,
    /// What was sent before, oldest first.
    history: Vec<String>,
    /// The index of the history entry that is shown instead of the draft, and that draft.
    browsing: Option<(usize, String)>,
    search: Option<String>,
    /// The letters after an `@`, and the files that match them.
    pub files: (Option<String>, Vec<String>),
    chosen: usize,
    /// The draft as it was when Esc closed the completions. They stay closed until it changes.
    dismissed: Option<String>,
}

struct Completion {
    label: String,
    detail: String,
    /// What takes the place of the word at the cursor.
    text: String,
    /// Whether it needs no arguments, so that Enter may send it at once.
    is_whole: bool,
}

pub enum ComposerOutcome {
    Handled,
    Sent(String),
    /// The composer has no use for the key.
    Ignored,
}

fn mention(path: &str) -> String {
    if path.contains(char::is_whitespace) { format!("@\"{path}\" ") } else { format!("@{path} ") }
}

impl Composer {
    fn word(&self) -> &str {
        self.editor.before_cursor().rsplit(char::is_whitespace).next().unwrap_or_default()
    }

    /// The letters after the `@` at the cursor, if the word there starts with one.
    pub fn file_query(&self) -> Option<&str> {
        self.word().strip_prefix('@')
    }

    fn completions(&self) -> Vec<Completion> {
        let text = self.editor.text();
        match text.strip_prefix('/').filter(|name| !name.contains(char::is_whitespace)) {
            _ if self.dismissed.as_deref() == Some(text) || self.browsing.is_some() => Vec::new(),
            Some(letters) => {
                let mut found: Vec<&SlashCommand> =
                    self.commands.iter().filter(|command| command.name.contains(letters)).collect();
                found.sort_by_key(|command| (command.name != letters, !command.name.starts_with(letters)));
                let completion = |SlashCommand { name, arguments, description }: &SlashCommand| Completion {
                    label: format!("/{name} {arguments}"),
                    detail: description.clone(),
                    text: format!("/{name} "),
                    is_whole: arguments.is_empty() || arguments.starts_with('['),
                };
                found.into_iter().map(completion).collect()
            }
            None if self.file_query().is_some() => self
                .files
                .1
                .iter()
                .map(|path| Completion {
                    label: path.clone(),
                    detail: String::new(),
                    text: mention(path),
                    is_whole: self.file_query() == Some(path),
                })
                .collect(),
            None => Vec::new(),
        }
    }

    /// A path that was dropped on the terminal becomes an attachment if it is an image's.
    pub fn paste(&mut self, text: &str) {
        let path = text.trim().trim_matches(['\'', '"']).replace("\\ ", " ");
        let is_image = [".png", ".jpg", ".jpeg", ".gif", ".webp"].iter().any(|end| path.to_lowercase().ends_with(end))
            && Path::new(&path).is_file();
        let gap = if self.word().is_empty() { "" } else { " " };
        self.editor.insert(&if is_image {
            format!("{gap}{}", mention(&path))
        } else {
            text.replace("\r\n", "\n").replace('\r', "\n")
        });
        (self.search, self.browsing, self.dismissed) = (None, None, Some(self.editor.text().into()));
    }

    pub fn key(&mut self, key: KeyEvent, width: usize) -> ComposerOutcome {
        let control = key.modifiers.contains(KeyModifiers::CONTROL);
        if self.search.is_some() && self.search_key(key, control) {
            return ComposerOutcome::Handled;
        }
        let completions = self.completions();
        let by = match (key.code, control) {
            (KeyCode::Up, _) | (KeyCode::Char('p'), true) => -1,
            (KeyCode::Down, _) | (KeyCode::Char('n'), true) => 1,
            _ => 0,
        };
        match (key.code, completions.get(self.chosen.min(completions.len().saturating_sub(1)))) {
            (_, Some(_)) if by != 0 => {
                self.chosen = (self.chosen + completions.len()).saturating_add_signed(by) % completions.len()
            }
            _ if by != 0 => drop(self.editor.move_by_rows(by, width.saturating_sub(2)) || self.browse(by)),
            (KeyCode::Esc, Some(_)) => self.dismissed = Some(self.editor.text().into()),
            (KeyCode::Enter, _) if !key.modifiers.is_empty() => self.editor.insert("\n"),
            (KeyCode::Char('j'), _) if control => self.editor.insert("\n"),
            // Enter takes no file completion that was found for fewer letters than have been typed since.
            (KeyCode::Tab | KeyCode::Enter, Some(completion))
                if key.code == KeyCode::Tab
                    || self.file_query().is_none_or(|query| self.files.0.as_deref() == Some(query)) =>
            {
                let end = self.editor.before_cursor().len();
                self.editor.replace(
                    if completion.text.starts_with('/') {
                        0..self.editor.text().len()
                    } else {
                        end - self.word().len()..end
                    },
                    &completion.text,
                );
                if key.code == KeyCode::Enter && completion.is_whole {
                    return self.send();
                }
            }
            (KeyCode::Enter, _) if self.editor.before_cursor().ends_with('\\') => {
                let end = self.editor.before_cursor().len();
                self.editor.replace(end - 1..end, "\n");
            }
            (KeyCode::Enter, _) if !self.editor.text().trim().is_empty() => return self.send(),
            (KeyCode::Char('r'), _) if control => self.search = Some(String::new()),
            _ if self.editor.key(key) => (self.chosen, self.browsing) = (0, None),
            _ => return ComposerOutcome::Ignored,
        }
        ComposerOutcome::Handled
    }

    fn send(&mut self) -> ComposerOutcome {
        let text = self.clear();
        ComposerOutcome::Sent(text)
    }

    /// Puts what was typed in earlier sessions first. A search that is under way then looks there too.
    pub fn learn_history(&mut self, earlier: Vec<String>) {
        if let Some((at, _)) = &mut self.browsing {
            *at += earlier.len();
        }
        self.history.splice(..0, earlier);
        if let Some(letters) = self.search.clone().filter(|letters| !letters.is_empty()) {
            self.find(&letters, self.history.len());
        }
    }

    fn find(&mut self, letters: &str, before: usize) {
        if let Some(found) = self.history[..before].iter().rposition(|entry| entry.to_lowercase().contains(letters)) {
            self.show_entry(found);
        }
    }

    /// Empties the draft and returns it. It also goes into the history, so nothing typed is ever lost.
    pub fn clear(&mut self) -> String {
        let text = self.editor.take().trim_end().to_owned();
        self.history.extend((!text.is_empty() && self.history.last() != Some(&text)).then(|| text.clone()));
        (self.browsing, self.chosen, self.files) = Default::default();
        text
    }

    fn browse(&mut self, by: isize) -> bool {
        let at = self.browsing.as_ref().map_or(self.history.len(), |(at, _)| *at);
        at.checked_add_signed(by).is_some_and(|to| self.show_entry(to))
    }

    /// Shows an entry of the history. One past the last entry is the draft.
    fn show_entry(&mut self, nth: usize) -> bool {
        let draft = self.browsing.take().map_or_else(|| self.editor.text().to_owned(), |(_, draft)| draft);
        self.editor.set(self.history.get(nth).unwrap_or(&draft));
        self.browsing = (nth < self.history.len()).then_some((nth, draft));
        true
    }

    /// Says whether the key was the search's own. Any other ends it, and keeps what was found.
    fn search_key(&mut self, key: KeyEvent, control: bool) -> bool {
        let (mut letters, mut before) = (self.search.take().unwrap_or_default(), self.history.len());
        match (key.code, control) {
            (KeyCode::Char('r'), true) => before = self.browsing.as_ref().map_or(before, |(at, _)| *at),
            (KeyCode::Esc, _) | (KeyCode::Char('g'), true) => return self.show_entry(self.history.len()),
            (KeyCode::Char(c), false) => letters.extend(c.to_lowercase()),
            (KeyCode::Backspace, _) => drop(letters.pop()),
            (code, _) => return code == KeyCode::Enter,
        }
        self.find(&letters, before);
        self.search = Some(letters);
        true
    }

    /// Its rows, and the cursor's row and column.
    pub fn rows(&self, placeholder: &str, width: usize, height: usize) -> (Vec<Row>, (usize, usize)) {
        let (lines, (row, column)) = self.editor.view(width.saturating_sub(2));
        let most = MAX_ROWS.min(height / 2).max(1);
        let first = (row + 1).saturating_sub(most);
        let lead = |nth| match nth {
            0 => styled("› ", ACCENT.bold()),
            _ if nth == first || nth == first + most - 1 && nth + 1 < lines.len() => styled("⋮ ", DIM),
            _ => styled("  ", PLAIN),
        };
        let text =
            |line: &String| if self.editor.text().is_empty() { styled(placeholder, DIM) } else { styled(line, PLAIN) };
        (
            lines
                .iter()
                .enumerate()
                .skip(first)
                .take(most)
                .map(|(nth, line)| fit([lead(nth), text(line)], width))
                .collect(),
            (row - first, column + 2),
        )
    }

    /// The history search or the completions, which take the place of the status line. Empty if there are none.
    pub fn completion_rows(&self, width: usize, height: usize) -> Vec<Row> {
        if let Some(letters) = &self.search {
            let missing = if self.editor.text().to_lowercase().contains(letters) { "" } else { "  no match" };
            return vec![fit([styled("  Search history: ", DIM), styled(letters, BOLD), styled(missing, DIM)], width)];
        }
        let (completions, most) = (self.completions(), MAX_COMPLETIONS.min(height / 3).max(1));
        let chosen = self.chosen.min(completions.len().saturating_sub(1));
        let column = completions.iter().map(|completion| completion.label.len()).max().unwrap_or(0).min(width / 3);
        let row = |(nth, completion): (usize, &Completion)| {
            let (mark, style) = if nth == chosen { ("▸ ", ACCENT.bold()) } else { ("  ", PLAIN) };
            fit(
                [
                    styled(format!("{mark}{:column$}", completion.label), style),
                    styled(format!("  {}", completion.detail).trim_end(), DIM),
                ],
                width,
            )
        };
        completions.iter().enumerate().skip((chosen + 1).saturating_sub(most)).take(most).map(row).collect()
    }
}
