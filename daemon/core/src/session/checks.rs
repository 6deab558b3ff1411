//! What a goal's checks mean for its conversation: failures that go back, the reviewer's brief, and a second attempt.

use std::sync::Arc;

use reasonix_proto::{
    EventKind,
    event::{Outcome, Purpose},
    review::CommandRun,
    verdict::FirstAttempt,
};

use super::{files::SeenByModel, state::Session};
use crate::{host_text, model_choice::NamedModel, planning::REPORT_BYTES};

impl Session {
    /// A claim whose check has failed goes back to the model, once that failure is certain.
    pub(super) fn on_run_of_check(&mut self, purpose: Purpose, outcome: Outcome, exit_code: Option<i32>) {
        let Some(goal) = &mut self.goal else { return };
        let Some(command) = goal.terms.verify.clone() else { return };
        if outcome != Outcome::Interrupted {
            self.crashes = 0;
        }
        if let Some(output) = goal.verification.take_untold_failure()
            && goal.claims_completion()
            && !goal.verification.is_rechecking
        {
            let left_out = goal.checkout.as_ref().map_or(&[][..], |worktree| &worktree.ignored);
            self.prompt.hold(host_text::failed_check(&command, &output, left_out, goal.verification.was_red_before()));
            self.planning.note_failed_check(&output);
            goal.claim = None;
            goal.failed_checks += 1;
        }
        if purpose == Purpose::Verify {
            self.tally.check = Some(CommandRun { command, outcome, exit_code });
        }
    }

    /// All that a reviewer is given: what people have asked for, what the host saw, and the goal's `patch`.
    pub fn message_for_reviewer(&self, files: &[String], patch: &str) -> String {
        let objective: Vec<&str> = self.prompt.user_messages_after(0).collect();
        let evidence = self.goal.as_ref().map(|goal| (goal.verification.evidence(), goal.verification.fails_before()));
        let (evidence, fails_before) = evidence.unwrap_or_default();
        let patch = host_text::abridge(patch, self.output_cap() * 2);
        host_text::review_request(&objective.join("\n\n"), &evidence, fails_before, files, &patch)
    }

    /// The event that gives the goal to `model`, because its first attempt has ended for the reason `why`.
    pub fn escalation_event(&self, NamedModel { model, currency }: NamedModel, why: String) -> EventKind {
        let summary = self.goal.as_ref().and_then(|goal| goal.summary.as_deref());
        let summary = summary.map(|summary| host_text::abridge(summary, REPORT_BYTES));
        let files: Vec<String> = self.changed.paths().into_iter().collect();
        let account = host_text::first_attempt(&why, summary.as_deref(), &files, &self.planning.last_check_output);
        EventKind::Escalated { model, currency, why, account }
    }

    pub(super) fn start_second_attempt(&mut self, why: &str, account: &str) {
        let Some(goal) = &mut self.goal else { return };
        let model = self.model_choice.current().model.clone();
        goal.start_second_attempt(FirstAttempt {
            model,
            why: why.into(),
            summary: goal.summary.clone(),
            last_seq: self.seq - 1,
        });
        let fresh = SeenByModel::starting_in(goal.terms.subfolder.as_deref());
        self.seen = Arc::new(SeenByModel { last_job: self.seen.last_job, ..fresh });
        // Files in place are taken back by a rewind, which accounts for itself.
        if goal.terms.worktree {
            self.changed = Default::default();
        }
        self.prompt.start_again(host_text::notice(account));
        (self.todos, self.finish_without_call, self.planning, self.have_stop_hooks_run) = Default::default();
        self.start_afresh();
    }
}
