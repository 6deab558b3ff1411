//! `rx models`.

use clap::Args;
use reasonix_proto::{
    method::ModelList,
    model::{ModelInfo, Stated, Tariff},
};

use crate::{
    commands::arguments::JsonFlag,
    destination::{environment, working_folder},
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view,
    view::{
        DIM, table,
        table::{TableCell, plain},
        text::{one_line, tokens},
    },
};

/// Show each model's window, price and image support, and where each fact came from
///
/// What neither the config nor the server states is unknown. Nothing is guessed from a name.
#[derive(Args)]
pub struct ModelsCommand {
    /// Only this model; or a preset, such as ollama, for all that its server has
    #[arg(value_name = "REF")]
    only: Option<String>,
    #[command(flatten)]
    format: JsonFlag,
}

impl ModelsCommand {
    pub async fn run(self) -> CommandResult {
        let models = DaemonLink::open()
            .await?
            .call(ModelList { workspace: working_folder()?, env: environment(), only: self.only })
            .await?;
        if self.format.json {
            view::json(&models);
        } else if models.is_empty() {
            out!("That server lists no models. Check that it is running.");
        } else {
            table::print(&["MODEL", "WINDOW", "PER MILLION: HIT/IN/OUT", "IMAGES", ""], models.iter().map(row));
            models.iter().filter_map(|model| model.problem.as_deref()).for_each(view::warn);
        }
        Ok(Exit::Done)
    }
}

fn row(model: &ModelInfo) -> [TableCell; 5] {
    fn fact<T>(fact: &Option<Stated<T>>, show: impl Fn(&T) -> String) -> TableCell {
        fact.as_ref().map_or((DIM, "unknown".into()), |fact| plain(format!("{} ({})", show(&fact.value), fact.source)))
    }
    let price = |Tariff { cache_hit, input, output, currency, .. }: &Tariff| {
        let short = |rate: &f64| ((rate * 1e4).round() / 1e4).to_string();
        format!("{} {}", [cache_hit, input, output].map(short).join("/"), one_line(currency, 8))
    };
    let off_peak =
        model.price.as_ref().and_then(|price| price.value.off_peak_factor).map(|factor| format!("×{factor} off-peak"));
    [
        plain(one_line(&model.model, 60)),
        fact(&model.window, |window| tokens(*window)),
        fact(&model.price, price),
        fact(&model.images, |takes| if *takes { "yes" } else { "no" }.into()),
        plain([model.default.then(|| "default".into()), off_peak].into_iter().flatten().collect::<Vec<_>>().join(", ")),
    ]
}
