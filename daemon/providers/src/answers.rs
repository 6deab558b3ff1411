//! Looks up what a provider's error means, in the table of `answers.toml`.

use std::sync::LazyLock;

use reasonix_config::ServerQuirk;
use serde::Deserialize;

/// What a provider's error means for the request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ErrorClass {
    NoBalance,
    /// It has too many tokens.
    TooLong,
    /// It has too many bytes or images.
    TooLarge,
    StaleReasoning,
    /// It would be taken in another form.
    Quirk(ServerQuirk),
    Content,
    Image,
    RateLimit,
    /// A web page came in place of an answer.
    Page,
    BadKey,
    Temporary,
    NotFound,
    /// No rule knows why.
    Refused,
}

#[derive(Deserialize)]
struct AnswerTable<Rule> {
    rules: Vec<Rule>,
}

#[derive(Deserialize)]
struct AnswerRule {
    class: ErrorClass,
    #[serde(default)]
    statuses: Vec<u16>,
    #[serde(default)]
    signs: Vec<String>,
    #[serde(default)]
    needs_retry_after: bool,
}

const TABLE: &str = include_str!("answers.toml");

static RULES: LazyLock<Vec<AnswerRule>> =
    LazyLock::new(|| toml::from_str::<AnswerTable<AnswerRule>>(TABLE).expect("the table is tested").rules);

impl ErrorClass {
    /// A quirk counts only if `could_help` says that the request did not already allow for it.
    pub(crate) fn of(
        status: Option<u16>,
        has_retry_after: bool,
        body: &str,
        could_help: impl Fn(ServerQuirk) -> bool,
    ) -> Self {
        let body = body.to_lowercase();
        let fits = |rule: &&AnswerRule| {
            (rule.statuses.is_empty() || rule.statuses.contains(&status.unwrap_or(0)))
                && (rule.signs.is_empty() || rule.signs.iter().any(|sign| body.contains(sign)))
                && (has_retry_after || !rule.needs_retry_after)
                && !matches!(rule.class, Self::Quirk(quirk) if !could_help(quirk))
        };
        let by_status = match status {
            None | Some(408 | 409 | 425 | 500..) => Self::Temporary,
            Some(_) => Self::Refused,
        };
        RULES.iter().find(fits).map_or(by_status, |rule| rule.class)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Deserialize)]
    struct RuleWithExamples {
        class: ErrorClass,
        examples: Vec<Example>,
    }

    #[derive(Deserialize)]
    struct Example {
        source: String,
        status: u16,
        #[serde(default)]
        retry_after: bool,
        body: String,
    }

    #[test]
    fn each_vendors_answer_has_the_class_of_its_rule() {
        for rule in toml::from_str::<AnswerTable<RuleWithExamples>>(TABLE).unwrap().rules {
            assert!(!rule.examples.is_empty());
            for Example { source, status, retry_after, body } in rule.examples {
                let class = ErrorClass::of((status > 0).then_some(status), retry_after, &body, |_| true);
                assert_eq!(class, rule.class, "{source}: {body}");
            }
        }
    }

    #[test]
    fn an_answer_that_no_rule_knows_goes_by_its_status() {
        let class = |status, body| ErrorClass::of(status, false, body, |_| false);
        assert_eq!([None, Some(408), Some(529)].map(|status| class(status, "boom")), [ErrorClass::Temporary; 3]);
        assert_eq!(class(Some(400), "temperature"), ErrorClass::Refused);
    }
}
