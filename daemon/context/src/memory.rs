//! Facts that outlive a session: a Markdown file each, for one project or for all.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    sync::Mutex,
};

use jiff::{Timestamp, Zoned, civil::Date, tz::TimeZone};
use reasonix_base::{content_id, errors::storage_problem, files, lock};
use reasonix_core::host_text::abridge;
use reasonix_proto::{
    Code, Problem,
    context::{Fact, FactScope},
    socket::Places,
};
use serde_json::{Map, json};

use crate::{
    front_matter::FrontMatterDocument,
    markdown::{on_one_line, read_markdown},
};

/// A list of a folder's facts, for people and for Reasonix. We write it and never read it.
const INDEX_FILE: &str = "MEMORY.md";
const MAX_FACT_BYTES: usize = 16 << 10;
const MAX_NAME_BYTES: usize = 200;
const MAX_DESCRIPTION_BYTES: usize = 160;
/// A name that is made from a description has at most this many words, and this many characters.
const GENERATED_NAME_WORDS: usize = 6;
const GENERATED_NAME_CHARS: usize = 48;
/// The field that marks a file of ours as only there to hide a fact in Reasonix's folder, which we never write.
const FORGOTTEN: &str = "forgotten";

/// Held from reading the facts until one is written, so that two new facts do not take the same name.
static WRITING: Mutex<()> = Mutex::new(());

/// The facts that one workspace sees: its own, and the global ones.
pub struct MemoryStore {
    /// The last one is ours. Its facts hide those of the same name in Reasonix's.
    config_folders: Vec<PathBuf>,
    /// The workspace's path, as the name of one folder.
    project_slug: String,
}

/// A fact to save.
pub struct NewFact {
    /// With none, a name is made from the description.
    pub name: Option<String>,
    /// The line that stands for the fact in the index. With none, it is the start of the body.
    pub description: Option<String>,
    /// The fact itself.
    pub body: String,
    /// Whether it is for this workspace or for all.
    pub scope: FactScope,
    /// Whether the model always gets it whole, and may not change it.
    pub pinned: bool,
}

/// Who is changing the memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FactAuthor {
    /// The user, who may change any fact.
    Person,
    /// A model, which may not change a pinned fact.
    Model,
}

impl FactAuthor {
    fn check_may_change(self, fact: &Fact) -> Result<(), Problem> {
        if fact.pinned && self == Self::Model {
            let message = format!("the user pinned {}, and only they can change it", reference(fact));
            return Err(Problem::new(Code::WrongState, message, "Leave it as it is."));
        }
        Ok(())
    }
}

impl MemoryStore {
    /// The memory of the project at `workspace`. Nothing is read yet.
    pub fn of(places: &Places, workspace: &Path) -> Self {
        let mut slug = workspace.to_string_lossy().replace(['/', '\\', ':'], "-");
        // A folder's name can have at most 255 bytes.
        if slug.len() > 255 {
            slug = format!("{}-{}", &slug[..slug.floor_char_boundary(200)], content_id(slug.as_bytes()));
        }
        Self { config_folders: places.config_folders().map(PathBuf::from).collect(), project_slug: slug }
    }

