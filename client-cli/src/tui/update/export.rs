//! `/export`: saves a session as Markdown, over no existing file.

use std::sync::Arc;

use reasonix_proto::{Code, Problem, SessionId, socket::Client};

use crate::{
    export::export_markdown,
    tui::{app::TuiApp, row::DIM},
};

impl TuiApp {
    pub fn export(&mut self, id: SessionId, named: Option<String>) {
        let path = path_for(id, named);
        let save = move |client: Arc<Client>| async move {
            let text = export_markdown(&client, id).await?;
            let failed = |error| {
                Problem::new(
                    Code::Storage,
                    format!("cannot write {path}: {error}"),
                    "Give another name, as in /export FILE.",
                )
            };
            std::fs::File::create_new(&path)
                .and_then(|mut file| std::io::Write::write_all(&mut file, text.as_bytes()))
                .map_err(failed)?;
            Ok(path)
        };
        self.daemon.spawn(save, |app, saved| match saved {
            Ok(path) => app.chat.transcript.note(DIM, format!("Saved to {path}.")),
            Err(problem) => app.show_problem(&problem),
        });
    }
}

/// The file that was named, or else a name that is free.
fn path_for(id: SessionId, named: Option<String>) -> String {
    let mut names =
        (1..).map(|nth| if nth == 1 { format!("session-{id}.md") } else { format!("session-{id}-{nth}.md") });
    match named {
        Some(path) => match path.strip_prefix("~/").zip(std::env::home_dir()) {
            Some((rest, home)) => home.join(rest).display().to_string(),
            None => path,
        },
        None => names.find(|name| std::fs::symlink_metadata(name).is_err()).unwrap_or_default(),
    }
}
