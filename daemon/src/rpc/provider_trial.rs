//! `rx doctor --provider`: spends a few requests to try a real endpoint on what no mock can show.

use std::sync::Arc;

use reasonix_config::ResolvedModel;
use reasonix_core::prompt::{TRIAL_WORD, TrialConversation};
use reasonix_peers::PeerContext;
use reasonix_proto::{Problem, cost::Spend, event::Reply, health::Finding, method::ProviderTrial};
use reasonix_workspace::image;

use super::model::ModelMethods;

struct Trial<'a> {
    methods: &'a ModelMethods,
    client: Arc<PeerContext>,
    model: ResolvedModel,
    conversation: TrialConversation,
    spend: Spend,
    findings: Vec<Finding>,
}

impl ModelMethods {
    pub async fn run_trial(
        self,
        ProviderTrial { workspace, env, model }: ProviderTrial,
    ) -> Result<Vec<Finding>, Problem> {
        let client = self.configs.client_context(workspace, env).await?;
        let mut model = client.config.model(model.as_deref(), &client.env)?;
        let extension = self.peers.extension_serving(&model, || client.clone());
        self.providers.fill_in_facts(&mut model, extension, &Default::default()).await;
        let (conversation, spend, findings) = Default::default();
        let mut trial = Trial { methods: &self, client, model, conversation, spend, findings };
        if trial.try_tool_loop().await.is_some() {
            trial.try_prune().await;
            trial.try_image().await?;
        }
        trial.note_cost();
        Ok(trial.findings)
    }
}

impl Trial<'_> {
    /// Sends the conversation. A failure becomes a finding on `topic`.
    async fn send(&mut self, topic: &str) -> Option<Reply> {
        match self.methods.ask_aside(Some(&self.client), &self.model, &self.conversation.prompt).await {
            Ok(reply) => {
                self.spend.add(&Spend::from(&reply.charge));
                self.conversation.take_reply(reply.clone());
                Some(reply)
            }
            Err(problem) => {
                self.findings.push(Finding::of(topic, Err(problem)));
                None
            }
        }
    }

    /// `None` if no request got through, so that nothing else is worth trying.
    async fn try_tool_loop(&mut self) -> Option<()> {
        let first = self.send("tools").await?;
        if first.calls.is_empty() {
            let remedy = "Choose a model that calls tools, and check that its server parses the calls.";
            self.findings.push(Finding::failed("tools", "the model made no call when it was asked to", remedy));
            return None;
        }
        let second = self.send("tools").await?;
        self.findings.push(if second.text.to_lowercase().contains(TRIAL_WORD) {
            Finding::ok("tools", "it called a tool, and used the result")
        } else {
            Finding::warning(
                "tools",
                "it called a tool, and did not repeat the result",
                "The model may be too weak for goals.",
            )
        });
        let has_reasoned = !first.reasoning.is_empty()
            || first.opaque.values().any(|kept| kept.to_string().contains("encrypted_content"));
        self.findings.push(Finding::ok(
            "reasoning",
            if has_reasoned { "it took its own reasoning back" } else { "it showed none, so none was sent back" },
        ));
        self.findings.push(match second.charge.usage {
            Some(usage) => {
                Finding::ok("usage", format!("it counted {} tokens in and {} out", usage.input, usage.output))
            }
            None => {
                Finding::warning("usage", "it reported none", "A goal with a budget of money stops after each step.")
            }
        });
        self.findings.push(match second.charge.usage.and_then(|usage| usage.cached).filter(|cached| *cached > 0) {
            Some(cached) => Finding::ok("cache", format!("{cached} tokens of the second request were cached")),
            None => Finding::warning(
                "cache",
                "it reported no hit on the second request",
                "Some caches take seconds to fill. If `rx cost` shows no hits either, long goals will be dear.",
            ),
        });
        Some(())
    }

    async fn try_prune(&mut self) {
        self.conversation.prune();
        self.conversation.ask("Say OK.", &[]);
        if self.send("prune").await.is_some() {
            self.findings.push(Finding::ok("prune", "it took a conversation whose earlier result was pruned"));
        }
    }

    async fn try_image(&mut self) -> Result<(), Problem> {
        if !self.model.takes_images() {
            self.findings.push(Finding::ok("image", "the model is not known to take images, so none was sent"));
            return Ok(());
        }
        let square = image::store("square.png", &image::red_square(), &self.methods.store.blobs)?;
        self.conversation.ask("What colour is this image? Answer in one word.", &[square]);
        if let Some(reply) = self.send("image").await {
            self.findings.push(if reply.text.to_lowercase().contains("red") {
                Finding::ok("image", "it named the colour of an image")
            } else {
                Finding::warning(
                    "image",
                    "it took an image, and did not name its colour",
                    "If it cannot see, set `vision = false`.",
                )
            });
        }
        Ok(())
    }

    fn note_cost(&mut self) {
        let cost = self.spend.cost.as_ref().map_or("an unknown amount".into(), ToString::to_string);
        self.findings.push(Finding::ok(
            "cost",
            format!("{} replies of {} cost {cost}", self.spend.requests, self.model.reference()),
        ));
    }
}