    /// The project's facts and then the global ones, each in the order of their names.
    pub fn facts(&self) -> Vec<Fact> {
        let mut facts = BTreeMap::new();
        for scope in [FactScope::Project, FactScope::Global] {
            for path in self.folders(scope).flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path()) {
                if let Some(file_name) = path.file_name().and_then(|name| name.to_str())
                    && file_name != INDEX_FILE
                    && let Some(name) = file_name.strip_suffix(".md")
                {
                    facts.insert((scope, name.to_owned()), read_fact(name, scope, &path));
                }
            }
        }
        facts.into_values().flatten().collect()
    }

    /// The fact with this name or [`reference()`].
    pub fn find(&self, name: &str) -> Result<Fact, Problem> {
        Fact::find(self.facts(), name)
    }

    /// Saves a fact. Returns it as it now is, and the fact of the same name that it replaced, if there was one.
    ///
    /// A file that is replaced keeps the fields of its front matter that are not ours.
    pub fn save(&self, fact: NewFact, author: FactAuthor) -> Result<(Fact, Option<Fact>), Problem> {
        let NewFact { name, description, body, scope, pinned } = fact;
        let body = body.trim().to_owned();
        if body.is_empty() || body.len() > MAX_FACT_BYTES {
            let message = format!("a fact must have some text, and at most {} KiB", MAX_FACT_BYTES >> 10);
            return Err(Problem::new(Code::InvalidParams, message, "Keep to one fact, in a few lines."));
        }
        let description = short_line(description.as_deref().filter(|text| !text.trim().is_empty()).unwrap_or(&body));

        let _guard = lock(&WRITING);
        let mut existing = self.facts();
        existing.retain(|fact| fact.scope == scope);
        let name = match name {
            Some(name) => checked_name(name, &existing)?,
            None => generated_name(&description, &body, &existing),
        };
        let replaced = existing.into_iter().find(|fact| fact.name == name);
        let mut fields = Map::new();
        if let Some(old) = &replaced {
            author.check_may_change(old)?;
            fields = FrontMatterDocument::parse(&read_markdown(&old.path).unwrap_or_default()).fields;
        }
        let ours = [("name", json!(name)), ("description", json!(description)), ("saved", json!(Zoned::now().date()))];
        fields.extend(ours.map(|(key, value)| (key.to_owned(), value)));
        fields.entry("metadata").or_insert(json!({"type": "project", "scope": scope}));
        // The user pinned the text that they saw, so a new text is not pinned for having the same name.
        fields.insert("activation".into(), if pinned { "pinned" } else { "relevant" }.into());
        fields.shift_remove("expires_at");

        let path = self.own_folder(scope).join(format!("{name}.md"));
        write_file(&path, &FrontMatterDocument { fields, body }.render())
            .map_err(|error| storage_problem(&path, error))?;
        self.write_index_file(scope);
        let saved = read_fact(&name, scope, &path).ok_or_else(|| Problem::internal("the fact cannot be read back"))?;
        Ok((saved, replaced))
    }

    /// Removes the fact with this name or [`reference()`], and returns it. A fact of Reasonix's is hidden instead.
    pub fn forget(&self, name: &str, author: FactAuthor) -> Result<Fact, Problem> {
        let _guard = lock(&WRITING);
        let fact = self.find(name)?;
        author.check_may_change(&fact)?;
        let file_name = format!("{}.md", fact.name);
        let path = self.own_folder(fact.scope).join(&file_name);
        let is_inherited =
            self.folders(fact.scope).map(|folder| folder.join(&file_name)).any(|other| other != path && other.exists());
        let outcome = if is_inherited {
            let fields = Map::from_iter([(FORGOTTEN.into(), true.into())]);
            write_file(&path, &FrontMatterDocument { fields, body: String::new() }.render())
        } else {
            fs::remove_file(&path)
        };
        outcome.map_err(|error| storage_problem(&path, error))?;
        self.write_index_file(fact.scope);
        Ok(fact)
    }

    /// The memory as the prefix has it, in about `room` bytes: pinned facts whole, then a line for each of the latest.
    /// `None` if there are no facts.
    pub fn index(&self, mut room: usize) -> Option<String> {
        let mut facts = self.facts();
        if facts.is_empty() {
            return None;
        }
        facts.sort_by_key(|fact| Reverse((fact.pinned, fact.saved)));
        let mut lines = Vec::new();
        for fact in &facts {
            let text = if fact.pinned { &fact.body } else { &fact.description };
            let line = format!("- {} ({}): {text}", reference(fact), fact.saved);
            if !fact.pinned && line.len() > room {
                lines.push(format!("and {} more, which recall finds by a query", facts.len() - lines.len()));
                break;
            }
            room = room.saturating_sub(line.len());
            lines.push(line);
        }
        Some(format!(
            "<memory note=\"saved in earlier sessions, and may be stale or wrong; recall a ref for the whole\">\n{}\n</memory>",
            lines.join("\n")
        ))
    }

    fn folders(&self, scope: FactScope) -> impl Iterator<Item = PathBuf> {
        self.config_folders.iter().map(move |folder| match scope {
            FactScope::Project => folder.join("projects").join(&self.project_slug).join("memory"),
            FactScope::Global => folder.join("memory/global"),
        })
    }

    fn own_folder(&self, scope: FactScope) -> PathBuf {
        self.folders(scope).last().expect("there is a config folder")
    }

    /// A failure is passed over, since the [`INDEX_FILE`] is made again after each change.
    fn write_index_file(&self, scope: FactScope) {
        let facts = self.facts().into_iter().filter(|fact| fact.scope == scope);
        let lines: String = facts.map(|fact| format!("- [{0}]({0}.md): {1}\n", fact.name, fact.description)).collect();
        let _ = write_file(&self.own_folder(scope).join(INDEX_FILE), &format!("# Memory\n\n{lines}"));
    }
}

