//! The methods of the morning: the report, and comments on a diff.

use jiff::{SignedDuration, Timestamp};
use reasonix_base::{
    blocking,
    clock::{now, time_zone_of},
};
use reasonix_core::{Adjustment, UserCommand, host_text, report::report_on, schedule};
use reasonix_proto::{
    Code, Goal, Problem, SessionView,
    method::{ReportGet, ReviewCommentSet, ReviewSend},
    report::Report,
    review::ReviewComment,
};

use super::{goal::GoalMethods, params::checked_text};

/// Unless it is told otherwise, a report has the goals that have moved within this time.
const DEFAULT_AGE: SignedDuration = SignedDuration::from_hours(24);
const MAX_COMMENT_BYTES: usize = 16 << 10;
const MAX_COMMENTS: usize = 500;

impl GoalMethods {
    pub async fn report(self, ReportGet { group, since, env }: ReportGet) -> Result<Report, Problem> {
        let now = now().to_zoned(time_zone_of(&env.unwrap_or_else(reasonix_proto::environment)));
        let start: Option<Timestamp> =
            since.as_deref().map(|time| schedule::parse_past_time(time, &now)).transpose()?;
        let mut goals = match &group {
            Some(name) => self.directory.goals_of_group(name).await?,
            None => self.directory.all_goals().await,
        };
        let is_wanted = |goal: &Goal| match start {
            Some(start) => goal.overview.updated >= start,
            None => group.is_some() || goal.is_pending() || goal.overview.updated >= now.timestamp() - DEFAULT_AGE,
        };
        goals.retain(is_wanted);
        self.freshness.of_all(&mut goals).await;
        let group_budget = group.as_ref().and_then(|name| self.store.ledger.group(name).budget);
        Ok(Report { group_budget, ..blocking(move || report_on(&goals, group.as_deref())).await })
    }

    pub async fn set_comment(self, ReviewCommentSet { id, comment }: ReviewCommentSet) -> Result<SessionView, Problem> {
        let comments = self.directory.view(id).await?.overview().comments.clone();
        let is_new = comments.iter().all(|other| !other.is_at_same_place(&comment));
        if comment.text.len() + comment.quote.len() + comment.path.len() > MAX_COMMENT_BYTES {
            return Err(Problem::new(
                Code::Limit,
                format!("a comment may have {} KiB", MAX_COMMENT_BYTES >> 10),
                "Shorten it.",
            ));
        } else if is_new && comments.len() >= MAX_COMMENTS {
            return Err(Problem::new(
                Code::Limit,
                format!("a review may have {MAX_COMMENTS} comments"),
                "Send these first.",
            ));
        }
        self.directory.command(id, UserCommand::Comment(vec![comment]), None).await
    }

    /// The comments are deleted only once the message is stored, so a refusal loses none.
    pub async fn send_comments(self, ReviewSend { id, text, env }: ReviewSend) -> Result<SessionView, Problem> {
        let comments = self.directory.view(id).await?.overview().comments.clone();
        let message =
            checked_text("review", host_text::review_message(text.as_deref().unwrap_or_default(), &comments))?;
        let said =
            self.directory.command(id, UserCommand::Say(message.as_str().into(), Adjustment::default()), env).await?;
        // One that another client has changed meanwhile has not been sent.
        let unchanged = comments.into_iter().filter(|comment| said.overview().comments.contains(comment));
        let deletions = unchanged.map(|comment| ReviewComment { text: String::new(), ..comment }).collect();
        self.directory.command(id, UserCommand::Comment(deletions), None).await
    }
}
