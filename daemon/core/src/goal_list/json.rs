//! A list in JSON or JSON Lines, of `goal.add`'s parameters or of an issue tracker's titles and bodies.

use std::collections::BTreeSet;

use reasonix_proto::method::GoalAdd;
use serde_json::{Map, Value, value::RawValue};

use super::{GoalList, ListItem, ListMistake};

/// The keys whose values other items can give in `after`.
const NAMING_KEYS: [&str; 3] = ["id", "name", "number"];
/// The keys that make an objective, in this order, for an item that has none.
const ISSUE_KEYS: [&str; 3] = ["title", "body", "url"];
const ITEM_HINT: &str = r#"Write an item as {"objective": "…"}, or with "title", "body" and "url"."#;

/// Whether a text opens as an array of items or as an object does. A line such as "[bug] Fix the sum" does not.
pub(super) fn is_json(text: &str) -> bool {
    let mut marks = text.chars().filter(|c| !c.is_whitespace());
    matches!(
        (marks.next(), marks.next(), marks.next()),
        (Some('['), Some('{' | '"'), _) | (Some('{'), Some('"' | '}' | '\''), _) | (Some('['), Some(']'), None)
    )
}

pub(super) fn read(text: &str) -> Result<GoalList, ListMistake> {
    let not_json = |error: serde_json::Error| {
        let cause = error.to_string();
        let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
        ListMistake::new(error.line().max(1), format!("this is not valid JSON: {cause}"), "Mend it, and try again.")
    };
    let mut entries: Vec<&RawValue> = Vec::new();
    for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let value = value.map_err(not_json)?;
        entries.extend(serde_json::from_str::<Vec<&RawValue>>(value.get()).unwrap_or_else(|_| vec![value]));
    }
    let known_keys = parameter_names();
    let (mut list, mut ignored_keys) = (GoalList::default(), BTreeSet::new());
    let (mut line, mut counted_bytes) = (1, 0);
    for entry in entries {
        // Each entry is a slice of `text`.
        let offset = entry.get().as_ptr().addr() - text.as_ptr().addr();
        line += text[counted_bytes..offset].matches('\n').count();
        counted_bytes = offset;
        let fields = match serde_json::from_str(entry.get()) {
            Ok(Value::Object(fields)) => fields,
            Ok(objective @ Value::String(_)) => Map::from_iter([("objective".into(), objective)]),
            _ => return Err(ListMistake::new(line, "this item is not an object", ITEM_HINT)),
        };
        let is_issue = !fields.contains_key("objective");
        let mut item = item_of(line, fields)?;
        let unknown: Vec<String> = item.parameters.keys().filter(|key| !known_keys.contains(*key)).cloned().collect();
        for key in unknown {
            if !is_issue {
                let hint = "An item takes the parameters of `goal.add`, but for `env`, and an \"id\" of its own.";
                return Err(ListMistake::new(line, format!("an item cannot have the key {key:?}"), hint));
            }
            item.parameters.remove(&key);
            ignored_keys.insert(format!("{key:?}"));
        }
        list.items.push(item);
    }
    if !ignored_keys.is_empty() {
        list.warnings.push(format!("these keys are ignored: {}", Vec::from_iter(ignored_keys).join(", ")));
    }
    Ok(list)
}

/// The environment is that of the whole list.
fn parameter_names() -> BTreeSet<String> {
    let with_every_key = GoalAdd { add_dirs: vec![".".into()], ..GoalAdd::default() };
    let Value::Object(parameters) = serde_json::json!(with_every_key) else { return BTreeSet::new() };
    parameters.into_iter().map(|(key, _)| key).filter(|key| key != "env").collect()
}

fn item_of(line: usize, mut fields: Map<String, Value>) -> Result<ListItem, ListMistake> {
    fields.retain(|_, value| !value.is_null());
    let as_text = |key: &str, value: Value| match value {
        Value::String(text) => Ok(text.replace("\r\n", "\n").trim().to_owned()),
        Value::Number(number) if !["objective", "title"].contains(&key) => Ok(number.to_string()),
        _ => Err(ListMistake::new(line, format!("{key:?} must be a text"), ITEM_HINT)),
    };
    let after = match fields.remove("after") {
        Some(Value::Array(several)) => several,
        one => Vec::from_iter(one),
    };
    let mut take = |keys: &[&str]| -> Result<Vec<String>, ListMistake> {
        let texts = keys.iter().filter_map(|key| Some(as_text(key, fields.remove(*key)?)));
        texts.filter(|text| !text.as_ref().is_ok_and(String::is_empty)).collect()
    };
    let (objective, issue, mut names) = (take(&["objective"])?.pop(), take(&ISSUE_KEYS)?, take(&NAMING_KEYS)?);
    names.extend(issue.first().cloned());
    let objective = objective.unwrap_or(issue.join("\n\n"));
    if objective.is_empty() {
        return Err(ListMistake::new(line, "this item has no objective and no title", ITEM_HINT));
    }
    let after = after.into_iter().map(|name| as_text("after", name)).collect::<Result<_, _>>()?;
    Ok(ListItem { line, objective, names, after, parameters: fields })
}
