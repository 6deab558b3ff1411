//! Markdown as rows.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use unicode_width::UnicodeWidthStr;

use super::{
    highlight::highlight,
    row::{ACCENT, BOLD, DIM, PLAIN, Row, StyledText, styled, wrap},
};

fn parser(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS)
}

/// How much of a text that is still arriving is whole blocks, which nothing that follows can change.
pub fn settled_len(text: &str) -> usize {
    // Half a line could yet turn out to go on with the block before it.
    let lines = &text[..text.rfind('\n').map_or(0, |end| end + 1)];
    let (mut depth, mut last) = (0, 0);
    for (event, range) in parser(lines).into_offset_iter() {
        if depth == 0 {
            last = lines[..range.start].rfind('\n').map_or(0, |end| end + 1);
        }
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    last
}

/// Lays Markdown out. Code is coloured only if the text `is_final`, since colouring is slow.
pub fn render(text: &str, width: usize, is_final: bool) -> Vec<Row> {
    let mut writer = MarkdownRenderer { width, is_final, ..MarkdownRenderer::default() };
    parser(text).for_each(|event| writer.take(event));
    writer.end_line();
    writer.rows
}

#[derive(Default)]
struct MarkdownRenderer {
    width: usize,
    is_final: bool,
    rows: Vec<Row>,
    line: Vec<StyledText>,
    styles: Vec<Style>,
    /// For each open quote or item: what leads its first row, until that is written, and each other.
    margins: Vec<(Option<String>, String)>,
    /// The next number of each open list that has them.
    lists: Vec<Option<u64>>,
    links: Vec<String>,
    /// The language and the text so far.
    code: Option<(String, String)>,
    table: Vec<Vec<Vec<StyledText>>>,
}

impl MarkdownRenderer {
    fn style(&self) -> Style {
        self.styles.iter().fold(PLAIN, |all, style| all.patch(*style))
    }

    fn put(&mut self, pieces: Vec<StyledText>) {
        // Margins never take more than half the row, however deep the nesting.
        let depth = self.margins.len().saturating_sub(self.width / 8);
        let first: String =
            self.margins[depth..].iter_mut().map(|(first, rest)| first.take().unwrap_or(rest.clone())).collect();
        let rest: String = self.margins[depth..].iter().map(|(_, rest)| rest.as_str()).collect();
        self.rows.extend(wrap(pieces, self.width, &styled(first, DIM), &styled(rest, DIM)));
    }

    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.line);
        if !line.is_empty() {
            self.put(line);
        }
    }

    fn begin_block(&mut self) {
        self.end_line();
        let is_opening = self.margins.last().is_some_and(|(first, _)| first.is_some());
        if !self.rows.is_empty() && !is_opening && self.lists.is_empty() {
            self.rows.push(Row::default());
        }
    }

    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => match &mut self.code {
                Some((_, code)) => code.push_str(&text),
                None => self.line.push(styled(&*text, self.style())),
            },
            Event::Code(code) => self.line.push(styled(&*code, self.style().patch(ACCENT))),
            Event::SoftBreak | Event::HardBreak => self.line.push(styled("\n", PLAIN)),
            Event::TaskListMarker(done) => self.line.push(styled(if done { "[x] " } else { "[ ] " }, DIM)),
            Event::Rule => {
                self.begin_block();
                self.put(vec![styled("───", DIM)]);
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        if matches!(
            tag,
            Tag::Paragraph
                | Tag::Heading { .. }
                | Tag::BlockQuote(_)
                | Tag::CodeBlock(_)
                | Tag::HtmlBlock
                | Tag::List(_)
                | Tag::Table(_)
        ) {
            self.begin_block();
        }
        match tag {
            Tag::Heading { .. } | Tag::Strong => self.styles.push(BOLD),
            Tag::Emphasis => self.styles.push(PLAIN.italic()),
            Tag::Strikethrough => self.styles.push(PLAIN.crossed_out()),
            Tag::BlockQuote(_) => self.margins.push((Some("│ ".into()), "│ ".into())),
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) if self.is_final => {
                self.code = Some((info.split([' ', ',']).next().unwrap_or_default().into(), String::new()))
            }
            Tag::CodeBlock(_) | Tag::HtmlBlock => self.code = Some(Default::default()),
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                self.end_line();
                let number =
                    self.lists.last_mut().and_then(Option::as_mut).map(|next| std::mem::replace(next, *next + 1));
                let marker = number.map_or("- ".into(), |number| format!("{number}. "));
                self.margins.push((Some(marker.clone()), " ".repeat(marker.len())));
            }
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => self.links.push(dest_url.to_string()),
            Tag::TableHead => {
                self.styles.push(BOLD);
                self.table.push(Vec::new());
            }
            Tag::TableRow => self.table.push(Vec::new()),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Heading(_) | TagEnd::Strong | TagEnd::Emphasis | TagEnd::Strikethrough | TagEnd::TableHead => {
                _ = self.styles.pop()
            }
            TagEnd::BlockQuote(_) | TagEnd::Item => {
                self.end_line();
                self.margins.pop();
            }
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::CodeBlock | TagEnd::HtmlBlock => {
                let (language, code) = self.code.take().unwrap_or_default();
                self.margins.push((None, "  ".into()));
                highlight(&code, &language).into_iter().for_each(|line| self.put(line));
                self.margins.pop();
            }
            // The address is shown, so no text can pass for another place.
            TagEnd::Link | TagEnd::Image => {
                let address =
                    self.links.pop().filter(|address| self.line.last().is_none_or(|text| text.content != *address));
                self.line.extend(address.map(|address| styled(format!(" ({address})"), DIM)));
            }
            TagEnd::TableCell => {
                if let Some(row) = self.table.last_mut() {
                    row.push(std::mem::take(&mut self.line));
                }
            }
            TagEnd::Table => self.end_table(),
            _ => {}
        }
    }

    fn end_table(&mut self) {
        let table = std::mem::take(&mut self.table);
        let size = |cell: &Vec<StyledText>| cell.iter().map(|piece| piece.content.width()).sum::<usize>();
        let columns = table.iter().map(Vec::len).max().unwrap_or(0);
        let mut widths: Vec<usize> = (0..columns)
            .map(|nth| table.iter().filter_map(|row| row.get(nth)).map(size).max().unwrap_or(0).min(self.width).max(2))
            .collect();
        let room = self.width.saturating_sub(
            self.margins.iter().map(|(_, rest)| rest.width()).sum::<usize>() + 2 * columns.saturating_sub(1),
        );
        while widths.iter().sum::<usize>() > room
            && let Some(widest) = widths.iter_mut().max().filter(|widest| **widest > 4)
        {
            *widest -= 1;
        }
        for row in table {
            let cells: Vec<Vec<Row>> = row
                .into_iter()
                .zip(&widths)
                .map(|(cell, width)| wrap(cell, *width, &StyledText::default(), &StyledText::default()))
                .collect();
            for nth in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
                let mut line = Vec::new();
                for (cell, width) in cells.iter().zip(&widths) {
                    let part = cell.get(nth).cloned().unwrap_or_default();
                    let gap = styled(" ".repeat((width + 2).saturating_sub(part.width())), PLAIN);
                    line.extend(part.spans.into_iter().chain([gap]));
                }
                line.pop();
                self.put(line);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = "# Title\n\nSome *text*, `code` and a [link](http://a.test).\n\n1. one\n   - inner\n\n2. two\n\n> quoted &#27;[2J\n\n```rust\nfn a() {}\n\nlet b;\n```\n\n| A | B |\n|---|---|\n| 中文 | a cell that is too long for its row |\n\nEnd.";

    fn plain(text: &str) -> String {
        render(text, 30, true).iter().map(|row| row.to_string().trim_end().to_owned() + "\n").collect()
    }

    #[test]
    fn blocks_are_laid_out() {
        let expected = "Title\n\nSome text, code and a link\n(http://a.test).\n\n1. one\n   - inner\n2. two\n\n│ quoted ␛[2J\n\n  fn a() {}\n\n  let b;\n\n\
A     B\n中文  a cell that is too long\n      for its row\n\nEnd.\n";
        assert_eq!(plain(SAMPLE), expected);
    }

    #[test]
    fn a_text_that_is_printed_as_it_settles_reads_as_the_whole_does() {
        let (mut printed, mut parts) = (0, Vec::new());
        for (end, _) in SAMPLE.char_indices() {
            let more = settled_len(&SAMPLE[printed..end]);
            parts.extend((more > 0).then(|| plain(&SAMPLE[printed..printed + more])));
            printed += more;
        }
        parts.push(plain(&SAMPLE[printed..]));
        assert!(parts.len() > 4);
        assert_eq!(parts.join("\n"), plain(SAMPLE));
    }
}
