//! The terminal: its modes, and painting on it.
//!
//! A chat is drawn inline. Finished rows are printed once and left to the terminal's own scrollback, and
//! only the live rows below them are painted again. Pages use the alternate screen. The terminal is never
//! asked anything, so a slow link costs no round trip.

use std::{
    fmt::Write as _,
    io,
    io::Write,
    sync::atomic::{AtomicBool, Ordering},
};

use crossterm::terminal;
use ratatui::{
    buffer::Buffer,
    layout::Rect,
    style::{Color, Modifier, Style},
};
use unicode_width::UnicodeWidthStr;

use super::row::Row;

/// Bracketed paste, and keys such as Shift-Enter where the terminal can tell them.
const ENTER: &str = "\x1b[?2004h\x1b[>1u";
const LEAVE: &str = "\x1b[<u\x1b[?2004l\x1b[0m\x1b[?7h\x1b[?25h\x1b[?2026l";
/// A frame is shown whole, and a row whose width was misjudged must not spill into the next.
const BEGIN_FRAME: &str = "\x1b[?2026h\x1b[?25l\x1b[?7l";
const END_FRAME: &str = "\x1b[?7h\x1b[?2026l";

static IS_TAKEN: AtomicBool = AtomicBool::new(false);
static IS_ON_PAGE: AtomicBool = AtomicBool::new(false);

/// Dropping it gives the terminal back as it was.
pub struct Screen {
    columns: usize,
    rows: usize,
    has_colour: bool,
    /// The live rows as they were last painted, with their widths, and the one that the cursor is on.
    live: Vec<(String, usize)>,
    cursor_row: usize,
    cursor_column: usize,
    /// Whether the terminal has changed size since they were painted.
    is_resized: bool,
    page: Vec<String>,
}

/// Gives the terminal back as it was. It may be called at any time, as from a panic hook.
pub fn restore() {
    if IS_TAKEN.swap(false, Ordering::Relaxed) {
        let page = if IS_ON_PAGE.swap(false, Ordering::Relaxed) { "\x1b[?1049l" } else { "" };
        let _ = put(&format!("{page}{LEAVE}"));
        let _ = terminal::disable_raw_mode();
    }
}

fn put(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
}

