//! One permission rule: `Tool`, `Tool(glob)` or `Tool=literal`.

use std::{fmt, str::FromStr};

use serde::Deserialize;

/// One permission rule, as the config has it: a tool's name, and perhaps a pattern for what the tool is used on.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Rule {
    /// The rule as it was written.
    text: String,
    /// The tool's name, in lower case.
    tool: String,
    pattern: RulePattern,
}

/// A text that is not of a rule's form.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a rule: write Tool, Tool(glob) or Tool=literal")]
pub struct InvalidRule(String);

#[derive(Debug, Clone, PartialEq)]
enum RulePattern {
    Any,
    Exact(String),
    Glob(String),
    /// A command that starts with these whole words.
    Prefix(String),
}

impl Rule {
    /// Whether it is a rule for one of these tools.
    pub(super) fn is_for(&self, tools: &[&str]) -> bool {
        tools.iter().any(|tool| glob_matches(&self.tool, &tool.to_lowercase()))
    }

    /// Whether the rule covers a subject, such as a path. `tools` are the tool's own name and those of its groups.
    pub(super) fn matches(&self, tools: &[&str], subject: &str) -> bool {
        self.is_for(tools)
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

    /// Like [`Self::matches`], for a system whose file names ignore case.
    pub(super) fn matches_in_any_case(&self, tools: &[&str], subject: &str) -> bool {
        self.text.to_lowercase().parse().is_ok_and(|lower: Self| lower.matches(tools, &subject.to_lowercase()))
    }

    /// Whether it covers a whole command line without looking at its parts.
    pub(super) fn covers_line(&self, tools: &[&str], line: &str) -> bool {
        match &self.pattern {
            RulePattern::Glob(glob) if glob == "*" => self.matches(tools, line),
            RulePattern::Glob(glob) => !glob.contains(['*', '?']) && self.matches(tools, line),
            RulePattern::Prefix(_) => false,
            RulePattern::Any | RulePattern::Exact(_) => self.matches(tools, line),
        }
    }
}

impl FromStr for Rule {
    type Err = InvalidRule;

    fn from_str(text: &str) -> Result<Self, InvalidRule> {
        let invalid = || InvalidRule(text.into());
        let trimmed = text.trim();
        let (tool, rest) = trimmed.split_at(trimmed.find(['(', '=']).unwrap_or(trimmed.len()));
        // Claude Code names all the tools of an MCP server as `mcp__NAME` or as `mcp__NAME__*`.
        let tool = tool.trim().trim_end_matches("__*").to_lowercase();
        if tool.is_empty() || !tool.chars().all(|c| c.is_alphanumeric() || "_-.*".contains(c)) {
            return Err(invalid());
        }
        let pattern = match rest.split_at_checked(1) {
            None => RulePattern::Any,
            Some(("=", literal)) => RulePattern::Exact(literal.into()),
            Some((_, glob)) => {
                let glob = glob.strip_suffix(')').ok_or_else(invalid)?.trim();
                let is_command = matches!(tool.as_str(), "bash" | "unsandboxed");
                match glob.strip_suffix(":*").or(glob.strip_suffix(" *")) {
                    Some(words) if is_command => RulePattern::Prefix(words.trim().into()),
                    None if is_command => RulePattern::Glob(glob.into()),
                    _ => RulePattern::Glob(glob.trim_start_matches("./").into()),
                }
            }
        };
        Ok(Self { text: trimmed.into(), tool, pattern })
    }
}

impl TryFrom<String> for Rule {
    type Error = InvalidRule;

    fn try_from(text: String) -> Result<Self, InvalidRule> {
        text.parse()
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// `*` is any run of bytes and `?` is one byte. Brackets and braces stand for themselves, unlike in any glob crate,
/// because commands are full of them.
fn glob_matches(glob: &str, subject: &str) -> bool {
    let (glob, subject) = (glob.as_bytes(), subject.as_bytes());
    let (mut in_glob, mut in_subject) = (0, 0);
    // After a mismatch, the last star takes one more byte, and matching starts again from these two positions.
    let mut last_star: Option<(usize, usize)> = None;
    while in_subject < subject.len() {
        match glob.get(in_glob) {
            Some(b'*') => {
                in_glob += 1;
                last_star = Some((in_glob, in_subject));
            }
            Some(byte) if *byte == b'?' || *byte == subject[in_subject] => {
                in_glob += 1;
                in_subject += 1;
            }
            _ => {
                let Some((after_star, taken_up_to)) = &mut last_star else { return false };
                *taken_up_to += 1;
                in_glob = *after_star;
                in_subject = *taken_up_to;
            }
        }
    }
    glob[in_glob..].iter().all(|byte| *byte == b'*')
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
