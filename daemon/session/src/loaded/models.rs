//! The model that a session's next request goes to: finding it, changing it, and falling back from it.

use std::sync::Arc;

use reasonix_config::{ResolvedModel, WireFormatKind};
use reasonix_core::{Adjustment, model_choice::NamedModel};
use reasonix_peers::Peers;
use reasonix_proto::{Code, EventKind, Problem, model::Switch};
use reasonix_providers::Providers;

use super::session::LoadedSession;
use crate::shared::require_image_support;

/// The reference that stands for the planner's model, or else for the one that the provider offers as its strongest.
const STRONG_MODEL: &str = "pro";

/// Adds what a model's server states of it to what the config does.
#[derive(Clone)]
pub struct ModelResolver {
    pub providers: Arc<Providers>,
    pub peers: Arc<Peers>,
}

/// How much must be known of a model. Its server is asked only for what the config leaves open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ModelDetail {
    /// Enough to send the session's prompt as it is.
    ForNextRequest,
    /// Also its price and whether it takes images.
    Full,
}

/// A model as the log names it.
fn named(model: &ResolvedModel) -> NamedModel {
    NamedModel { model: model.reference(), currency: model.currency() }
}

impl ModelResolver {
    /// With no `reference`, it is the model that the session's next request goes to.
    pub async fn resolve(
        &self,
        session: &LoadedSession,
        reference: Option<&str>,
        detail: ModelDetail,
    ) -> Result<ResolvedModel, Problem> {
        let state = session.state();
        let mut model = session.configured_model(reference)?;
        let needs_vision = detail == ModelDetail::Full || state.prompt.has_images;
        let needs_price = detail == ModelDetail::Full || state.model_choice.current().currency.is_some();
        if model.window.is_none()
            || matches!(model.kind, WireFormatKind::Anthropic | WireFormatKind::Extension)
            || needs_vision && model.vision.is_none()
            || needs_price && model.price.is_none()
        {
            let extension = self.peers.extension_serving(&model, || session.peer_context());
            self.providers.fill_in_facts(&mut model, extension, &Default::default()).await;
        }
        self.providers.add_learned_quirks(&mut model);
        if state.favours_long_cache_lifetime() {
            model.ask_for_long_cache_lifetime();
        }
        Ok(model)
    }

    /// Turns the model that a person has named into its full reference, and makes sure that it can take their images.
    pub async fn resolve_adjustment(
        &self,
        session: &LoadedSession,
        adjustment: &mut Adjustment,
        has_images: bool,
    ) -> Result<(), Problem> {
        let reference = match &adjustment.model {
            Some((given, _))
                if given.model == STRONG_MODEL && session.configured_model(Some(STRONG_MODEL)).is_err() =>
            {
                strong_model(session)?
            }
            Some((given, _)) => given.model.clone(),
            None if has_images => session.state().model_choice.lasting().model.clone(),
            None => return Ok(()),
        };
        let model = self.resolve(session, Some(&reference), ModelDetail::Full).await?;
        if let Some((given, _)) = &mut adjustment.model {
            *given = named(&model);
        }
        if has_images { require_image_support(&model) } else { Ok(()) }
    }

    /// Like [`Self::resolve`], but refuses a model whose cost could not be held against the budget that applies.
    pub async fn resolve_within_budget(
        &self,
        session: &LoadedSession,
        reference: &str,
        detail: ModelDetail,
    ) -> Result<NamedModel, Problem> {
        let model = named(&self.resolve(session, Some(reference), detail).await?);
        let budget = match &session.state().goal {
            Some(goal) => goal.terms.budget,
            None => session.goal_allowance().and_then(|allowance| allowance.terms.budget),
        };
        if budget.is_none() || session.state().can_price(&model) {
            Ok(model)
        } else {
            Err(Problem::unpriced(&model.model))
        }
    }

    /// Switches to the fallback model, if there is one and the session has given up on its own.
    pub async fn fall_back_if_needed(&self, session: &mut LoadedSession) {
        if !session.state().needs_fallback() || session.state().model_choice.has_fallen_back() {
            return;
        }
        let Some(reference) = session.config().roles.fallback.clone() else { return };
        match self.resolve_within_budget(session, &reference, ModelDetail::Full).await {
            Ok(fallback) if fallback.model == session.state().model_choice.current().model => {}
            Ok(NamedModel { model, currency }) => {
                session.stage(EventKind::ModelChanged { model, currency, switch: Switch::Fallback })
            }
            Err(problem) => session.warn_once(format!("the fallback model cannot stand in: {problem}")),
        }
    }
}

fn strong_model(session: &LoadedSession) -> Result<String, Problem> {
    let of_provider =
        || session.configured_model(Some(&session.state().model_choice.lasting().model)).ok()?.strong_model;
    session.config().roles.planner.clone().or_else(of_provider).ok_or_else(|| {
        let hint = "Set `planner_model` under [agent], or `strong_model` for the provider.";
        Problem::new(Code::Config, "no strong model is configured", hint)
    })
}
