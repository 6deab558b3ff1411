//! One choice among several, narrowed by typing.

use crossterm::event::{KeyCode, KeyEvent};
use reasonix_proto::input::Choice;
use unicode_width::UnicodeWidthStr;

use super::{
    frame::PageFrame,
    keys::{PageCommand, close_on, letter, moved_selection},
};
use crate::tui::row::{DIM, GOOD, PLAIN, fit, styled};

pub struct Picker {
    title: String,
    options: Vec<Choice>,
    filter: String,
    chosen: usize,
}

impl Picker {
    pub fn new(title: String, options: Vec<Choice>) -> Self {
        Self {
            title,
            chosen: options.iter().position(|option| option.current).unwrap_or(0),
            options,
            filter: String::new(),
        }
    }

    fn shown(&self) -> Vec<&Choice> {
        self.options
            .iter()
            .filter(|option| format!("{} {}", option.label, option.detail).to_lowercase().contains(&self.filter))
            .collect()
    }

    pub(super) fn key(&mut self, key: KeyEvent) -> Option<PageCommand> {
        match (key.code, letter(key)) {
            (_, Some(c)) => {
                self.filter.extend(c.to_lowercase());
                self.chosen = 0;
            }
            (KeyCode::Backspace, _) => drop(self.filter.pop()),
            (KeyCode::Enter, _) => {
                let input = self.shown().get(self.chosen).map(|option| option.input.clone());
                return Some(input.map_or(PageCommand::Close, PageCommand::Send));
            }
            _ => {
                self.chosen = moved_selection(self.chosen, self.shown().len(), 10, key).unwrap_or(self.chosen);
                return close_on(key);
            }
        }
        None
    }

    pub(super) fn draw(&self, frame: &mut PageFrame) {
        let title = if self.filter.is_empty() {
            self.title.clone()
        } else {
            format!("{} · with “{}”", self.title, self.filter)
        };
        let (body, shown) = (
            frame.draw_title_and_keys(
                &title,
                &[("↑↓", "move"), ("enter", "choose"), ("type", "to narrow"), ("esc", "back")],
            ),
            self.shown(),
        );
        let column = shown.iter().map(|option| option.label.width()).max().unwrap_or(0);
        frame.list(body, shown.len(), self.chosen, |nth, width| {
            let Choice { label, detail, current, .. } = shown[nth];
            let mark =
                styled(format!("{} {} ", " ".repeat(column - label.width()), if *current { "✓" } else { " " }), GOOD);
            fit([styled(label, PLAIN), mark, styled(detail, DIM)], width)
        });
    }
}
