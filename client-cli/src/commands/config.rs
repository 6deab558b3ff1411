//! `rx config`.

use clap::Args;
use reasonix_proto::{Code, Problem, health::Setting, method::ConfigGet};
use unicode_width::UnicodeWidthStr;

use crate::{
    commands::arguments::JsonFlag,
    destination::{environment, working_folder},
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view,
    view::{DIM, text::safe},
};

const COLUMN: usize = 52;

/// Show each value of the config that is in force here, and its source
#[derive(Args)]
pub struct ConfigCommand {
    /// Only the keys that start with this, such as sandbox
    key: Option<String>,
    #[command(flatten)]
    format: JsonFlag,
}

impl ConfigCommand {
    pub async fn run(self) -> CommandResult {
        let mut settings =
            DaemonLink::open().await?.call(ConfigGet { workspace: working_folder()?, env: environment() }).await?;
        let start = self.key.unwrap_or_default();
        settings.retain(|setting| setting.key.starts_with(&start));
        if settings.is_empty() {
            return Err(Problem::new(
                Code::NotFound,
                format!("no key starts with {start:?}"),
                "`rx config` shows them all.",
            ));
        }
        if self.format.json {
            view::json(&settings);
            return Ok(Exit::Done);
        }
        for Setting { key, value, source } in settings {
            let line = safe(&format!("{key} = {}", if value.is_null() { "(none)".into() } else { value.to_string() }));
            out!("{line}{} {DIM}# {}{DIM:#}", " ".repeat(COLUMN.saturating_sub(line.width())), safe(&source));
        }
        Ok(Exit::Done)
    }
}
