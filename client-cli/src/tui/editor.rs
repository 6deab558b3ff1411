//! A text with a cursor, and the readline keys.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::view::text::safe;

const MAX_UNDO: usize = 100;

#[derive(Default)]
pub struct LineEditor {
    text: String,
    /// A byte offset into `text`, which is never inside a grapheme cluster.
    cursor: usize,
    killed: String,
    undo: Vec<(String, usize)>,
}

fn is_word(cluster: &str) -> bool {
    cluster.starts_with(|c: char| c.is_alphanumeric() || c == '_')
}

impl LineEditor {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn before_cursor(&self) -> &str {
        &self.text[..self.cursor]
    }

    pub fn set(&mut self, text: &str) {
        self.replace(0..self.text.len(), text);
    }

    pub fn take(&mut self) -> String {
        (self.cursor, self.undo) = (0, Vec::new());
        std::mem::take(&mut self.text)
    }

    pub fn insert(&mut self, text: &str) {
        self.replace(self.cursor..self.cursor, text);
    }

    /// Inserts pasted text, whose lines a terminal may end with a carriage return.
    pub fn paste(&mut self, text: &str) {
        self.insert(&text.replace("\r\n", "\n").replace('\r', "\n"));
    }

    /// Replaces a range, puts the cursor after the new text, and returns the old text.
    pub fn replace(&mut self, range: std::ops::Range<usize>, text: &str) -> String {
        // Letters in a row are undone together.
        if !(range.is_empty() && is_word(text) && text.chars().count() == 1 && !self.undo.is_empty()) {
            self.undo.drain(..self.undo.len().saturating_sub(MAX_UNDO));
            self.undo.push((self.text.clone(), self.cursor));
        }
        let old = self.text[range.clone()].to_owned();
        self.cursor = range.start + text.len();
        self.text.replace_range(range, text);
        old
    }

    fn start_of_previous(&self, is_passed: impl Fn(&str) -> bool) -> usize {
        let clusters = self.before_cursor().grapheme_indices(true).rev();
        clusters
            .skip_while(|(_, cluster)| !is_passed(cluster))
            .take_while(|(_, cluster)| is_passed(cluster))
            .last()
            .map_or(0, |(at, _)| at)
    }

    fn word_end(&self) -> usize {
        let clusters = self.text[self.cursor..].grapheme_indices(true);
        clusters
            .skip_while(|(_, cluster)| !is_word(cluster))
            .find(|(_, cluster)| !is_word(cluster))
            .map_or(self.text.len(), |(at, _)| self.cursor + at)
    }

    /// Acts on a key, and returns whether it is one that the editor knows.
    pub fn key(&mut self, key: KeyEvent) -> bool {
        let (before, after) = self.text.split_at(self.cursor);
        let previous = self.cursor - before.graphemes(true).next_back().map_or(0, str::len);
        let next = self.cursor + after.graphemes(true).next().map_or(0, str::len);
        let (start, end) =
            (before.rfind('\n').map_or(0, |at| at + 1), self.cursor + after.find('\n').unwrap_or(after.len()));
        let (control, alt) = (key.modifiers.contains(KeyModifiers::CONTROL), key.modifiers.contains(KeyModifiers::ALT));
        let kill = |editor: &mut Self, range: std::ops::Range<usize>| {
            if !range.is_empty() {
                editor.killed = editor.replace(range, "");
            }
        };
        match (key.code, control, alt) {
            (KeyCode::Left, true, _) | (KeyCode::Left | KeyCode::Char('b'), _, true) => {
                self.cursor = self.start_of_previous(is_word)
            }
            (KeyCode::Right, true, _) | (KeyCode::Right | KeyCode::Char('f'), _, true) => self.cursor = self.word_end(),
            (KeyCode::Left, ..) | (KeyCode::Char('b'), true, _) => self.cursor = previous,
            (KeyCode::Right, ..) | (KeyCode::Char('f'), true, _) => self.cursor = next,
            (KeyCode::Home, ..) | (KeyCode::Char('a'), true, _) => self.cursor = start,
            (KeyCode::End, ..) | (KeyCode::Char('e'), true, _) => self.cursor = end,
            (KeyCode::Backspace, _, true) | (KeyCode::Backspace, true, _) => {
                kill(self, self.start_of_previous(is_word)..self.cursor)
            }
            (KeyCode::Char('w'), true, _) => {
                kill(self, self.start_of_previous(|cluster| !cluster.trim().is_empty())..self.cursor)
            }
            (KeyCode::Char('d'), _, true) => kill(self, self.cursor..self.word_end()),
            (KeyCode::Char('u'), true, _) => kill(self, start.min(previous)..self.cursor),
            (KeyCode::Char('k'), true, _) => kill(self, self.cursor..end.max(next)),
            (KeyCode::Backspace, ..) | (KeyCode::Char('h'), true, _) => drop(self.replace(previous..self.cursor, "")),
            (KeyCode::Delete, ..) | (KeyCode::Char('d'), true, _) => drop(self.replace(self.cursor..next, "")),
            (KeyCode::Char('y'), true, _) => self.insert(&self.killed.clone()),
            // Most terminals send Ctrl-_ as Ctrl-7.
            (KeyCode::Char('_' | '7' | '-'), true, _) => {
                if let Some(old) = self.undo.pop() {
                    (self.text, self.cursor) = old;
                }
            }
            // AltGr is reported as Ctrl and Alt together, and types a character.
            (KeyCode::Char(c), ..) if control == alt => self.insert(c.encode_utf8(&mut [0; 4])),
            _ => return false,
        }
        true
    }

