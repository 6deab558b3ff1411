//! Works out what each item of a list follows, and an order in which each comes after all of that.

use std::collections::{BTreeSet, HashMap};

use reasonix_proto::SessionId;

use super::{ListItem, ListMistake};

/// What an item follows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Predecessor {
    /// The item at this position in the list.
    Item(usize),
    /// A goal that was added before the list.
    Goal(SessionId),
}

/// The position of each item, with what it follows. The order is the list's own, as far as the items allow.
pub fn in_order_of_dependencies(items: &[ListItem]) -> Result<Vec<(usize, Vec<Predecessor>)>, ListMistake> {
    let mut positions_by_name: HashMap<&str, BTreeSet<usize>> = HashMap::new();
    for (position, item) in items.iter().enumerate() {
        for name in item.names.iter().chain([&item.objective]) {
            positions_by_name.entry(name).or_default().insert(position);
        }
    }
    let hint = r#"Give the "id", "name" or "title" of one item, or the id of a goal."#;
    let resolve = |item: &ListItem, name: &String| match positions_by_name.get(name.as_str()) {
        Some(positions) if positions.len() > 1 => {
            Err(ListMistake::new(item.line, format!("several items are called {name:?}"), hint))
        }
        positions => (positions.and_then(BTreeSet::first).copied().map(Predecessor::Item))
            .or_else(|| name.parse().ok().map(Predecessor::Goal))
            .ok_or_else(|| ListMistake::new(item.line, format!("no item is called {name:?}"), hint)),
    };
    let mut predecessors: Vec<Vec<Predecessor>> = Vec::new();
    let (mut followers, mut unplaced_counts) = (vec![Vec::new(); items.len()], vec![0; items.len()]);
    for (position, item) in items.iter().enumerate() {
        predecessors.push(item.after.iter().map(|name| resolve(item, name)).collect::<Result<_, _>>()?);
        for predecessor in &predecessors[position] {
            if let Predecessor::Item(earlier) = *predecessor {
                followers[earlier].push(position);
                unplaced_counts[position] += 1;
            }
        }
    }
    let mut placeable: BTreeSet<usize> = (0..items.len()).filter(|position| unplaced_counts[*position] == 0).collect();
    let mut order = Vec::new();
    while let Some(position) = placeable.pop_first() {
        order.push((position, std::mem::take(&mut predecessors[position])));
        for &follower in &followers[position] {
            unplaced_counts[follower] -= 1;
            placeable.extend((unplaced_counts[follower] == 0).then_some(follower));
        }
    }
    match unplaced_counts.iter().position(|count| *count > 0) {
        Some(position) => Err(ListMistake::new(
            items[position].line,
            "this item could never start, because items wait for each other in a circle",
            r#"Take one "after" out."#,
        )),
        None => Ok(order),
    }
}
