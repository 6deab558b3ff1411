//! Aligned columns.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::{DIM, text::one_line};

pub type TableCell = (Style, String);

pub fn plain(text: impl ToString) -> TableCell {
    (Style::new(), text.to_string())
}

/// Prints a table. The last column may hold outside text: it is made safe, and cut to fit the terminal.
pub fn print(header: &[&str], rows: impl Iterator<Item = impl Into<Vec<TableCell>>>) {
    let (last, header) = (header.len() - 1, header.iter().map(|title| (DIM, title.to_string())).collect());
    let rows: Vec<Vec<TableCell>> = [header].into_iter().chain(rows.map(Into::into)).collect();
    let widths: Vec<usize> =
        (0..last).map(|column| rows.iter().map(|row| row[column].1.width() + 2).max().unwrap_or(0)).collect();
    let terminal = terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| usize::from(width.0));
    let room = terminal.map_or(100, |width| width.saturating_sub(widths.iter().sum()).max(20));
    let mut table = String::new();
    for row in &rows {
        for ((style, text), width) in row.iter().zip(&widths) {
            table += &format!("{style}{text}{style:#}{}", " ".repeat(width - text.width()));
        }
        let (style, text) = &row[last];
        table += &format!("{style}{}{style:#}\n", one_line(text, room));
    }
    super::OutputStream::Out.write(&table);
}
