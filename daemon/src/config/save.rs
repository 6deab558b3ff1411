//! Adds rules to the user's config, keeping its comments, layout and encoding.

use std::{path::Path, sync::Mutex};

use reasonix_proto::{Code, Problem};
use toml_edit::{Array, DocumentMut, value};

use super::file::mistake;
use crate::{
    lock,
    store::problem,
    workspace::{Text, files, resolve},
};

/// Two approvals at once must not each write a file that lacks the other's rule.
static SAVING: Mutex<()> = Mutex::new(());

pub fn allow(config: &Path, rules: &[String]) -> Result<(), Problem> {
    let _turn = lock(&SAVING);
    let unusable = |cause: &str| {
        Problem::new(
            Code::Config,
            format!("cannot add to {}: {cause}", config.display()),
            "Fix that file, or approve just this once.",
        )
    };
    // Dotfile managers keep it behind a link.
    let real = resolve(config).map_err(|error| problem(config, error))?;
    let bytes = files::read(&real).map_err(|error| problem(config, error))?.unwrap_or_default();
    let text = Text::decode(&bytes).ok_or_else(|| unusable("it is not text"))?;
    let old = text.with_newlines();
    let mut document: DocumentMut = old.parse().map_err(|error: toml_edit::TomlError| {
        mistake(config, &old, error.span().map_or(0, |span| span.start), error.message())
    })?;
    // Comments in a file with no setting would otherwise end up below the new table.
    let heading = if document.is_empty() { std::mem::take(&mut document).to_string() } else { String::new() };
    let table = document.entry("permissions").or_insert(toml_edit::table()).as_table_like_mut();
    let list = table.and_then(|table| table.entry("allow").or_insert(value(Array::new())).as_array_mut());
    let list = list.ok_or_else(|| unusable("`permissions.allow` is not a list"))?;
    for rule in rules {
        if list.iter().all(|known| known.as_str() != Some(rule)) {
            push(list, rule);
        }
    }
    let gap = if heading.is_empty() || heading.ends_with('\n') { "" } else { "\n" };
    let bytes = text
        .encode(&format!("{heading}{gap}{document}"))
        .map_err(|c| unusable(&format!("its encoding has no {c:?}")))?;
    files::write(&real, &bytes).map_err(|error| problem(config, error))
}

/// In a list with a rule a line, the new one gets a line too, below any comment on the last.
fn push(list: &mut Array, rule: &str) {
    let trailing = list.trailing().as_str().unwrap_or_default().to_owned();
    match trailing.rsplit_once('\n') {
        Some((comment, indent)) => {
            list.push_formatted(toml_edit::Value::from(rule).decorated(format!("{comment}\n{indent}  "), ""));
            list.set_trailing(format!("\n{indent}"));
        }
        None => list.push(rule),
    }
}
