//! Refuses a config in which a restriction may have been misspelled, since ignoring that would leave a guard open.

use toml::de::DeTable;

use crate::text::TextMistake;

/// Each table whose keys must all be known, with those keys.
const GUARD_TABLES: [(&str, &[&str]); 2] = [
    ("permissions", &["mode", "allow", "ask", "deny"]),
    (
        "sandbox",
        &[
            "network",
            "allow_hosts",
            "allow_read",
            "allow_write",
            "forbid_read",
            "pass_env",
            "max_memory",
            "max_processes",
            "bash",
        ],
    ),
];
/// Keys that Reasonix writes in those tables, and that mean nothing here.
const REASONIX_KEYS: [&str; 2] = ["allow_dynamic_bash", "workspace_root"];
/// Keys that restrict, and that do nothing if the line with their table's name is missing.
const RESTRICTING_KEYS: [&str; 6] = ["ask", "deny", "forbid_read", "max_memory", "max_processes", "network"];

/// Whether `written` is at most two slips of the keyboard from `name`.
pub(crate) fn is_near(written: &str, name: &str) -> bool {
    strsim::osa_distance(&written.to_lowercase(), &name.to_lowercase()) <= 2
}

/// Text that is not TOML passes, and is refused when it is parsed.
pub(crate) fn check(text: &str) -> Result<(), TextMistake> {
    let Ok(top) = DeTable::parse(text) else { return Ok(()) };
    for (name, value) in top.get_ref() {
        let (offset, name, table) = (name.span().start, &**name.get_ref(), value.get_ref().as_table());
        let keys_inside = table.into_iter().flatten().map(|(key, _)| (key.span().start, &**key.get_ref()));
        match GUARD_TABLES.iter().find(|(guard, _)| is_near(name, guard)) {
            Some((guard, known)) if *guard == name => {
                keys_inside.into_iter().try_for_each(|key| check_key(key, guard, known))?
            }
            Some((guard, _)) => {
                return Err(TextMistake::new(offset, format!("there is no table [{name}]; did you mean [{guard}]?")));
            }
            // Reasonix has a table named `network`, and tables of its own with all kinds of keys.
            None if table.is_some() => {}
            None if RESTRICTING_KEYS.contains(&name) => return Err(misplaced(offset, name)),
            None => {}
        }
    }
    Ok(())
}

fn check_key((offset, key): (usize, &str), table: &str, known: &[&str]) -> Result<(), TextMistake> {
    if known.contains(&key) || REASONIX_KEYS.contains(&key) {
        return Ok(());
    } else if table_of(key).is_some() {
        return Err(misplaced(offset, key));
    }
    let nearest = known.iter().filter(|name| is_near(key, name)).min_by_key(|name| strsim::osa_distance(key, name));
    let advice =
        nearest.map_or_else(|| format!("its keys are {}", known.join(", ")), |name| format!("did you mean `{name}`?"));
    Err(TextMistake::new(offset, format!("[{table}] has no key `{key}`; {advice}")))
}

fn table_of(key: &str) -> Option<&'static str> {
    GUARD_TABLES.iter().find(|(_, known)| known.contains(&key)).map(|(table, _)| *table)
}

fn misplaced(offset: usize, key: &str) -> TextMistake {
    TextMistake::new(offset, format!("`{key}` belongs under [{}]", table_of(key).unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    #[track_caller]
    fn check(text: &str, expected: Option<&str>) {
        assert_eq!(
            super::check(text).err().map(|mistake| mistake.in_file("f".as_ref(), text).message).as_deref(),
            expected
        );
    }

    #[test]
    fn a_slip_is_named_with_its_line_and_the_likely_key() {
        check("[sandbox]\nnetwrok = false", Some("f, line 2: [sandbox] has no key `netwrok`; did you mean `network`?"));
        check(
            "sandbox.forbid-read = []",
            Some("f, line 1: [sandbox] has no key `forbid-read`; did you mean `forbid_read`?"),
        );
        check("\n[permission]", Some("f, line 2: there is no table [permission]; did you mean [permissions]?"));
        check("[Sandbox]", Some("f, line 1: there is no table [Sandbox]; did you mean [sandbox]?"));
        check(
            "[permissions]\nblock = []",
            Some("f, line 2: [permissions] has no key `block`; its keys are mode, allow, ask, deny"),
        );
        check("network = false", Some("f, line 1: `network` belongs under [sandbox]"));
        check("[sandbox]\ndeny = []", Some("f, line 2: `deny` belongs under [permissions]"));
    }

    #[test]
    fn what_reasonix_writes_loads() {
        check(
            "[network]\nproxy_mode = 'auto'\n[sandbox]\nworkspace_root = ''\n[permissions]\nallow_dynamic_bash = false",
            None,
        );
    }
}
