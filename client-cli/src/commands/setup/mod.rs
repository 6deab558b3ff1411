//! `rx setup`.

mod download;
mod flags;
mod local;
mod prompt;
mod provider;

use std::io::IsTerminal;

pub use flags::SetupCommand;
use reasonix_proto::{
    Code, Problem,
    health::Health,
    method::{DailyBudgetSet, ModelList, ProviderAdd, WorkspaceCheck},
    model::AddedProvider,
    socket::Places,
};

use super::{goal::parse_amount, service};
use crate::{
    destination::{environment, working_folder},
    exit::{CommandResult, Exit},
    link::DaemonLink,
    service::UserService,
    view,
    view::text::safe,
};

impl SetupCommand {
    pub async fn run(self) -> CommandResult {
        let asks = self.provider.is_none() && self.base_url.is_none() && !self.local;
        if asks && !std::io::stdin().is_terminal() {
            let hint = "Use flags, as in `rx setup --provider deepseek-flash --key-stdin` or `rx setup --local`.";
            return Err(Problem::new(Code::InvalidParams, "there is no terminal to ask on", hint));
        }
        let link = DaemonLink::open().await?;
        loop {
            let saved = async {
                let provider = if self.local {
                    local::prepare(self.provider.as_deref(), self.gguf.as_deref(), false).await?
                } else if asks {
                    provider::ask(&link).await?
                } else {
                    provider::from_flags(&link, &self).await?
                };
                self.save(&link, provider).await
            };
            match saved.await {
                Err(problem) if asks && problem.code != Code::Stopping => {
                    view::print_error(&problem.message, Some(&problem.hint))
                }
                saved => break saved?,
            }
        }
        if asks {
            offer_daily_budget(&link).await?;
        }
        let is_wanted = self.service
            || asks
                && !UserService::of(&Places::find()?).is_installed()
                && prompt::confirm("Install the user service, so that goals resume after a reboot?", true).await?;
        match if is_wanted { service::install().await } else { Ok(()) } {
            Err(problem) if asks => view::warn(&format!("{problem}. {}", problem.hint)),
            installed => installed?,
        }
        warn_of_weak_sandbox(&link).await?;
        out!("Ready. `rx` opens a chat, and `rx goal add \"…\"` queues work.");
        Ok(Exit::Done)
    }

    async fn save(&self, link: &DaemonLink, provider: ProviderAdd) -> Result<(), Problem> {
        let has_key = provider.api_key.is_some();
        if !self.no_check {
            out!("Asking the model for one word…");
        }
        let provider = ProviderAdd {
            default: true,
            check: !self.no_check,
            no_keyring: self.no_keyring,
            env: environment(),
            ..provider
        };
        let unsaved = |problem: Problem| Problem { message: format!("{problem}; nothing was saved"), ..problem };
        let AddedProvider { model, key_file, key_hidden_by } = link
            .call(provider)
            .await
            .map_err(|problem| if problem.code == Code::Provider { unsaved(problem) } else { problem })?;
        out!("{}{} is the default model.", if self.no_check { "" } else { "It answered. " }, safe(&model));
        if let Some(source) = key_hidden_by {
            view::warn(&format!("{source} comes before the saved key. Unset it, and run `rx daemon restart`"));
        }
        match key_file {
            Some(file) => out!(
                "The key is not in a keyring: it is plain text in {}, which only you can read.",
                view::text::path(&file)
            ),
            None if has_key => out!("The key is in the OS keyring."),
            None => {}
        }
        Ok(())
    }
}

/// Says so if commands would get no sandbox or the weaker one, since that is best mended before the first goal.
async fn warn_of_weak_sandbox(link: &DaemonLink) -> Result<(), Problem> {
    let check = WorkspaceCheck { workspace: working_folder()?, env: environment(), offline: true, sandbox_only: true };
    // The provider is saved by now, so a fault in the project's own config must not fail the command.
    let findings = link.call(check).await.unwrap_or_default();
    findings.iter().filter(|finding| finding.status != Health::Ok).for_each(view::health::print);
    Ok(())
}

/// It is offered only for a model that costs money, and only if there is no such budget yet.
async fn offer_daily_budget(link: &DaemonLink) -> Result<(), Problem> {
    let models =
        link.call(ModelList { workspace: working_folder()?, env: environment(), only: None }).await.unwrap_or_default();
    let price = models.into_iter().find(|model| model.default).and_then(|model| model.price);
    let Some(price) = price.filter(|price| price.value.input + price.value.output > 0.0) else { return Ok(()) };
    if link.call(DailyBudgetSet { amount: None }).await?.is_none() {
        let question = format!("The most to spend in a day, in {} [no limit]:", safe(&price.value.currency));
        let answer =
            prompt::line_matching(|answer| answer.is_empty() || parse_amount(answer).is_ok(), &question).await?;
        link.call(DailyBudgetSet { amount: parse_amount(&answer).ok() }).await?;
    }
    Ok(())
}
