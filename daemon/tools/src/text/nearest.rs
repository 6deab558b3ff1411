//! Finds the lines that a failed edit most likely meant.

use super::page::excerpt;

/// These limits on what is compared bound the time on a huge file.
const MAX_FILE_LINES: usize = 50_000;
const MAX_WANTED_LINES: usize = 40;
const MAX_LINE_BYTES: usize = 200;

/// The numbered lines of `content` that are most like `wanted`, if any are much like it.
pub(super) fn nearest_lines(content: &str, wanted: &str) -> Option<String> {
    let lines: Vec<&str> = content.lines().take(MAX_FILE_LINES).collect();
    let wanted: Vec<&str> = wanted.lines().take(MAX_WANTED_LINES).collect();
    // The longest lines say the most about where the text is.
    let mut anchors: Vec<usize> = (0..wanted.len()).collect();
    anchors.sort_by_key(|nth| std::cmp::Reverse(wanted[*nth].trim().len()));
    let mut starts = Vec::new();
    for &anchor in anchors.iter().take(3) {
        let mut scored: Vec<(f64, usize)> = lines.iter().map(|line| likeness(line, wanted[anchor])).zip(0..).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        starts.extend(scored.iter().take(8).map(|(_, at)| at.saturating_sub(anchor)));
    }
    let score = |start: usize| lines[start..].iter().zip(&wanted).map(|(a, b)| likeness(a, b)).sum::<f64>();
    let (best, start) =
        starts.into_iter().rev().map(|start| (score(start), start)).max_by(|a, b| a.0.total_cmp(&b.0))?;
    let shown = (1..).zip(&lines).skip(start.saturating_sub(1)).take(wanted.len() + 2);
    let shown: Vec<String> = shown.map(|(number, line)| format!("{number}\t{}", excerpt(line, 0, 500))).collect();
    (best >= 0.3 * wanted.len() as f64).then(|| shown.join("\n"))
}

/// How alike two lines are, from 0 to 1. White space does not count.
fn likeness(line: &str, wanted: &str) -> f64 {
    let [line, wanted] = [line, wanted].map(str::trim).map(|text| &text[..text.floor_char_boundary(MAX_LINE_BYTES)]);
    strsim::sorensen_dice(line, wanted)
}
