//! Saves single settings: the default model, the daily budget, and `allow` rules.

use std::path::Path;

use reasonix_proto::{Environment, Problem, socket::Places};
use toml_edit::{Array, Value, value};

use super::edit::{edit_config, set_value};
use crate::{config::Config, file::USER_CONFIG, rewrite::cannot_change};

/// Saves the daily budget, if an `amount` is given, and returns the one that is in force.
pub fn set_daily_budget(places: &Places, amount: Option<f64>) -> Result<Option<f64>, Problem> {
    if let Some(amount) = amount {
        edit_config(&places.config.join(USER_CONFIG), |document| {
            document.entry("daemon").or_insert(toml_edit::table())["daily_budget"] = value(amount);
            Ok(())
        })?;
    }
    Ok(Config::of_user(places)?.daily_budget)
}

/// Makes the model that `model` names the user's default, and returns its full reference.
pub fn set_default_model(places: &Places, model: &str, env: &Environment) -> Result<String, Problem> {
    let reference = Config::of_user(places)?.model(Some(model), env)?.reference();
    edit_config(&places.config.join(USER_CONFIG), |document| {
        set_value(document, "default_model", &reference);
        Ok(())
    })?;
    Ok(reference)
}

/// Adds `rules` to the config file at `path`, except those that are there already. With no `workspace`, they hold in all.
pub fn add_allow_rules(path: &Path, workspace: Option<&Path>, rules: &[String]) -> Result<(), Problem> {
    edit_config(path, |document| {
        let table = match workspace {
            None => Some(document.entry("permissions").or_insert(toml_edit::table())),
            Some(workspace) => {
                let mut without_heading = toml_edit::Table::new();
                without_heading.set_implicit(true);
                let all = document.entry("workspaces").or_insert(without_heading.into()).as_table_like_mut();
                all.map(|all| all.entry(&workspace.to_string_lossy()).or_insert(toml_edit::table()))
            }
        };
        let table = table.and_then(toml_edit::Item::as_table_like_mut);
        let list = table.and_then(|table| table.entry("allow").or_insert(value(Array::new())).as_array_mut());
        let list = list.ok_or_else(|| cannot_change(path, "`allow` is not a list"))?;
        for rule in rules {
            if list.iter().all(|known| known.as_str() != Some(rule)) {
                append_rule(list, rule);
            }
        }
        Ok(())
    })
}

/// In a list that has each rule on a line of its own, the new one gets a line too, below any comment on the last.
fn append_rule(list: &mut Array, rule: &str) {
    let trailing = list.trailing().as_str().unwrap_or_default().to_owned();
    match trailing.rsplit_once('\n') {
        Some((comment, indent)) => {
            list.push_formatted(Value::from(rule).decorated(format!("{comment}\n{indent}  "), ""));
            list.set_trailing(format!("\n{indent}"));
        }
        None => list.push(rule),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_files::TestFiles;

    /// Allows `ls` in a file that has `old`. `expected` is what the file then has, or the end of the error.
    #[track_caller]
    fn check(old: &[u8], expected: Result<&[u8], &str>) {
        let files = TestFiles::new();
        let path = files.write("config/config.toml", old);
        let outcome = add_allow_rules(&path, None, &["ls".into()]).map_err(|problem| problem.message);
        assert_eq!(outcome.err(), expected.err().map(|end| format!("{}{end}", path.display())));
        let saved = std::fs::read(path).unwrap();
        assert_eq!(saved, expected.unwrap_or(old), "{:?}", String::from_utf8_lossy(&saved));
    }

    #[test]
    fn saving_keeps_comments_line_ends_and_encoding() {
        let old = "# café\n[permissions]\nallow = [\n  \"grep\", # safe\n]\n";
        let new = "# café\n[permissions]\nallow = [\n  \"grep\", # safe\n  \"ls\",\n]\n";
        let forms: [fn(&str) -> Vec<u8>; 4] = [
            |text| text.into(),
            |text| text.replace('\n', "\r\n").into(),
            |text| format!("\u{feff}{text}").into(),
            |text| format!("\u{feff}{text}").replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ];
        for save in forms {
            check(&save(old), Ok(&save(new)));
            check(&save(new), Ok(&save(new)));
        }
    }

    #[test]
    fn a_new_value_keeps_the_comments_of_the_old_one() {
        let files = TestFiles::new();
        let path = files.write("config/config.toml", "# Above\r\ndefault_model = 'ollama/a' # Beside\r\n");
        set_default_model(&files.places, "ollama/b", &Environment::new()).unwrap();
        assert_eq!(std::fs::read_to_string(path).unwrap(), "# Above\r\ndefault_model = \"ollama/b\" # Beside\r\n");
    }

    #[test]
    fn a_file_that_is_not_valid_text_is_left_as_it_is() {
        check(b"\n# caf\xE9\n", Err(", line 2: this is not valid UTF-8 text"));
    }
}
