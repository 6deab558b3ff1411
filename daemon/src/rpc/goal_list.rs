//! `goal.add_list`: a goal for each item of a list, all or none.

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
};

use jiff::Zoned;
use reasonix_base::{
    blocking,
    clock::{now, time_zone_of},
    terminal_output::without_colours,
};
use reasonix_core::{
    goal_list::{self, ListItem, Predecessor, at_line, in_order_of_dependencies},
    list_cost::{GoalCeiling, SharedCeilings, estimate},
};
use reasonix_proto::{
    Code, Problem, SessionId, Standing,
    goal::Predecessors,
    list::{AddedList, ListedGoal, MAX_LIST_BYTES, list_too_long},
    method::{GoalAdd, GoalAddList},
};
use reasonix_session::{NewSession, Screening, SessionDraft};
use serde_json::{Map, Value, json};

use super::goal::GoalMethods;

/// An open goal that an item may be the same as, with its group.
type OpenGoals = HashMap<(PathBuf, String), (SessionId, Option<String>)>;

/// What stands for an item.
#[derive(Clone, Copy)]
enum ItemsGoal {
    /// The new goal at this position.
    New(usize),
    Open(SessionId),
}

impl GoalMethods {
    pub async fn add_list(self, request: GoalAddList) -> Result<AddedList, Problem> {
        let GoalAddList { list, name, mut each, env, dry_run } = request;
        let name = name.unwrap_or("the list".into());
        let (items, order, mut warnings) = read_list(list, name.clone()).await?;
        // Two lists that are added at once must not both find that a goal is new.
        let _turn = self.list_turn.lock().await;
        let env = env.or(each.env.take()).unwrap_or_else(reasonix_proto::environment);
        let now = now().to_zoned(time_zone_of(&env));
        let (workspace, config) = self.configs.load(each.workspace.clone()).await?;
        let open = self.open_goals().await;
        if each.group.is_none() && (items.len() > 1 || each.group_budget.is_some()) {
            let group_of_twin = |item: &ListItem| open.get(&(workspace.clone(), item.objective.clone()))?.1.clone();
            each.group = items.iter().find_map(group_of_twin).or_else(|| Some(group_name(&name, &now)));
        }

        let (mut new_sessions, mut group_budgets) = (Vec::new(), BTreeMap::new());
        let Value::Object(shared) = json!(each) else { return Err(Problem::internal("parameters are an object")) };
        for (position, predecessors) in &order {
            let item = &items[*position];
            let new = self.new_goal_of(item, predecessors, &shared, &now, &mut group_budgets);
            let with_command = async {
                let mut new = new.await?;
                new.text = Some(
                    super::input::with_command_expanded(&self.configs, &new.folder, Some(&env), item.objective.clone())
                        .await?,
                );
                Ok(new)
            };
            new_sessions.push(Box::pin(with_command).await.map_err(|problem| at_line(&name, item.line, problem))?);
        }
        let screening = if dry_run { Screening::Skipped } else { Screening::Real };
        let drafts = self.factory.draft_all(&env, new_sessions, screening).await;
        let drafts = drafts.map_err(|(nth, problem)| at_line(&name, items[order[nth].0].line, problem))?;

        let (new_drafts, goals_of_items) = without_twins(drafts, &order, &open);
        warnings.extend(
            new_drafts.iter().flat_map(|(draft, _)| draft.warnings()).collect::<std::collections::BTreeSet<_>>(),
        );
        let ceilings: Vec<GoalCeiling<'_>> = new_drafts.iter().filter_map(|(draft, _)| ceiling_of(draft)).collect();
        let group_money_left = |group: &str| {
            let account = self.store.ledger.group(group);
            Some((group_budgets.get(group).copied().or(account.budget)? - account.spent).max(0.0))
        };
        let (most_cost, cost_notes) = estimate(
            &ceilings,
            &SharedCeilings { group_money_left: &group_money_left, daily_budget: config.daily_budget },
            &now,
        );
        let ids = if dry_run {
            Vec::new()
        } else {
            for (group, budget) in group_budgets {
                self.set_group_budget(Some(group), Some(budget)).await?;
            }
            self.factory.store_all(new_drafts).await?
        };
        let listed = |(item, (goal, is_new)): (ListItem, (ItemsGoal, bool))| {
            let id = match goal {
                ItemsGoal::New(nth) => ids.get(nth).copied(),
                ItemsGoal::Open(id) => Some(id),
            };
            ListedGoal { line: item.line, id, objective: item.objective, is_new }
        };
        let goals = items.into_iter().zip(goals_of_items.into_values()).map(listed).collect();
        Ok(AddedList { goals, group: each.group, most_cost, cost_notes, warnings })
    }

