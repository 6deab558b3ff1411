//! The user's rules, and the order in which they and the mode decide.

use reasonix_proto::authority::{Mode, Permit};

use super::{
    action::PolicyAction,
    defaults::DEFAULT_ASK_RULES,
    hosts::{Endpoint, HostPattern, HostVerdict},
    rule::Rule,
    shell::{self, CommandPart},
    subject::{FETCH_TOOLS, RuleSubject, RuleSubjects},
};

/// The user's permission rules.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Policy {
    /// Calls that are refused in every mode.
    pub deny: Vec<Rule>,
    /// Calls that are put to a person in every mode, even if an `allow` rule covers them.
    pub ask: Vec<Rule>,
    /// Calls that run unasked, where the mode or a default rule would ask.
    pub allow: Vec<Rule>,
    /// A subagent's limits. A tool that one of these names may be used only for what they cover.
    pub only: Vec<Rule>,
    /// The hosts that commands and fetches may reach without asking.
    pub allow_hosts: Vec<HostPattern>,
}

/// What the policy says of an action.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PolicyVerdict {
    /// It may run, on the strength of a rule or of the mode.
    Allow(Permit),
    /// A person must agree first.
    Ask {
        /// The reason, for that person.
        why: String,
        /// The rules that would allow it from now on. There are none if one of the user's `ask` rules covers it.
        always: Vec<String>,
    },
    /// It must not run.
    Deny {
        /// The reason, for the model.
        why: String,
    },
}

impl Policy {
    /// Decides on an action. `caution` is a reason to ask before a write or a command even in a mode that would not.
    pub fn judge(&self, mode: Mode, action: &PolicyAction, caution: Option<&str>) -> PolicyVerdict {
        let subjects = RuleSubjects::of(action);
        let unconfined = action.why_unconfined();
        let ask = |why: &str| PolicyVerdict::Ask { why: why.into(), always: action.rules_to_allow() };

        if let Some(rule) = subjects.caught_by(&self.deny) {
            return PolicyVerdict::Deny { why: format!("the deny rule {rule} forbids it") };
        }
        if subjects.goes_beyond(&self.only) {
            let rules: Vec<String> = self.only.iter().map(Rule::to_string).collect();
            return PolicyVerdict::Deny { why: format!("this subagent's profile allows only {}", rules.join(", ")) };
        }
        if mode == Mode::ReadOnly && action.changes_unconfined() {
            return PolicyVerdict::Deny { why: "this session is read-only".into() };
        }
        if let Some(rule) = subjects.caught_by(&self.ask) {
            let also = unconfined.map(|why| format!("; {why}")).unwrap_or_default();
            return PolicyVerdict::Ask { why: format!("the ask rule {rule} covers it{also}"), always: Vec::new() };
        }
        if action.is_harmless() {
            return PolicyVerdict::Allow(Permit::Mode);
        }
        if matches!(action, PolicyAction::Fetch { is_private: true, .. }) && mode != Mode::DangerFullAccess {
            // A rule for the web at large says nothing of this machine's own services.
            let mut narrow_rules = self.allow.iter().filter(|rule| !covers_any_site(rule));
            if narrow_rules.any(|rule| subjects.parts[0].is_allowed_by(rule)) {
                return PolicyVerdict::Allow(Permit::Rule);
            }
            return ask("it is an address of this machine or its network");
        }

        let is_allowed = |part: &RuleSubject| match unconfined {
            Some(_) => self.allow.iter().any(|rule| part.is_allowed_unconfined_by(rule)),
            None => self.allow.iter().any(|rule| part.is_allowed_by(rule)),
        };
        let are_all_parts_allowed = !subjects.parts.is_empty() && subjects.parts.iter().all(is_allowed);
        if are_all_parts_allowed || self.allow.iter().any(|rule| subjects.is_line_allowed_by(rule)) {
            return PolicyVerdict::Allow(Permit::Rule);
        }
        // A command that cannot be parsed may hide a part that a rule is against.
        let may_evade_a_rule = subjects.is_unparsed && !(self.deny.is_empty() && self.ask.is_empty());
        if mode == Mode::DangerFullAccess && !may_evade_a_rule {
            return PolicyVerdict::Allow(Permit::Mode);
        }
        if let Some(why) = unconfined {
            return ask(why);
        }
        if let PolicyAction::Fetch { host, is_listed: false, .. } = action {
            return ask(&format!("{host} is not on the list of hosts"));
        }
        if subjects.is_unparsed {
            return ask("the command cannot be parsed, so its parts cannot be judged");
        }
        let mut other_parts = subjects.parts.iter().filter(|part| !is_allowed(part));
        if let Some(rule) = other_parts.find_map(|part| part.caught_by(&DEFAULT_ASK_RULES)) {
            return ask(&format!("the default ask rule {rule} covers it"));
        }
        match (mode, caution) {
            (Mode::Ask, _) => ask("the session is in ask mode"),
            // A peer is not confined to the workspace, so what the workspace holds is no reason to ask about its call.
            _ if matches!(action, PolicyAction::Peer { .. }) => PolicyVerdict::Allow(Permit::Mode),
            (Mode::WorkspaceWrite | Mode::ReadOnly, Some(why)) => ask(why),
            _ => PolicyVerdict::Allow(Permit::Mode),
        }
    }

    /// Decides on a connection that a command makes. A rule for fetches from a domain counts, and one for all does not.
    pub fn judge_host(&self, endpoint: &Endpoint) -> HostVerdict {
        let subject = format!("domain:{}", endpoint.host);
        let find = |rules: &[Rule]| {
            rules
                .iter()
                .find(|rule| rule.matches(&FETCH_TOOLS, &subject) && !covers_any_site(rule))
                .map(Rule::to_string)
        };
        let mut patterns = self.allow_hosts.iter().filter(|pattern| pattern.matches(endpoint)).peekable();
        let is_in_allow_hosts = patterns.peek().is_some();
        if let Some(rule) = find(&self.deny) {
            HostVerdict::Denied(rule)
        } else if find(&self.ask).is_some() {
            HostVerdict::MustAsk
        } else if patterns.any(HostPattern::is_exact) {
            HostVerdict::Named
        } else if is_in_allow_hosts
            || endpoint.is_documentation()
            || find(&self.allow).is_some() && !endpoint.is_local()
        {
            HostVerdict::Covered
        } else {
            HostVerdict::Unlisted
        }
    }
}

/// Whether a rule lets `web_fetch` reach a site that nobody can have meant to name.
fn covers_any_site(rule: &Rule) -> bool {
    ["http://a.invalid/", "https://a.invalid/", "domain:a.invalid"].iter().any(|site| rule.matches(&FETCH_TOOLS, site))
}

/// The rule that allows commands starting with `prefix`, given the exact rule that it widens.
/// It is `None` unless some part of the exact rule's command does start so.
pub fn widen_rule(exact: &str, prefix: &str) -> Option<String> {
    let (tool, line) = exact.split_once('=')?;
    let prefix = prefix.trim();
    if tool == "Edit" || prefix.is_empty() {
        return None;
    }
    let text = format!("{tool}({}:*)", prefix.trim_end_matches(":*"));
    let rule: Rule = text.parse().ok()?;
    let starts_with_prefix = |part: &CommandPart| match part {
        CommandPart::Run(words) => rule.matches(&[&tool.to_lowercase()], &words.join(" ")),
        CommandPart::Write(_) => false,
    };
    shell::parts(line)?.iter().any(starts_with_prefix).then_some(text)
}
