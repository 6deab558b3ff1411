//! Facts that outlive a session: a Markdown file each, for one project or for all.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::Mutex,
};

use jiff::{Timestamp, Zoned, civil::Date, tz::TimeZone};
use reasonix_base::{errors::storage_problem, files, files::resolve, lock};
use reasonix_config::read_text;
use reasonix_core::host_text::abridge;
use reasonix_proto::{
    Code, Problem,
    context::{Fact, FactScope},
    socket::Places,
};
use serde_json::json;

use crate::front_matter::FrontMatterDocument;

const INDEX: &str = "MEMORY.md";
const MAX_FACT_BYTES: usize = 16 << 10;
const MAX_NAME_BYTES: usize = 200;
const MADE_UP_NAME_CHARS: usize = 48;
const DESCRIPTION_BYTES: usize = 160;
/// Marks a file of ours that only hides one in Reasonix's folder, which is never written.
const FORGOTTEN: &str = "forgotten";

static WRITING: Mutex<()> = Mutex::new(());

pub struct MemoryStore {
    /// The config folders. The last is ours, and wins.
    homes: Vec<PathBuf>,
    project: String,
}

/// A fact to save.
pub struct NewFact {
    pub name: Option<String>,
    pub description: Option<String>,
    pub body: String,
    pub scope: FactScope,
    pub pinned: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FactAuthor {
    Person,
    Model,
}

impl FactAuthor {
    fn may_change(self, fact: &Fact) -> Result<(), Problem> {
        if fact.pinned && self == Self::Model {
            let message = format!("the user pinned {}, and only they can change it", reference(fact));
            return Err(Problem::new(Code::WrongState, message, "Leave it as it is."));
        }
        Ok(())
    }
}

impl MemoryStore {
    pub fn of(places: &Places, workspace: &Path) -> Self {
        let mut project = workspace.to_string_lossy().replace(['/', '\\', ':'], "-");
        // A file's name has at most 255 bytes.
        if project.len() > 255 {
            project = format!(
                "{}-{}",
                &project[..project.floor_char_boundary(200)],
                reasonix_base::content_id(project.as_bytes())
            );
        }
        Self { homes: places.config_folders().map(PathBuf::from).collect(), project }
    }

    fn folders(&self, scope: FactScope) -> impl Iterator<Item = PathBuf> {
        self.homes.iter().map(move |home| match scope {
            FactScope::Project => home.join("projects").join(&self.project).join("memory"),
            FactScope::Global => home.join("memory/global"),
        })
    }

    fn own_folder(&self, scope: FactScope) -> PathBuf {
        self.folders(scope).last().expect("there is a config folder")
    }

    /// The project's, then the global ones, each by name.
    pub fn facts(&self) -> Vec<Fact> {
        let mut found = BTreeMap::new();
        for scope in [FactScope::Project, FactScope::Global] {
            for path in self.folders(scope).flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path()) {
                let name =
                    path.file_name().and_then(|name| name.to_str().filter(|name| *name != INDEX)?.strip_suffix(".md"));
                if let Some(name) = name {
                    found.insert((scope, name.to_owned()), load(name, scope, &path));
                }
            }
        }
        found.into_values().flatten().collect()
    }

    pub fn find(&self, name: &str) -> Result<Fact, Problem> {
        Fact::find(self.facts(), name)
    }

    /// A fact of the same name is replaced, and keeps the fields that are not ours. A name that is made up is a new one.
    /// Gives the new fact, and the old one.
    pub fn save(
        &self,
        NewFact { name, description, body, scope, pinned }: NewFact,
        by: FactAuthor,
    ) -> Result<(Fact, Option<Fact>), Problem> {
        let (_turn, folder, body) = (lock(&WRITING), self.own_folder(scope), body.trim().to_owned());
        if body.is_empty() || body.len() > MAX_FACT_BYTES {
            let message = format!("a fact must have some text, and at most {} KiB", MAX_FACT_BYTES >> 10);
            return Err(Problem::new(Code::InvalidParams, message, "Keep to one fact, in a few lines."));
        }
        let description = one_line(description.as_deref().filter(|text| !text.trim().is_empty()).unwrap_or(&body));
        let facts = self.facts();
        let known = |name: &str| facts.iter().find(|fact| fact.scope == scope && fact.name == name);
        let name = match name {
            Some(name) if known(&name).is_some() => name,
            Some(name) if name.len() > MAX_NAME_BYTES => {
                let message = format!("a fact's name may have {MAX_NAME_BYTES} bytes");
                return Err(Problem::new(Code::InvalidParams, message, "Give a shorter one."));
            }
            Some(name) => Fact::plain_name(&name),
            None => {
                let words: Vec<String> = Fact::plain_name(&description).split('-').take(6).map(String::from).collect();
                let base = Fact::plain_name(&words.join("-").chars().take(MADE_UP_NAME_CHARS).collect::<String>());
                let mut names = [base.clone()].into_iter().chain((2..).map(|nth| format!("{base}-{nth}")));
                names.find(|name| known(name).is_none_or(|fact| fact.body == body)).unwrap_or_default()
            }
        };
        let old = known(&name).map(|old| by.may_change(old).map(|()| old.clone())).transpose()?;
        let mut fields = (old.as_ref())
            .and_then(|fact| read_text(&fact.path).ok())
            .map(|text| FrontMatterDocument::parse(&text).fields)
            .unwrap_or_default();
        let ours = [("name", json!(name)), ("description", json!(description)), ("saved", json!(Zoned::now().date()))];
        fields.extend(ours.map(|(key, value)| (key.to_owned(), value)));
        fields.entry("metadata").or_insert(json!({"type": "project", "scope": scope}));
        // Pinning is the user's word for the text that they saw, so it does not pass to another.
        fields.insert("activation".into(), if pinned { "pinned" } else { "relevant" }.into());
        fields.shift_remove("expires_at");
        let path = folder.join(format!("{name}.md"));
        self.write(scope, &path, Some(FrontMatterDocument { fields, body }))?;
        Ok((load(&name, scope, &path).ok_or_else(|| Problem::internal("the fact cannot be read back"))?, old))
    }