    /// The goal of an item, whose own parameters replace the `shared` ones. It does not yet follow other items.
    async fn new_goal_of(
        &self,
        item: &ListItem,
        predecessors: &[Predecessor],
        shared: &Map<String, Value>,
        now: &Zoned,
        group_budgets: &mut BTreeMap<String, f64>,
    ) -> Result<NewSession, Problem> {
        let mut parameters = shared.clone();
        parameters.extend(item.parameters.clone());
        let mut goal: GoalAdd = serde_path_to_error::deserialize(Value::Object(parameters))
            .map_err(|error| Problem::new(Code::InvalidParams, error.to_string(), "Mend that value."))?;
        goal.objective.clone_from(&item.objective);
        goal.worktree = goal.worktree.or(Some(true));
        let earlier_goals = predecessors.iter().filter_map(|predecessor| match predecessor {
            Predecessor::Goal(id) => Some(*id),
            Predecessor::Item(_) => None,
        });
        goal.after =
            Some(Predecessors::Several(goal.after.iter().flat_map(Predecessors::ids).chain(earlier_goals).collect()));
        group_budgets.extend(goal.group.clone().zip(goal.group_budget));
        self.new_goal(goal, now).await
    }

    /// A goal that was abandoned is not open, even if its changes have yet to be reviewed.
    async fn open_goals(&self) -> OpenGoals {
        let store = self.store.clone();
        let loaded = self.index.views();
        blocking(move || {
            let mut by_id = BTreeMap::new();
            for view in store.catalogue.pending_goals().chain(loaded) {
                let open = view.goal().filter(|goal| goal.is_pending() && goal.standing != Standing::Abandoned);
                let key = open
                    .map(|goal| ((goal.overview.workspace.clone(), goal.objective.clone()), goal.terms.group.clone()));
                by_id.insert(view.id(), key);
            }
            by_id.into_iter().filter_map(|(id, open)| open.map(|(key, group)| (key, (id, group)))).collect()
        })
        .await
    }
}

type DependencyOrder = Vec<(usize, Vec<Predecessor>)>;

async fn read_list(text: String, name: String) -> Result<(Vec<ListItem>, DependencyOrder, Vec<String>), Problem> {
    if text.len() > MAX_LIST_BYTES {
        return Err(list_too_long(&name));
    }
    blocking(move || {
        let list = goal_list::read(&without_colours(&text), &name).map_err(|mistake| mistake.in_list(&name))?;
        if list.items.is_empty() {
            let hint = "Write a goal on each line, or after each bullet. Ticked items are skipped.";
            return Err(Problem::new(Code::InvalidParams, format!("{name} has no goal to add"), hint));
        }
        let order = in_order_of_dependencies(&list.items).map_err(|mistake| mistake.in_list(&name))?;
        Ok((list.items, order, list.warnings))
    })
    .await
}

/// Such as `tonight-1231-2210` for `~/tonight.md`.
fn group_name(list_name: &str, now: &Zoned) -> String {
    let file_name = list_name.rsplit(['/', '\\']).next().unwrap_or_default();
    let stem = file_name.rsplit_once('.').map(|(stem, _)| stem.replace(|c: char| !c.is_alphanumeric(), "-"));
    let stem = stem.as_deref().map(|stem| stem.trim_matches('-')).filter(|stem| !stem.is_empty());
    format!("{}-{}", stem.unwrap_or("list"), now.strftime("%m%d-%H%M"))
}

type DraftWithPredecessors = (SessionDraft, Vec<usize>);

/// The drafts that are no twin of an open goal or of an earlier draft, each with the positions among them of those
/// that it follows. Also, by position in the list, what stands for each item and whether that is its own.
fn without_twins(
    drafts: Vec<SessionDraft>,
    order: &DependencyOrder,
    open: &OpenGoals,
) -> (Vec<DraftWithPredecessors>, BTreeMap<usize, (ItemsGoal, bool)>) {
    let mut known: HashMap<_, ItemsGoal> =
        open.iter().map(|(key, (id, _))| (key.clone(), ItemsGoal::Open(*id))).collect();
    let (mut new_drafts, mut goals_of_items) = (Vec::new(), BTreeMap::new());
    for (mut draft, (position, predecessors)) in drafts.into_iter().zip(order) {
        let key = (draft.origin.workspace.clone(), draft.objective().to_owned());
        if let Some(twin) = known.get(&key) {
            goals_of_items.insert(*position, (*twin, false));
            continue;
        }
        let mut earlier_drafts = Vec::new();
        for predecessor in predecessors {
            let Predecessor::Item(earlier) = predecessor else { continue };
            match goals_of_items[earlier] {
                (ItemsGoal::New(nth), _) => earlier_drafts.push(nth),
                (ItemsGoal::Open(id), _) => draft.origin.goal.iter_mut().for_each(|terms| terms.follow([id])),
            }
        }
        known.insert(key, ItemsGoal::New(new_drafts.len()));
        goals_of_items.insert(*position, (ItemsGoal::New(new_drafts.len()), true));
        new_drafts.push((draft, earlier_drafts));
    }
    (new_drafts, goals_of_items)
}

fn ceiling_of(draft: &SessionDraft) -> Option<GoalCeiling<'_>> {
    let model = &draft.model;
    Some(GoalCeiling { terms: draft.origin.goal.as_ref()?, price: model.price(), window: model.window() })
}
