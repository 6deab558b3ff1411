//! The live rows at the foot of a chat: what is in progress, the request, the composer and the status line.

use reasonix_proto::{
    SessionView, Standing, attention::SessionAction, authority::RequestKind, family::subagent_name, money::Money,
    review::TodoStatus,
};

use super::{
    app::TuiApp,
    cell,
    daemon::Disconnection,
    markdown,
    request::{RequestFocus, request_box},
    row,
    row::{ACCENT, ALERT, BAD, BOLD, DIM, Row, at_most, fit, paragraph, styled},
    transcript::style_of,
};
use crate::{
    destination,
    view::{report, surface, text},
};

const SPINNER: [&str; 4] = ["◐", "◓", "◑", "◒"];

/// A subagent's name, indented for a tree whose root is at depth `top`, and how it stands.
pub fn subagent_labels(view: &SessionView, top: u8) -> (String, String) {
    let (overview, parent) = (view.overview(), view.overview().parent.as_ref());
    let depth = usize::from(parent.map_or(1, |parent| parent.depth.saturating_sub(top))).saturating_sub(1);
    let state = match view {
        _ if overview.request.is_some() => "asking you".into(),
        SessionView::Chat(chat) if chat.working => overview.last_action.clone().unwrap_or("thinking".into()),
        _ if overview.turns == 0 => "waiting to start".into(),
        _ => "at rest".into(),
    };
    let name = format!(
        "{}└ {} {}",
        "  ".repeat(depth),
        parent.map_or("subagent", |parent| subagent_name(parent.role, parent.profile.as_deref())),
        overview.id
    );
    (name, format!("{} · {state} · {}", text::count(overview.steps, "step"), view.title()))
}

impl TuiApp {
    /// The rows, and where the cursor is among them.
    pub fn live_rows(&self, width: usize, height: usize) -> (Vec<Row>, Option<(usize, usize)>) {
        let focus = self.request().and(self.focus).map(|(_, focus)| focus);
        let (composer, (row, column)) = self.composer.rows(self.placeholder(focus), width, height);
        let below = Some(self.composer.completion_rows(width, height))
            .filter(|rows| !rows.is_empty())
            .unwrap_or_else(|| self.status_line(width));
        let room = height.saturating_sub(composer.len() + below.len() + 2);

        let mut rows = match self.request().zip(focus) {
            Some((request, _)) if request.form.is_some() => self.form_progress.rows(request, width, room),
            Some((request, focus)) => request_box(request, focus, self.session_id(), width, room),
            None => self.progress(width),
        };
        rows.drain(..rows.len().saturating_sub(room));
        rows.push(Row::default());
        let has_keys = matches!(focus, Some(RequestFocus::Request | RequestFocus::Chosen(_)))
            && self.request().is_some_and(|request| request.kind != RequestKind::Question);
        let cursor = (!has_keys).then_some((rows.len() + row, column));
        rows.extend(composer.into_iter().chain(below));
        (rows, cursor)
    }

