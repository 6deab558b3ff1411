//! Rows of styled text that fit a width. All outside text passes through here, and is made harmless on the way.

use ratatui::{
    style::{Color, Style},
    text::{Line, Span},
};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::view::text::safe;

pub type Row = Line<'static>;
pub type StyledText = Span<'static>;

// Only the terminal's own palette, which its theme has made readable, light or dark.
pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dim();
pub const ACCENT: Style = Style::new().fg(Color::Cyan);
pub const GOOD: Style = Style::new().fg(Color::Green);
pub const BAD: Style = Style::new().fg(Color::Red);
/// For what needs a person.
pub const ALERT: Style = Style::new().fg(Color::Magenta).bold();

pub fn styled(text: impl Into<String>, style: Style) -> StyledText {
    Span::styled(text.into(), style)
}

fn harmless(text: &str) -> String {
    safe(text).replace('\t', "    ")
}

fn push(row: &mut Vec<StyledText>, text: &str, style: Style) {
    match row.last_mut().filter(|last| last.style == style) {
        Some(last) => last.content.to_mut().push_str(text),
        None => row.push(styled(text, style)),
    }
}

/// One row, cut with an ellipsis if need be.
pub fn fit(pieces: impl IntoIterator<Item = StyledText>, width: usize) -> Row {
    let pieces: Vec<StyledText> = (pieces.into_iter())
        .map(|each| {
            styled(
                harmless(&each.content[..each.content.floor_char_boundary(width * 16)]).replace('\n', " ⏎ "),
                each.style,
            )
        })
        .collect();
    if pieces.iter().map(|each| each.content.width()).sum::<usize>() <= width {
        return pieces.into();
    }
    let (mut row, mut used) = (Vec::new(), 1);
    for (cluster, style) in
        pieces.iter().flat_map(|each| each.content.graphemes(true).map(|cluster| (cluster, each.style)))
    {
        used += cluster.width();
        push(&mut row, if used > width { "…" } else { cluster }, style);
        if used > width {
            break;
        }
    }
    row.into()
}

/// Breaks at line ends, and between words where it can. `first` leads the first row, and `rest` each other.
pub fn wrap(
    pieces: impl IntoIterator<Item = StyledText>,
    width: usize,
    first: &StyledText,
    rest: &StyledText,
) -> Vec<Row> {
    let pieces: Vec<StyledText> = pieces.into_iter().map(|each| styled(harmless(&each.content), each.style)).collect();
    let room = width.saturating_sub(first.content.width()).max(2);
    let (mut rows, mut open) = (Vec::new(), Vec::<(&str, Style)>::new());
    let mut close = |clusters: &mut dyn Iterator<Item = (&str, Style)>| {
        let mut row = vec![if rows.is_empty() { first } else { rest }.clone()];
        clusters.for_each(|(cluster, style)| push(&mut row, cluster, style));
        rows.push(Row::from(row));
    };
    let mut used = 0;
    for (cluster, style) in
        pieces.iter().flat_map(|each| each.content.graphemes(true).map(|cluster| (cluster, each.style)))
    {
        let is_full = used + cluster.width() > room;
        if cluster == "\n" || is_full && cluster == " " {
            close(&mut open.drain(..));
            used = 0;
            continue;
        }
        if is_full {
            // Wide scripts have no spaces, and may break anywhere. So may a word that is longer than half a row.
            let gap = open
                .iter()
                .rposition(|(before, _)| *before == " " || before.width() > 1)
                .filter(|at| cluster.width() < 2 && *at >= open.len() / 2);
            close(&mut open.drain(..gap.map_or(open.len(), |at| at + 1)));
            used = open.iter().map(|(cluster, _)| cluster.width()).sum();
        }
        used += cluster.width();
        open.push((cluster, style));
    }
    close(&mut open.into_iter());
    rows
}

/// Wraps a text in one style. `margin` leads its first row, and the others are indented as far.
pub fn paragraph(text: &str, style: Style, margin: &str, width: usize) -> Vec<Row> {
    wrap([styled(text.trim_end(), style)], width, &styled(margin, style), &styled(" ".repeat(margin.width()), PLAIN))
}

pub fn diff(patch: &str, margin: &str, width: usize) -> Vec<Row> {
    let rows = |line: &str| {
        let style = match line.as_bytes() {
            [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] | [b'd', ..] => BOLD,
            [b'+', ..] => GOOD,
            [b'-', ..] => BAD,
            [b'@', ..] => ACCENT,
            _ => DIM,
        };
        wrap([styled(line, style)], width, &styled(margin, PLAIN), &styled(margin, PLAIN))
    };
    patch.lines().flat_map(rows).collect()
}

/// At most `most` of the rows, the last of them saying what is left out.
pub fn at_most(mut rows: Vec<Row>, most: usize, margin: &str, advice: &str) -> Vec<Row> {
    if rows.len() > most {
        let more = rows.split_off(most.saturating_sub(1)).len();
        rows.push(styled(format!("{margin}… {more} more lines{advice}"), DIM).into());
    }
    rows
}

/// A row of keys, each with what it does.
pub fn keys(pairs: &[(&str, &str)], width: usize) -> Vec<Row> {
    let pieces = |(key, does): &(&str, &str)| vec![styled(*key, ACCENT.bold()), styled(format!(" {does}"), DIM)];
    flow(pairs.iter().map(pieces), "  ", width)
}

/// Items side by side, on as many rows as they need. None is split.
pub fn flow(items: impl Iterator<Item = Vec<StyledText>>, gap: &str, width: usize) -> Vec<Row> {
    let mut rows: Vec<Row> = Vec::new();
    for item in items.map(|item| fit(item, width.saturating_sub(2))) {
        match rows.last_mut().filter(|row| row.width() + gap.width() + item.width() <= width) {
            Some(row) => row.extend([styled(gap, DIM)].into_iter().chain(item.spans)),
            None => rows.push([styled("  ", PLAIN)].into_iter().chain(item.spans).collect()),
        }
    }
    rows
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn wrapped(text: &str, width: usize) -> Vec<String> {
        paragraph(text, PLAIN, "", width).iter().map(ToString::to_string).collect()
    }

    #[test]
    fn rows_break_between_words_and_never_inside_a_character() {
        assert_eq!(wrapped("one two three", 9), ["one two ", "three"]);
        assert_eq!(wrapped("你好世界 ok", 5), ["你好", "世界 ", "ok"]);
        assert_eq!(wrapped("a👨‍👩‍👧e\u{301}b", 3), ["a👨‍👩‍👧", "e\u{301}b"]);
        assert_eq!(fit([styled("你好\n世界", PLAIN)], 6).to_string(), "你好 …");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 500, failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_text_fits_and_is_harmless(text in "[ab \n\t\r\x1b\u{9b}中🌍\u{301}]{0,60}", width in 2..20usize) {
            for row in paragraph(&text, PLAIN, "", width).into_iter().chain([fit([styled(text, PLAIN)], width)]) {
                prop_assert!(row.width() <= width && !row.to_string().contains(char::is_control), "{row:?}");
            }
        }
    }
}