/// The ref by which the `recall` and `forget` tools name a fact.
pub fn reference(fact: &Fact) -> String {
    format!("memory/{}{}", if fact.scope == FactScope::Global { "global/" } else { "" }, fact.name)
}

/// The name that was asked for, made fit for a file unless a fact has it already.
fn checked_name(name: String, existing: &[Fact]) -> Result<String, Problem> {
    if existing.iter().any(|fact| fact.name == name) {
        return Ok(name);
    }
    if name.len() > MAX_NAME_BYTES {
        let message = format!("a fact's name may have {MAX_NAME_BYTES} bytes");
        return Err(Problem::new(Code::InvalidParams, message, "Give a shorter one."));
    }
    Ok(Fact::plain_name(&name))
}

/// A name from the first words of `description`, with a number after it if a fact with another body has that name.
fn generated_name(description: &str, body: &str, existing: &[Fact]) -> String {
    let words = Fact::plain_name(description).split('-').take(GENERATED_NAME_WORDS).collect::<Vec<_>>().join("-");
    let base = Fact::plain_name(&words.chars().take(GENERATED_NAME_CHARS).collect::<String>());
    let mut names = [base.clone()].into_iter().chain((2..).map(|nth| format!("{base}-{nth}")));
    names.find(|name| existing.iter().all(|fact| fact.name != *name || fact.body == body)).unwrap_or_default()
}

/// `None` for a fact that is forgotten, has expired, or is not text.
fn read_fact(name: &str, scope: FactScope, path: &Path) -> Option<Fact> {
    let document = FrontMatterDocument::parse(&read_markdown(path).ok()?);
    let date_in = |key| document.text(key)?.get(.."YYYY-MM-DD".len())?.parse::<Date>().ok();
    let has_expired = date_in("expires_at").is_some_and(|last_day| last_day < Zoned::now().date());
    if document.fields.contains_key(FORGOTTEN) || has_expired {
        return None;
    }
    let description = document.text("description").or_else(|| document.text("title"));
    Some(Fact {
        name: name.into(),
        scope,
        description: short_line(description.as_ref().unwrap_or(&document.body)),
        saved: date_in("saved").or_else(|| date_modified(path))?,
        pinned: document.text("activation").as_deref() == Some("pinned"),
        path: path.into(),
        body: document.body,
    })
}

fn date_modified(path: &Path) -> Option<Date> {
    let modified = Timestamp::try_from(path.metadata().ok()?.modified().ok()?).ok()?;
    Some(TimeZone::system().to_datetime(modified).date())
}

fn write_file(path: &Path, text: &str) -> io::Result<()> {
    files::write(&files::resolve(path)?, text.as_bytes())
}

fn short_line(text: &str) -> String {
    abridge(&on_one_line(text), MAX_DESCRIPTION_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Saves each body under its name, if it has one. `expected` has the name and the body of each fact that results.
    #[track_caller]
    fn check(saved: &[(Option<&str>, &str)], expected: &[(&str, &str)]) {
        let folder = tempfile::tempdir().unwrap();
        let store = MemoryStore::of(&Places::under(folder.path()), Path::new("/work"));
        for (name, body) in saved {
            let name = name.map(String::from);
            let fact =
                NewFact { name, description: None, body: body.to_string(), scope: FactScope::Project, pinned: false };
            store.save(fact, FactAuthor::Person).unwrap();
        }
        let facts = store.facts();
        assert_eq!(facts.iter().map(|fact| (&*fact.name, &*fact.body)).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn facts_with_one_opening_do_not_replace_each_other() {
        let tabs = "in this project one must always use tabs";
        let spaces = "in this project one must always use spaces";
        check(
            &[(None, tabs), (None, spaces), (None, spaces)],
            &[("in-this-project-one-must-always", tabs), ("in-this-project-one-must-always-2", spaces)],
        );
    }

    #[test]
    fn a_given_name_is_made_plain_and_replaces_the_fact_that_has_it() {
        check(&[(Some("../Testing"), "old"), (Some("testing"), "new")], &[("testing", "new")]);
    }
}