    fn placeholder(&self, focus: Option<RequestFocus>) -> &'static str {
        match (self.request().map(|request| request.kind), focus) {
            (Some(RequestKind::Question), _) => "Your answer",
            (Some(RequestKind::Plan), Some(RequestFocus::Reply | RequestFocus::Composer)) => {
                "What should change in the plan?"
            }
            (_, Some(RequestFocus::Reply)) => "Why not, and what should it do instead?",
            (_, Some(RequestFocus::Chosen(_))) => "",
            (_, Some(RequestFocus::Request)) => "Tab to write a message",
            _ if self.is_busy() => "Type to steer it",
            _ if self.chat.view.is_none() => "Ask anything · / commands · @ files · ← goals",
            _ => "",
        }
    }

    /// The line that is printed after the terminal UI has closed.
    pub fn exit_message(&self) -> Option<String> {
        let view = self.chat.view.as_ref()?;
        let state = match view.goal() {
            Some(goal) => format!("Goal {} is {}.", view.id(), report::state(goal)),
            None if self.is_busy() => format!("Session {} is still at work.", view.id()),
            None if view.overview().spend.cost.is_none() => {
                format!("Session {}, cost {}.", view.id(), report::bill(&view.overview().spend))
            }
            None => format!("Session {}, {}.", view.id(), report::bill(&view.overview().spend)),
        };
        Some(format!("{state} `rx attach {}` comes back to it.", view.id()))
    }

    pub fn disconnection_message(&self) -> String {
        match (self.disconnection, destination::host()) {
            (Some(Disconnection::LinkDropped), Some(host)) => {
                format!("The link to {host} dropped. Its work goes on. Reconnecting…")
            }
            _ => "The daemon is not running. Your draft is kept; Enter starts it.".into(),
        }
    }

    fn progress(&self, width: usize) -> Vec<Row> {
        let (chat, transcript) = (&self.chat, &self.chat.transcript);
        let mut rows = Vec::new();
        if !transcript.unsettled().trim().is_empty() {
            rows.push(Row::default());
            rows.extend(markdown::render(transcript.unsettled(), width, false));
        }
        let top = chat.view.as_ref().and_then(|view| view.overview().parent.as_ref()).map_or(0, |parent| parent.depth);
        for call in &transcript.running {
            rows.extend(call.rows(width, false));
            let own = chat.subagents.iter().skip_while(|view| Some(view.id()) != call.subagent()).enumerate();
            for (_, view) in own.take_while(|(nth, view)| {
                *nth == 0 || view.overview().parent.as_ref().is_some_and(|parent| parent.depth > top + 1)
            }) {
                let (name, state) = subagent_labels(view, top);
                rows.push(fit([styled(format!("  {name}"), ACCENT), styled(format!(" · {state}"), DIM)], width));
            }
        }
        match chat.view.as_ref() {
            _ if self.disconnection.is_some() => {
                rows.extend([Row::default(), fit([styled(self.disconnection_message(), BAD)], width)])
            }
            Some(view) if self.is_busy() => {
                rows.extend([Row::default(), self.activity(view, width)]);
                let open = view.overview().todos.iter().filter(|todo| todo.status != TodoStatus::Completed);
                rows.extend(open.take(3).map(|todo| cell::todo(todo, width)));
            }
            Some(SessionView::Goal(goal)) => {
                let style = if goal.overview.attention.is_some() { ALERT } else { BOLD };
                rows.extend([
                    Row::default(),
                    fit([styled(format!("Goal {} is {}", goal.overview.id, report::state(goal)), style)], width),
                ]);
                let takes_messages = goal.overview.allows(SessionAction::Say);
                let advice = match goal.standing {
                    Standing::Completed if takes_messages => {
                        Some("/diff shows its changes. A message reopens it.".into())
                    }
                    Standing::Waiting(_) if takes_messages && goal.until.is_none() => {
                        Some("A message sets it going again.".into())
                    }
                    _ => None,
                };
                let hint = goal.hint.as_deref().map(text::hint);
                let words = [&goal.detail, &hint, &advice].into_iter().flatten();
                rows.extend(words.flat_map(|words| at_most(paragraph(words, DIM, "  ", width), 4, "  ", "")));
            }
            _ => {}
        }
        rows
    }

    fn activity(&self, view: &SessionView, width: usize) -> Row {
        let (transcript, elapsed) =
            (&self.chat.transcript, self.chat.busy_since.map(|since| since.elapsed()).unwrap_or_default());
        let is_replying = !transcript.unsettled().is_empty();
        let thought = if is_replying { None } else { transcript.reasoning.trim().lines().next_back() };
        let doing = transcript.activity.as_deref().unwrap_or(if thought.is_some() { "Thinking" } else { "Working" });
        let stop = if view.goal().is_some() { "pauses" } else { "interrupts" };
        let subagents = if self.chat.subagents.is_empty() { "" } else { " · ctrl-t subagents" };
        let pieces = [
            styled(format!("{} {doing}", SPINNER[(elapsed.as_millis() / 250) as usize % SPINNER.len()]), ACCENT),
            styled(format!(" {}s · esc {stop}{subagents}", elapsed.as_secs()), DIM),
            styled(thought.map(|thought| format!(" · {thought}")).unwrap_or_default(), DIM.italic()),
        ];
        fit(pieces, width)
    }

    fn status_line(&self, width: usize) -> Vec<Row> {
        let dim = |text: String| styled(text, DIM);
        let short = |model: &str| dim(model.split_once('/').map_or(model, |(_, name)| name).into());
        let mut items = Vec::from_iter(destination::host().map(|host| styled(format!("on {host}"), ACCENT)));
        if let Some(view) = &self.chat.view {
            let (overview, spend, fill) = (view.overview(), &view.overview().spend, &view.overview().context);
            items.push(short(&format!(
                "{}{}",
                overview.model,
                overview.effort.as_ref().map(|effort| format!(" {effort}")).unwrap_or_default()
            )));
            items.push(if overview.authority.plan {
                styled("plan mode", ACCENT)
            } else {
                dim(overview.authority.permission_mode.to_string())
            });
            let used = fill
                .window
                .map_or(text::tokens(fill.tokens), |window| format!("{}%", fill.tokens * 100 / window.max(1)));
            items.extend((overview.steps > 0).then(|| dim(format!("context {used}"))));
            items.extend(spend.usage.and_then(report::hit_rate).map(|rate| dim(format!("cached {rate}"))));
            let budget = view
                .goal()
                .and_then(|goal| goal.terms.budget)
                .zip(spend.cost.clone())
                .map(|(amount, cost)| format!(" of {}", Money { amount, ..cost }));
            items.extend(spend.cost.as_ref().map(|_| dim(report::cost(spend) + &budget.unwrap_or_default())));
            let statuses = overview.surfaces.iter().filter(|shown| surface::is_status(shown)).map(surface::text_of);
            items.extend(statuses.map(|words| styled(text::one_line(&words.heading, 60), style_of(words.severity))));
        } else if let Some(welcome) = &self.welcome {
            items.extend([
                welcome.model.as_deref().map_or(styled("no model", BAD), short),
                dim(welcome.permission_mode.to_string()),
                dim(text::folder_name(&welcome.workspace)),
            ]);
        }
        let others = self.goals_needing_attention.iter().filter(|id| Some(**id) != self.session_id()).count();
        items.extend((others > 0).then(|| {
            styled(
                format!("← {} {} you", text::count(others, "goal"), if others == 1 { "needs" } else { "need" }),
                ALERT,
            )
        }));
        row::flow(items.into_iter().map(|item| vec![item]), " · ", width)
    }
}