    /// Where each row begins, and its text, when rows have `width` columns.
    fn layout(&self, width: usize) -> Vec<(usize, &str)> {
        let (mut rows, mut start, mut gap) = (Vec::new(), 0, 0);
        let mut used = 0;
        for (at, cluster) in self.text.grapheme_indices(true) {
            if cluster == "\n" {
                rows.push((start, &self.text[start..at]));
                (start, used) = (at + 1, 0);
                continue;
            }
            if used + shown(cluster).width() > width {
                let end = if gap > start && cluster.width() < 2 { gap } else { at };
                rows.push((start, &self.text[start..end]));
                (start, used) = (end, shown(&self.text[end..at]).width());
            }
            used += shown(cluster).width();
            gap = if cluster == " " { at + 1 } else { gap };
        }
        rows.push((start, &self.text[start..]));
        rows
    }

    /// Its rows, and the cursor's row and column.
    pub fn view(&self, width: usize) -> (Vec<String>, (usize, usize)) {
        let rows = self.layout(width);
        let row = rows.partition_point(|(start, _)| *start <= self.cursor) - 1;
        let column = shown(&self.text[rows[row].0..self.cursor]).width();
        (rows.into_iter().map(|(_, text)| shown(text)).collect(), (row, column))
    }

    /// Moves a row up or down, and says whether there was one.
    pub fn move_by_rows(&mut self, by: isize, width: usize) -> bool {
        let (row, column) = self.view(width).1;
        let rows = self.layout(width);
        let Some((start, text)) = row.checked_add_signed(by).and_then(|row| rows.get(row)) else { return false };
        let ends = text.grapheme_indices(true).map(|(at, cluster)| at + cluster.len());
        self.cursor = start + ends.take_while(|end| shown(&text[..*end]).width() <= column).last().unwrap_or(0);
        true
    }
}

fn shown(text: &str) -> String {
    safe(text).replace('\t', "    ")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `^x` is Ctrl-x and `~x` is Alt-x. The result has `|` at the cursor.
    #[track_caller]
    fn check(text: &str, keys: &str, expected: &str) {
        let (mut editor, mut keys) = (LineEditor::default(), keys.chars());
        editor.set(text);
        while let Some(c) = keys.next() {
            editor.key(match c {
                '^' => KeyEvent::new(KeyCode::Char(keys.next().unwrap()), KeyModifiers::CONTROL),
                '~' => KeyEvent::new(KeyCode::Char(keys.next().unwrap()), KeyModifiers::ALT),
                _ => KeyCode::Char(c).into(),
            });
        }
        assert_eq!(format!("{}|{}", editor.before_cursor(), &editor.text[editor.cursor..]), expected);
    }

    #[test]
    fn readline_keys_work_on_whole_characters() {
        check("one two", "^w^a^y", "two|one ");
        check("a/b-c d", "~b~b~d", "a/b-| d");
        check("one\ntwo", "^u^u", "one|");
        check("one\ntwo", "^a^b^a^k^k", "|two");
        check("a👨‍👩‍👧e\u{301}", "^h^h", "a|");
        check("one", " two^_", "one|");
    }

    #[test]
    fn the_cursor_counts_columns() {
        let mut editor = LineEditor::default();
        editor.set("你好 world\nab");
        assert_eq!(editor.view(8), (["你好 ", "world", "ab"].map(String::from).to_vec(), (2, 2)));
        assert!(editor.move_by_rows(-1, 8) && editor.move_by_rows(-1, 8) && !editor.move_by_rows(-1, 8));
        assert_eq!(editor.before_cursor(), "你");
    }
}
