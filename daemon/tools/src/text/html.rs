//! Turns a web page into Markdown.

use std::collections::HashMap;

/// A deeper page is not converted. The converter recurses, and the parser slows with the square of the depth.
const MAX_NESTING: usize = 512;
const STACK_BYTES: usize = 64 << 20;
/// Elements that need no end tag, and so are not counted as open.
const UNCLOSED_ELEMENTS: &str =
    "area base br col embed hr img input link meta source track wbr p li dd dt td th tr option path";

/// The page as Markdown, or `None` if it cannot be converted.
pub(crate) fn to_markdown(html: &str) -> Option<String> {
    if nesting(html) > MAX_NESTING {
        return None;
    }
    let convert = || {
        htmd::HtmlToMarkdown::builder()
            .skip_tags(vec!["script", "style", "noscript", "template", "svg", "iframe", "img"])
            .build()
            .convert(html)
            .ok()
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, convert).ok()?.join().ok()?
    })
}

/// An estimate of how deep the page's elements go, which errs on the high side.
fn nesting(html: &str) -> usize {
    let mut open_by_name = HashMap::<String, usize>::new();
    let mut depth = 0;
    let mut deepest = 0;
    for tag in html.split('<').skip(1) {
        let name = tag
            .trim_start_matches('/')
            .split([' ', '\t', '\n', '/', '>'])
            .next()
            .unwrap_or_default()
            .to_ascii_lowercase();
        let is_element = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        if !is_element || UNCLOSED_ELEMENTS.split(' ').any(|known| known == name) {
            continue;
        }
        let open = open_by_name.entry(name).or_default();
        if !tag.starts_with('/') {
            *open += 1;
            depth += 1;
            deepest = deepest.max(depth);
        } else if *open > 0 {
            *open -= 1;
            depth -= 1;
        }
    }
    deepest
}
