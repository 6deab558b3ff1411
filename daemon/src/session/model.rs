//! The model that a session's next request goes to: finding it, changing it, and falling back from it.

use reasonix_base::clock::now;
use reasonix_config::{ResolvedModel, WireFormatKind};
use reasonix_core::{Adjustment, model_choice::NamedModel};
use reasonix_proto::{Code, EventKind, Problem, model::Switch};

use crate::session::SessionTask;

/// Names the planner's model, or else the one that the provider offers as its strongest.
const STRONG: &str = "pro";

pub fn named(model: &ResolvedModel) -> NamedModel {
    NamedModel { model: model.reference(), currency: model.currency() }
}

pub fn check_takes_images(model: &ResolvedModel) -> Result<(), Problem> {
    let (name, hint) = (model.reference(), "Choose a model that does with --model; `rx models` shows which.");
    match model.vision.map(|vision| vision.value) {
        Some(true) => Ok(()),
        Some(false) => Err(Problem::new(Code::Config, format!("{name} does not take images"), hint)),
        None => Err(Problem::new(
            Code::Config,
            format!("{name} is not known to take images"),
            format!("If it does, set `vision = true` for its provider. {hint}"),
        )),
    }
}

impl SessionTask {
    /// As the config has it. The default is the session's own.
    pub(super) fn model(&self, reference: Option<&str>) -> Result<ResolvedModel, Problem> {
        let choice = &self.journal.state().model_choice;
        let mut model =
            self.setting.config()?.model(reference.or(Some(&choice.current().model)), &self.setting.whole_env())?;
        model.effort = choice.effort.clone().filter(|_| !choice.has_fallen_back()).or(model.effort);
        Ok(model)
    }

    /// With what its server states, where that is needed. `in_full` is for its price and image support.
    pub(super) async fn known_model(&self, reference: Option<&str>, in_full: bool) -> Result<ResolvedModel, Problem> {
        let (state, mut model) = (self.journal.state(), self.model(reference)?);
        let lacks_images = model.vision.is_none() && (in_full || state.prompt.has_images);
        let lacks_price = model.price.is_none() && (in_full || state.model_choice.current().currency.is_some());
        if model.window.is_none()
            || matches!(model.kind, WireFormatKind::Anthropic | WireFormatKind::Extension)
            || lacks_images
            || lacks_price
        {
            let extension = self.host.peers.serving(&model, || self.caller());
            self.host.providers.complete(&mut model, extension, &Default::default()).await;
        }
        Ok(model)
    }

    /// Resolves the model that a person has named.
    pub(super) async fn resolve(&self, adjustment: &mut Adjustment, has_images: bool) -> Result<(), Problem> {
        let mut reference = adjustment.model.as_ref().map(|(named, _)| named.model.clone());
        if reference.as_deref() == Some(STRONG) && self.model(Some(STRONG)).is_err() {
            let offered = || self.model(Some(&self.journal.state().model_choice.lasting().model)).ok()?.strong;
            let hint = "Set `planner_model` under [agent], or `strong_model` for the provider.";
            reference = Some(
                self.config()
                    .roles
                    .planner
                    .clone()
                    .or_else(offered)
                    .ok_or_else(|| Problem::new(Code::Config, "no strong model is configured", hint))?,
            );
        }
        let reference = reference.as_deref();
        if reference.is_some() || has_images {
            let model =
                self.known_model(reference.or(Some(&self.journal.state().model_choice.lasting().model)), true).await?;
            adjustment.model.iter_mut().for_each(|(given, _)| *given = named(&model));
            has_images.then(|| check_takes_images(&model)).transpose()?;
        }
        Ok(())
    }

    pub(super) fn recover_from_fallback(&mut self) {
        if let Some(event) = self.journal.state().model_choice.recovery(now()) {
            self.journal.stage(event);
        }
    }

    pub(super) async fn fall_back(&mut self) {
        let state = self.journal.state();
        let Some(reference) = self
            .config()
            .roles
            .fallback
            .clone()
            .filter(|_| state.is_in_outage() && !state.model_choice.has_fallen_back())
        else {
            return;
        };
        let fallback = self.known_model(Some(&reference), true).await.map(|model| named(&model));
        match fallback.and_then(|named| self.within_budget(named)) {
            Ok(named) if named.model == self.journal.state().model_choice.current().model => {}
            Ok(NamedModel { model, currency }) => {
                self.journal.stage(EventKind::ModelChanged { model, currency, switch: Switch::Fallback })
            }
            Err(problem) => self.warn_once(format!("the fallback model cannot stand in: {problem}")),
        }
    }

    /// Passes a model unless there is a budget that its cost could not be held against.
    pub(super) fn within_budget(&self, model: NamedModel) -> Result<NamedModel, Problem> {
        let state = self.journal.state();
        let budget = state.goal.as_ref().map_or_else(|| self.allowance()?.terms.budget, |goal| goal.terms.budget);
        if budget.is_none() || state.can_price(&model) { Ok(model) } else { Err(Problem::unpriced(&model.model)) }
    }
}