    pub fn forget(&self, name: &str, by: FactAuthor) -> Result<Fact, Problem> {
        let (_turn, fact) = (lock(&WRITING), self.find(name)?);
        by.may_change(&fact)?;
        let file = format!("{}.md", fact.name);
        let path = self.own_folder(fact.scope).join(&file);
        let is_inherited =
            self.folders(fact.scope).map(|folder| folder.join(&file)).any(|other| other != path && other.exists());
        let cover = is_inherited.then(|| FrontMatterDocument {
            fields: [(FORGOTTEN.to_owned(), true.into())].into_iter().collect(),
            body: String::new(),
        });
        self.write(fact.scope, &path, cover).map(|()| fact)
    }

    /// Writes or removes a file, and brings its folder's index up to date.
    fn write(&self, scope: FactScope, path: &Path, content: Option<FrontMatterDocument>) -> Result<(), Problem> {
        let put = |path: &Path, text: String| files::write(&resolve(path)?, text.as_bytes());
        content
            .map_or_else(|| fs::remove_file(path), |content| put(path, content.render()))
            .map_err(|error| storage_problem(path, error))?;
        let facts = self.facts().into_iter().filter(|fact| fact.scope == scope);
        let lines: String = facts.map(|fact| format!("- [{0}]({0}.md): {1}\n", fact.name, fact.description)).collect();
        // It is derived, and nothing of ours reads it.
        let _ = put(&path.with_file_name(INDEX), format!("# Memory\n\n{lines}"));
        Ok(())
    }

    /// For the prefix, within about `room` bytes: pinned facts whole, then a line for each of the latest.
    pub fn index(&self, mut room: usize) -> Option<String> {
        let mut facts = self.facts();
        facts.sort_by_key(|fact| std::cmp::Reverse((fact.pinned, fact.saved)));
        let mut lines = Vec::new();
        for fact in &facts {
            let line = format!(
                "- {} ({}): {}",
                reference(fact),
                fact.saved,
                if fact.pinned { &fact.body } else { &fact.description }
            );
            if !fact.pinned && line.len() > room {
                lines.push(format!("and {} more, which recall finds by a query", facts.len() - lines.len()));
                break;
            }
            room = room.saturating_sub(line.len());
            lines.push(line);
        }
        (!lines.is_empty()).then(|| format!("<memory note=\"saved in earlier sessions, and may be stale or wrong; recall a ref for the whole\">\n{}\n</memory>", lines.join("\n")))
    }
}

/// What `recall` and `forget` take.
pub fn reference(fact: &Fact) -> String {
    format!("memory/{}{}", if fact.scope == FactScope::Global { "global/" } else { "" }, fact.name)
}

/// `None` for one that is forgotten, has expired, or is not text.
fn load(name: &str, scope: FactScope, path: &Path) -> Option<Fact> {
    let document = FrontMatterDocument::parse(&read_text(path).ok()?);
    let date = |key| document.text(key)?.get(..10)?.parse::<Date>().ok();
    let modified = || {
        Some(TimeZone::system().to_datetime(Timestamp::try_from(path.metadata().ok()?.modified().ok()?).ok()?).date())
    };
    if document.fields.contains_key(FORGOTTEN) || date("expires_at").is_some_and(|last| last < Zoned::now().date()) {
        return None;
    }
    Some(Fact {
        name: name.into(),
        scope,
        description: one_line(
            &document.text("description").or(document.text("title")).unwrap_or(document.body.clone()),
        ),
        saved: date("saved").or_else(modified)?,
        pinned: document.text("activation").as_deref() == Some("pinned"),
        path: path.into(),
        body: document.body,
    })
}

fn one_line(text: &str) -> String {
    abridge(&text.split_whitespace().collect::<Vec<_>>().join(" "), DESCRIPTION_BYTES)
}
