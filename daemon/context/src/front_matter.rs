//! Markdown files that open with YAML between `---` lines.

use serde_json::{Map, Value};
use yaml_rust2::{
    Yaml, YamlLoader,
    scanner::{Scanner, TokenType},
};

use crate::markdown::on_one_line;

/// Longer front matter is not given to the YAML parser. Real front matter is a few lines.
const MAX_YAML_BYTES: usize = 16 << 10;
/// Lists and maps that are nested deeper than this become null.
const MAX_NESTING: usize = 4;

/// A Markdown file, split into the fields of its front matter and the rest.
#[derive(Debug, Default, PartialEq)]
pub struct FrontMatterDocument {
    /// The fields, by their key in lower case.
    pub(crate) fields: Map<String, Value>,
    /// All that follows the front matter, without the white space around it.
    pub body: String,
}

impl FrontMatterDocument {
    /// Splits `text`. This never fails: a text with no front matter is a document with no fields.
    pub(crate) fn parse(text: &str) -> Self {
        let mut lines = text.split_inclusive('\n');
        let is_fence = |line: &str| line.trim_end() == "---";
        if !lines.next().is_some_and(is_fence) || !lines.clone().any(is_fence) {
            return Self { fields: Map::new(), body: text.trim().into() };
        }
        let head: String = lines.by_ref().take_while(|line| !is_fence(line)).collect();
        Self {
            fields: parse_yaml(&head).unwrap_or_else(|| parse_lines(&head)),
            body: lines.collect::<String>().trim().into(),
        }
    }

    /// A field's value on one line. `None` if the field is missing or empty.
    pub fn text(&self, key: &str) -> Option<String> {
        let text = match self.fields.get(key)? {
            Value::String(text) => on_one_line(text),
            Value::Null => return None,
            other => other.to_string(),
        };
        Some(text).filter(|text| !text.is_empty())
    }

    /// Whether a field's value is `word`, in any case.
    pub(crate) fn field_is(&self, key: &str, word: &str) -> bool {
        self.text(key).is_some_and(|text| text.eq_ignore_ascii_case(word))
    }

    /// The text of the file.
    pub(crate) fn render(&self) -> String {
        // Values are written as JSON, which is valid YAML and has simple rules for quoting.
        let is_word = |text: &str| {
            text.starts_with(char::is_alphabetic) && text.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
        };
        let key = |key: &str| if is_word(key) { key.into() } else { Value::from(key).to_string() };
        let fields: String = self.fields.iter().map(|(name, value)| format!("{}: {value}\n", key(name))).collect();
        format!("---\n{fields}---\n\n{}\n", self.body)
    }
}

/// `None` if `head` is not a YAML map, or is not safe to parse.
fn parse_yaml(head: &str) -> Option<Map<String, Value>> {
    // The parser recurses into each nested value, and a few aliases could expand to gigabytes.
    let is_safe = head.len() <= MAX_YAML_BYTES
        && head.matches(['[', '{', '?']).count() + head.matches("- ").count() < 200
        && !Scanner::new(head.chars()).any(|token| matches!(token.1, TokenType::Alias(_)));
    if !is_safe {
        return None;
    }
    match to_json(YamlLoader::load_from_str(head).ok()?.pop()?, 0) {
        Value::Object(fields) => Some(fields),
        _ => None,
    }
}

fn to_json(yaml: Yaml, depth: usize) -> Value {
    match yaml {
        Yaml::String(text) | Yaml::Real(text) => text.into(),
        Yaml::Integer(number) => number.into(),
        Yaml::Boolean(flag) => flag.into(),
        Yaml::Array(items) if depth < MAX_NESTING => items.into_iter().map(|item| to_json(item, depth + 1)).collect(),
        Yaml::Hash(fields) if depth < MAX_NESTING => fields
            .into_iter()
            .filter_map(|(key, value)| Some((key.as_str()?.to_lowercase(), to_json(value, depth + 1))))
            .collect(),
        _ => Value::Null,
    }
}

/// Takes each `key: value` line as it stands. People write `description: Use it when: …`, which YAML refuses and other
/// agents take.
fn parse_lines(head: &str) -> Map<String, Value> {
    let pairs = head.lines().filter(|line| !line.starts_with([' ', '\t', '#'])).filter_map(|line| line.split_once(':'));
    pairs.map(|(key, value)| (key.trim().to_lowercase(), value.trim().trim_matches(['"', '\'']).into())).collect()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn front_matter_is_read_as_people_write_it() {
        let description = |text| FrontMatterDocument::parse(text).text("description");
        assert_eq!(description("---\nDescription: >\n  two\n  lines\n---\nbody").as_deref(), Some("two lines"));
        assert_eq!(description("---\ndescription: Use when: a [b\n---").as_deref(), Some("Use when: a [b"));
        assert_eq!(FrontMatterDocument::parse("---\nno end").body, "---\nno end");
        assert_eq!(FrontMatterDocument::parse("---\na: 1\n---\nx\n---\ny").body, "x\n---\ny");
        let aliased = FrontMatterDocument::parse("---\ndescription: Kept\na: &a [x, x]\nb: [*a, *a]\n---");
        assert_eq!(["description", "b"].map(|key| aliased.text(key).unwrap()), ["Kept", "[*a, *a]"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 500, failure_persistence: None, ..Default::default() })]

        #[test]
        fn what_is_written_is_read_back(value in "[-a-z:#'\"\\\\ \n{\\[é中*]{0,30}") {
            FrontMatterDocument::parse(&format!("---\n{value}\n---"));
            let document = FrontMatterDocument { fields: [("key".to_owned(), value.into())].into_iter().collect(), body: "body".into() };
            prop_assert_eq!(FrontMatterDocument::parse(&document.render()), document);
        }
    }
}
