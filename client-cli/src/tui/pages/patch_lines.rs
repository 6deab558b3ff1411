//! Says which line of which file each line of a patch stands for.

use reasonix_proto::review::ReviewComment;

pub struct PatchLine {
    pub text: String,
    /// A comment with no text yet. For a heading, it is on the whole file.
    pub place: ReviewComment,
    /// Of a file's headings, only the first shows the comment on the whole file.
    pub shows_comments: bool,
}

pub fn lines_of(patch: &str) -> Vec<PatchLine> {
    let mut path = String::new();
    // The next line's numbers in the old and the new file, inside a hunk.
    let mut numbers: Option<(u32, u32)> = None;
    let line_of = |text: &str| {
        let mut place = ReviewComment {
            path: String::new(),
            line: 0,
            is_on_removed_line: false,
            quote: String::new(),
            text: String::new(),
        };
        let new_file = text.strip_prefix("diff --git ").map(new_name_in);
        if let Some(name) = new_file {
            (path, numbers) = (name.into(), None);
        } else if let Some(ranges) = text.strip_prefix("@@ -") {
            let start = |range: &str| range.split([',', ' ']).next()?.parse().ok();
            numbers = ranges.split_once(" +").and_then(|(old, new)| start(old).zip(start(new)));
        } else if let Some((old, new)) = &mut numbers
            && let Some(quote) = text.strip_prefix(['-', '+', ' '])
        {
            place.is_on_removed_line = text.starts_with('-');
            (place.line, place.quote) = (if place.is_on_removed_line { *old } else { *new }, quote.into());
            *old += u32::from(!text.starts_with('+'));
            *new += u32::from(!text.starts_with('-'));
        }
        place.path.clone_from(&path);
        PatchLine { text: text.into(), shows_comments: place.line > 0 || new_file.is_some(), place }
    };
    patch.lines().map(line_of).collect()
}

/// The second name in `a/OLD b/NEW`. Unless the file was renamed it starts in the middle, even if it has ` b/` in it.
fn new_name_in(names: &str) -> &str {
    let unrenamed = names.get(names.len() / 2..).and_then(|second| second.strip_prefix(" b/"));
    let renamed =
        || names.rsplit_once(" b/").or(names.rsplit_once(" \"b/")).map(|(_, name)| name.trim_end_matches('"'));
    unrenamed.or_else(renamed).unwrap_or(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_knows_its_place() {
        let patch = "diff --git a/x b/y b/x b/y\n--- a/x b/y\n+++ b/x b/y\n@@ -7,2 +9 @@ fn f\n--- gone\n kept\n+new";
        let places: Vec<String> = lines_of(patch).iter().skip(3).map(|line| line.place.place()).collect();
        assert_eq!(places, ["x b/y", "x b/y:7 (a removed line)", "x b/y:9", "x b/y:10"]);
    }
}
