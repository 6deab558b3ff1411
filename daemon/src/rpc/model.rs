//! The methods for models and providers.

use std::sync::Arc;

use futures_util::future::join_all;
use reasonix_base::blocking;
use reasonix_config::{KeySource, ResolvedModel, save};
use reasonix_core::{cost::charge_aside, prompt::Prompt};
use reasonix_peers::{PeerContext, Peers};
use reasonix_proto::{
    Problem, SessionId,
    event::Reply,
    method::{ModelDefault, ModelList, ProviderAdd, ProviderModels},
    model::{AddedProvider, ModelInfo, Stated, Tariff},
};
use reasonix_providers::{FetchedPages, Providers};
use reasonix_session::ConfigLoader;
use reasonix_store::Store;

#[derive(Clone)]
pub struct ModelMethods {
    pub configs: ConfigLoader,
    pub providers: Arc<Providers>,
    pub peers: Arc<Peers>,
    pub store: Arc<Store>,
}

impl ModelMethods {
    pub async fn list(self, ModelList { workspace, env, only }: ModelList) -> Result<Vec<ModelInfo>, Problem> {
        let client = self.configs.client_context(workspace, env).await?;
        let models = match only {
            None => client.config.models(&client.env)?,
            Some(only) => self.models_named(&client, &only).await?.into_iter().map(|model| (model, None)).collect(),
        };
        let default = client.config.model(None, &client.env).ok().map(|model| model.reference());
        let pages = FetchedPages::default();
        let complete = async |(mut model, problem): (ResolvedModel, Option<Problem>)| {
            let is_fully_known = model.window.is_some() && model.vision.is_some() && model.price.is_some();
            if problem.is_none() && !is_fully_known {
                let extension = self.peers.extension_serving(&model, || client.clone());
                self.providers.fill_in_facts(&mut model, extension, &pages).await;
            }
            let is_default = default == Some(model.reference());
            describe(model, is_default, problem)
        };
        Ok(join_all(models.into_iter().map(complete)).await)
    }

    /// The model with this reference, or if it names a provider, every model that the provider's server has.
    async fn models_named(
        &self,
        PeerContext { config, env, .. }: &PeerContext,
        reference: &str,
    ) -> Result<Vec<ResolvedModel>, Problem> {
        let named = config.model(Some(reference), env);
        let Ok(any_of_provider) = config.model(Some(&format!("{reference}/*")), env) else { return Ok(vec![named?]) };
        let names = self.providers.model_names(&any_of_provider).await;
        if names.is_empty() {
            return Ok(Vec::from_iter(named));
        }
        // A model that the config describes keeps what the config says of it.
        let resolve = |name| {
            config
                .model(Some(&format!("{reference}/{name}")), env)
                .unwrap_or(ResolvedModel { name, ..any_of_provider.clone() })
        };
        Ok(names.into_iter().map(resolve).collect())
    }

    pub async fn set_default(self, ModelDefault { model, env }: ModelDefault) -> Result<String, Problem> {
        blocking(move || save::set_default_model(self.configs.places(), &model, &env.unwrap_or_default())).await
    }

    pub async fn add_provider(self, provider: ProviderAdd) -> Result<AddedProvider, Problem> {
        if provider.check {
            let model = self.unsaved_model(provider.clone()).await?;
            self.prove(None, &model).await?;
        }
        blocking(move || save::add_provider(self.configs.places(), &provider)).await
    }

    pub async fn models_of_provider(self, asked: ProviderModels) -> Result<Vec<String>, Problem> {
        let ProviderModels { name, kind, base_url, api_key, env } = asked;
        let any_model =
            ProviderAdd { name, kind, base_url, api_key, env, model: Some("*".into()), ..ProviderAdd::default() };
        let model = self.unsaved_model(any_model).await?;
        let names = self.providers.model_names(&model).await;
        if names.is_empty() {
            // An empty list may mean that the server is down, or refuses the key.
            self.providers.check_reachable(&model).await?;
        }
        Ok(names)
    }

    /// The model that a provider would have if it were saved.
    async fn unsaved_model(&self, provider: ProviderAdd) -> Result<ResolvedModel, Problem> {
        let (places, has_new_key) = (self.configs.places().clone(), provider.api_key.is_some());
        let mut model = blocking(move || save::try_provider(&places, &provider)).await?;
        // A refusal would otherwise name a variable that the key is not yet in.
        if has_new_key && let Some((_, source)) = &mut model.key {
            *source = KeySource::Given;
        }
        Ok(model)
    }

    /// Sends a model one short request, to see that it answers.
    pub async fn prove(&self, client: Option<&Arc<PeerContext>>, model: &ResolvedModel) -> Result<(), Problem> {
        self.ask_aside(client, model, &Prompt::single_question("Answer in one word.", "Say OK.".into())).await.map(drop)
    }

    /// Sends a prompt that is of no session. The ledger has its charge under the id 0.
    pub(super) async fn ask_aside(
        &self,
        client: Option<&Arc<PeerContext>>,
        model: &ResolvedModel,
        prompt: &Prompt,
    ) -> Result<Reply, Problem> {
        let (extension, sent) = (
            client.and_then(|client| self.peers.extension_serving(model, || client.clone())),
            reasonix_base::clock::now(),
        );
        let mut reply = self.providers.ask_aside(model, extension, prompt, &self.store.blobs).await?;
        reply.charge = charge_aside(model.reference(), model.price(), &reply.charge, sent);
        self.store.ledger.spend(SessionId(0), None, reply.charge.clone());
        Ok(reply)
    }
}

fn describe(model: ResolvedModel, default: bool, problem: Option<Problem>) -> ModelInfo {
    let price = model.price.clone().map(|Stated { value, source }| {
        let off_peak_factor = value.off_peak.map(|hours| hours.factor);
        Stated {
            value: Tariff {
                cache_hit: value.cache_hit,
                input: value.input,
                output: value.output,
                currency: value.currency,
                off_peak_factor,
            },
            source,
        }
    });
    let window = model.window.filter(|window| window.value > 0);
    ModelInfo {
        model: model.reference(),
        default,
        window,
        price,
        images: model.vision,
        problem: problem.map(|problem| problem.message),
    }
}
