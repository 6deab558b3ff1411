//! The parts that every page draws: its title, its keys and its lists.

use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Rect},
    widgets::{Block, Borders, Paragraph, Widget},
};

use crate::tui::{
    row,
    row::{ALERT, BOLD, DIM, Row, fit, paragraph, styled},
};

pub struct PageFrame<'a> {
    pub area: Rect,
    pub buffer: &'a mut Buffer,
    pub message: Option<&'a str>,
}

impl PageFrame<'_> {
    pub fn width(&self) -> usize {
        self.area.width.into()
    }

    /// Draws the title and the keys, and returns the room between them.
    pub fn draw_title_and_keys(&mut self, title: &str, keys: &[(&str, &str)]) -> Rect {
        let message =
            self.message.into_iter().flat_map(|message| paragraph(message, ALERT.not_bold(), "  ", self.width()));
        let foot: Vec<Row> = message.chain(row::keys(keys, self.width())).collect();
        let [top, body, bottom] =
            Layout::vertical([Constraint::Length(2), Constraint::Fill(1), Constraint::Length(foot.len() as u16 + 1)])
                .areas(self.area);
        let host = crate::destination::host().map(|host| styled(format!(" {host} ·"), row::ACCENT));
        self.put(top, vec![fit(host.into_iter().chain([styled(format!(" {title}"), BOLD)]), self.width())]);
        self.put_below_rule(bottom, foot);
        body
    }

    pub fn put(&mut self, area: Rect, rows: Vec<Row>) {
        Paragraph::new(rows).render(area, self.buffer);
    }

    pub fn put_below_rule(&mut self, area: Rect, rows: Vec<Row>) {
        Paragraph::new(rows).block(Block::new().borders(Borders::TOP).border_style(DIM)).render(area, self.buffer);
    }

    /// A list that keeps its chosen row in sight. `row` is given the width that it has.
    pub fn list(&mut self, area: Rect, count: usize, chosen: usize, row: impl Fn(usize, usize) -> Row) {
        let first = chosen.saturating_sub(usize::from(area.height) / 2).min(count.saturating_sub(area.height.into()));
        let marked = |nth| {
            let row: Row = [styled(if nth == chosen { "▸ " } else { "  " }, row::ACCENT)]
                .into_iter()
                .chain(row(nth, self.width().saturating_sub(2)).spans)
                .collect();
            if nth == chosen { row.patch_style(BOLD) } else { row }
        };
        self.put(area, (first..count).take(area.height.into()).map(marked).collect());
    }
}
