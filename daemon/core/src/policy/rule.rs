//! One permission rule: `Tool`, `Tool(glob)` or `Tool=literal`.

use std::{fmt, str::FromStr};

use serde::Deserialize;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Rule {
    text: String,
    /// In lower case.
    tool: String,
    pattern: RulePattern,
}

#[derive(Debug, Clone, PartialEq)]
enum RulePattern {
    Any,
    Exact(String),
    Glob(String),
    /// These whole words, then anything.
    Prefix(String),
}

impl Rule {
    /// `names` are the tool's own name and those of its groups.
    pub fn matches(&self, names: &[&str], subject: &str) -> bool {
        names.iter().any(|name| name.eq_ignore_ascii_case(&self.tool))
            && match &self.pattern {
                RulePattern::Any => true,
                RulePattern::Exact(text) => text == subject,
                RulePattern::Glob(glob) => {
                    glob_matches(glob, subject)
                        || glob.strip_prefix("**/").is_some_and(|glob| glob_matches(glob, subject))
                }
                RulePattern::Prefix(words) => {
                    glob_matches(words, subject) || glob_matches(&format!("{words} *"), subject)
                }
            }
    }

    pub fn matches_in_any_case(&self, names: &[&str], subject: &str) -> bool {
        self.text.to_lowercase().parse().is_ok_and(|lower: Self| lower.matches(names, &subject.to_lowercase()))
    }

    /// Whether it covers a whole command line without looking at its parts.
    pub fn covers_line(&self, names: &[&str], line: &str) -> bool {
        match &self.pattern {
            RulePattern::Glob(glob) if glob == "*" => self.matches(names, line),
            RulePattern::Glob(glob) => !glob.contains(['*', '?']) && self.matches(names, line),
            RulePattern::Prefix(_) => false,
            RulePattern::Any | RulePattern::Exact(_) => self.matches(names, line),
        }
    }
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bad = || format!("{text:?} is not a rule: write Tool, Tool(glob) or Tool=literal");
        let trimmed = text.trim();
        let (tool, rest) = trimmed.split_at(trimmed.find(['(', '=']).unwrap_or(trimmed.len()));
        // Claude Code writes all of a server's tools either way.
        let tool = tool.trim().trim_end_matches("__*").to_lowercase();
        if tool.is_empty() || !tool.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c)) {
            return Err(bad());
        }
        let pattern = match rest.split_at_checked(1) {
            None => RulePattern::Any,
            Some(("=", literal)) => RulePattern::Exact(literal.into()),
            Some((_, glob)) => {
                let glob = glob.strip_suffix(')').ok_or_else(bad)?.trim();
                let is_command = matches!(tool.as_str(), "bash" | "unsandboxed");
                match glob.strip_suffix(":*").or(glob.strip_suffix(" *")).filter(|_| is_command) {
                    Some(words) => RulePattern::Prefix(words.trim().into()),
                    None if is_command => RulePattern::Glob(glob.into()),
                    None => RulePattern::Glob(glob.trim_start_matches("./").into()),
                }
            }
        };
        Ok(Self { text: trimmed.into(), tool, pattern })
    }
}

impl TryFrom<String> for Rule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// `*` is any run of bytes and `?` is one. Brackets and braces are plain, unlike in any glob crate: commands are full of them.
fn glob_matches(glob: &str, subject: &str) -> bool {
    let (glob, subject) = (glob.as_bytes(), subject.as_bytes());
    let (mut g, mut s, mut last_star) = (0, 0, None);
    while s < subject.len() {
        match (glob.get(g), last_star) {
            (Some(b'*'), _) => (g, last_star) = (g + 1, Some((g + 1, s))),
            (Some(byte), _) if *byte == b'?' || *byte == subject[s] => (g, s) = (g + 1, s + 1),
            (_, Some((after, from))) => (g, s, last_star) = (after, from + 1, Some((after, from + 1))),
            (_, None) => return false,
        }
    }
    glob[g..].iter().all(|byte| *byte == b'*')
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_text_is_a_rule_or_an_error(text in "(Bash|Edit|é)?[(=]?[a *?:/.)é]{0,12}", subject in "[a /.é]{0,12}") {
            if let Ok(rule) = text.parse::<Rule>() {
                rule.covers_line(&["bash"], &subject);
                prop_assert!(!rule.matches(&["edit"], &subject) || rule.matches_in_any_case(&["edit"], &subject.to_uppercase()));
                prop_assert_eq!(rule.to_string().parse(), Ok(rule));
            }
        }

        #[test]
        fn a_glob_matches_whatever_its_stars_are_filled_with(parts in prop::collection::vec(("[ab]{0,3}", "[ab*é]{0,3}"), 1..5)) {
            let glob: String = parts.iter().map(|(plain, _)| format!("{plain}*")).collect();
            let subject: String = parts.iter().map(|(plain, filling)| format!("{plain}{filling}")).collect();
            prop_assert!(glob_matches(&glob, &subject) && !glob_matches(&(glob + "c"), &subject));
        }
    }
}
