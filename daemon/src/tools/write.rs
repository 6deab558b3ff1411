//! `write_file` and `move_file`, and the checked write that the edit tools share.

use std::io::ErrorKind;

use reasonix_proto::event::{FileChange, Seen};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Answer, Context, Refusal, cannot, refuse};
use crate::{
    store::content_id,
    workspace::{Place, Text, files},
};

/// Create a file, with its folders, or replace all of one. To change part of a file, use edit_file.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct WriteFile {
    pub path: String,
    content: String,
}

/// Move or rename a file or folder. It never overwrites.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct MoveFile {
    pub source_path: String,
    pub destination_path: String,
}

/// A file that is about to be written, as it is now.
pub struct Target {
    pub place: Place,
    pub bytes: Option<Vec<u8>>,
}

/// A write that has been worked out and not yet made.
pub struct Rewrite {
    pub target: Target,
    pub bytes: Vec<u8>,
    /// What to tell the model once it is made.
    pub report: String,
}

impl Target {
    pub fn open(context: &Context, path: &str) -> Result<Self, Refusal> {
        let place = context.locate(path)?;
        inside(context, &place)?;
        let bytes = files::read(&place.real).map_err(cannot("write", &place.name))?;
        let seen = context.known.files.get(&place.name);
        if bytes.as_deref().zip(seen).is_some_and(|(bytes, seen)| content_id(bytes) != *seen) {
            return refuse(format!(
                "{} has changed since you last read it. Read it again, then redo this.",
                place.name
            ));
        }
        Ok(Self { place, bytes })
    }

    pub fn unencodable(&self, text: &Text, c: char) -> Refusal {
        let (name, encoding) = (&self.place.name, text.encoding());
        Refusal(format!(
            "{name} is in {encoding}, which has no {c:?}. Use another character, or convert the file with iconv."
        ))
    }
}

fn inside(context: &Context, place: &Place) -> Result<(), Refusal> {
    let root = context.workspace.root();
    if place.real.starts_with(root) {
        Ok(())
    } else {
        refuse(format!("{} is outside the workspace, {}.", place.name, root.display()))
    }
}

impl Rewrite {
    pub fn commit(self) -> Result<Answer, Refusal> {
        let Self { target: Target { place, bytes: before }, bytes, report } = self;
        let mut answer = Answer::ok(format!("{} already had that content.", place.name));
        if before.as_ref() != Some(&bytes) {
            files::write(&place.real, &bytes).map_err(cannot("write", &place.name))?;
            answer.output = report;
            answer.facts.changes.push(FileChange { path: place.name.clone() });
        }
        answer.facts.seen.push(Seen { path: place.name, content: Some(content_id(&bytes)) });
        Ok(answer)
    }
}

impl WriteFile {
    pub fn plan(&self, context: &Context) -> Result<Rewrite, Refusal> {
        let target = Target::open(context, &self.path)?;
        let bytes = match target.bytes.as_deref().and_then(Text::decode) {
            None => self.content.clone().into_bytes(),
            Some(old) => {
                let content = self.content.trim_start_matches('\u{feff}');
                // Content that spells out its line ends means them.
                let encoded = if content.contains("\r\n") { old.encode_verbatim(content) } else { old.encode(content) };
                encoded.map_err(|c| target.unencodable(&old, c))?
            }
        };
        let verb = if target.bytes.is_some() { "Replaced" } else { "Created" };
        let lines = self.content.lines().count();
        let report = format!("{verb} {} ({lines} line{}).", target.place.name, if lines == 1 { "" } else { "s" });
        Ok(Rewrite { target, bytes, report })
    }
}

impl MoveFile {
    pub fn run(self, context: &Context) -> Result<Answer, Refusal> {
        let locate = |path: &str| context.workspace.locate_entry(path).map_err(cannot("find", path));
        let (from, to) = (locate(&self.source_path)?, locate(&self.destination_path)?);
        inside(context, &from)?;
        inside(context, &to)?;
        match files::rename(&from.real, &to.real) {
            Ok(()) => {}
            Err(error) if error.kind() == ErrorKind::NotFound => return context.missing(&from),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                return refuse(format!("{} already exists. Give the whole new path, and one that is free.", to.name));
            }
            Err(error) => return Err(cannot("move", &from.name)(error)),
        }
        let mut answer = Answer::ok(format!("Moved {} to {}.", from.name, to.name));
        let content = context.known.files.get(&from.name).copied();
        answer.facts.changes = [&from, &to].map(|place| FileChange { path: place.name.clone() }).into();
        answer.facts.seen = vec![Seen { path: from.name, content: None }, Seen { path: to.name, content }];
        Ok(answer)
    }
}