impl Screen {
    pub fn take() -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        IS_TAKEN.store(true, Ordering::Relaxed);
        let has_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let mut screen = Self {
            columns: 0,
            rows: 0,
            has_colour,
            live: Vec::new(),
            cursor_row: 0,
            cursor_column: 0,
            is_resized: false,
            page: Vec::new(),
        };
        let (columns, rows) =
            terminal::size().ok().filter(|(columns, rows)| *columns > 0 && *rows > 0).unwrap_or((80, 24));
        screen.resize(columns, rows);
        put(ENTER).map(|()| screen)
    }

    /// What a row may take. The last column stays free, as terminals disagree on what filling it does.
    pub fn width(&self) -> usize {
        self.columns - 1
    }

    pub fn height(&self) -> usize {
        self.rows
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        (self.columns, self.rows) = (usize::from(columns).max(12), usize::from(rows).max(3));
        self.is_resized = true;

        self.page.clear();
    }

    /// Prints `finished` for good, and repaints `live` below it. `cursor` is a row of `live` and a column.
    pub fn inline(&mut self, finished: &[Row], live: &[Row], cursor: Option<(usize, usize)>) -> io::Result<()> {
        let mut out = String::from(BEGIN_FRAME);
        if IS_ON_PAGE.swap(false, Ordering::Relaxed) {
            out += "\x1b[?1049l";
            self.page.clear();
        }
        if std::mem::take(&mut self.is_resized) {
            // The terminal has wrapped the rows that no longer fit.
            let above = self.live.drain(..).take(self.cursor_row).map(|(_, width)| width.div_ceil(self.columns).max(1));
            self.cursor_row = above.sum::<usize>() + self.cursor_column / self.columns;
        }
        let hidden = live.len().saturating_sub(self.rows);
        let mut live: Vec<(String, usize)> =
            live[hidden..].iter().map(|row| (self.encode_row(row), row.width())).collect();
        live.resize(live.len().max(1), Default::default());
        let same = if finished.is_empty() {
            live.iter().zip(&self.live).take_while(|(new, old)| new == old).count()
        } else {
            0
        };
        let first = same.min(live.len() - 1).min(self.live.len().saturating_sub(1));
        move_rows(&mut out, self.cursor_row, first);
        let rows: Vec<String> = finished
            .iter()
            .map(|row| self.encode_row(row))
            .chain(live[first..].iter().map(|(row, _)| row.clone()))
            .collect();
        let _ = write!(out, "\r\x1b[2K{}\x1b[J", rows.join("\r\n\x1b[2K"));

        (self.cursor_row, self.cursor_column) = (live.len() - 1, live[live.len() - 1].1);
        if let Some((row, column)) = cursor.and_then(|(row, column)| Some((row.checked_sub(hidden)?, column))) {
            move_rows(&mut out, self.cursor_row, row);
            let _ = write!(out, "\x1b[{}G\x1b[?25h", column + 1);
            (self.cursor_row, self.cursor_column) = (row, column);
        }
        self.live = live;
        put(&(out + END_FRAME))
    }

    /// Paints a page on the alternate screen. `draw` returns the cursor's column and row, if it is shown.
    pub fn page(&mut self, draw: impl FnOnce(Rect, &mut Buffer) -> Option<(u16, u16)>) -> io::Result<()> {
        // The live rows are erased first. A resize while the page is up would move them where they could not be found.
        if !IS_ON_PAGE.load(Ordering::Relaxed) {
            self.inline(&[], &[], None)?;
        }
        let area = Rect::new(0, 0, self.width() as u16, self.rows as u16);
        let (mut buffer, mut out) = (Buffer::empty(area), String::from(BEGIN_FRAME));
        let cursor = draw(area, &mut buffer);
        if !IS_ON_PAGE.swap(true, Ordering::Relaxed) {
            out += "\x1b[?1049h";
        }
        let encode = |cells: &[ratatui::buffer::Cell]| {
            let mut covered = 0;
            let shown = cells.iter().filter(|cell| {
                let is_shown = covered == 0;
                covered = if is_shown { cell.symbol().width().saturating_sub(1) } else { covered - 1 };
                is_shown
            });
            self.encode(shown.map(|cell| (cell.symbol(), cell.style())))
        };
        let rows: Vec<String> = buffer.content.chunks(self.width()).map(encode).collect();
        for (nth, row) in rows.iter().enumerate().filter(|(nth, row)| self.page.get(*nth) != Some(row)) {
            let _ = write!(out, "\x1b[{};1H\x1b[2K{}", nth + 1, row.trim_end());
        }
        if let Some((column, row)) = cursor {
            _ = write!(out, "\x1b[{};{}H\x1b[?25h", row + 1, column + 1);
        }
        self.page = rows;
        put(&(out + END_FRAME))
    }

    fn encode_row(&self, row: &Row) -> String {
        self.encode(row.spans.iter().map(|span| (&*span.content, row.style.patch(span.style))))
    }

    fn encode<'a>(&self, pieces: impl Iterator<Item = (&'a str, Style)>) -> String {
        const EFFECTS: [(Modifier, &str); 6] = [
            (Modifier::BOLD, ";1"),
            (Modifier::DIM, ";2"),
            (Modifier::ITALIC, ";3"),
            (Modifier::UNDERLINED, ";4"),
            (Modifier::REVERSED, ";7"),
            (Modifier::CROSSED_OUT, ";9"),
        ];
        const COLOURS: [(Color, &str); 5] = [
            (Color::Red, ";31"),
            (Color::Green, ";32"),
            (Color::Yellow, ";33"),
            (Color::Magenta, ";35"),
            (Color::Cyan, ";36"),
        ];
        let (mut out, mut last) = (String::new(), String::new());
        for (text, style) in pieces.chain([("", Style::new())]) {
            let effects =
                EFFECTS.iter().filter(|(effect, _)| style.add_modifier.contains(*effect)).map(|(_, code)| *code);
            let codes: String = effects
                .chain(
                    COLOURS
                        .iter()
                        .filter(|(colour, _)| self.has_colour && style.fg == Some(*colour))
                        .map(|(_, code)| *code),
                )
                .collect();
            if codes != last {
                let _ = write!(out, "\x1b[0{codes}m");
                last = codes;
            }
            out.extend(text.chars().filter(|c| !c.is_control()));
        }
        out
    }
}

fn move_rows(out: &mut String, from: usize, to: usize) {
    if from != to {
        let _ = write!(out, "\x1b[{}{}", from.abs_diff(to), if to < from { 'A' } else { 'B' });
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // Erases the live rows, unless a panic has given the terminal back and printed its message there.
        if IS_TAKEN.load(Ordering::Relaxed) {
            let _ = self.inline(&[], &[], None);
        }
        restore();
    }
}
