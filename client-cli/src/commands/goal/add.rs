//! `rx goal add`.

use clap::{Args, value_parser};
use reasonix_proto::{Standing, environment, method::GoalAdd};

use crate::{
    ask::Terminal,
    commands::{Format, Outcome, Permissions, attach, folder, text},
    exit::Exit,
    link::Link,
    view::{self, Stream, report},
};

/// Store a goal for this folder's workspace, print its id, and return
#[derive(Args)]
pub struct Add {
    /// The objective; - reads it from stdin
    #[arg(required = true)]
    text: Vec<String>,
    /// Wait for a person after this many model replies [default: 1000]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_steps: Option<u32>,
    /// A provider's name, a model's, or provider/model
    #[arg(long, value_name = "REF")]
    model: Option<String>,
    #[command(flatten)]
    permissions: Permissions,
    /// Refuse what would need approval, go on, and report it
    #[arg(long)]
    unattended: bool,
    /// Then follow it, as `rx attach` does
    #[arg(long)]
    attach: bool,
    #[command(flatten)]
    format: Format,
}

impl Add {
    pub async fn run(self) -> Outcome {
        let request = GoalAdd {
            objective: text(self.text).await?,
            workspace: folder()?,
            env: Some(environment()),
            model: self.model,
            permission_mode: self.permissions.permission_mode,
            unattended: self.unattended.then_some(true),
            max_steps: self.max_steps,
        };
        let mut link = Link::open().await?;
        let goal = link.call(request).await?;
        let id = goal.overview.id;
        if self.format.json {
            view::json(&goal)
        } else {
            out!("{id}")
        }
        if self.attach {
            return attach::watch(&mut link, id, self.format.json, Terminal::find(false)).await;
        }
        goal.overview.warnings.iter().for_each(|warning| view::warn(warning));
        if goal.standing != Standing::Active {
            Stream::Err.put(&format!("{}\n", report::status(&goal)));
        } else if Stream::Out.is_terminal() {
            view::advise(&format!("It is running. Watch it with `rx attach {id}`, or close this terminal."));
        }
        Ok(Exit::Done)
    }
}
