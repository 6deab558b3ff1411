//! DeepSeek's own validator and prompt renderer.

use deepseek_recipe::{
    openai::ChatCompletionRequest,
    request::{ConversionOptions, ModelVersion, ProtocolRequest, ReasoningContentBehavior},
};
use deepseek_recipe_encoding::{PromptEncoding, dsv4::DeepseekV4Encoding, dsv41::DeepseekV41Encoding};

use crate::request::ReceivedRequest;

/// The text that the model would be given, or why DeepSeek would refuse the request.
pub fn render(request: &ReceivedRequest) -> Result<String, Box<dyn std::error::Error>> {
    let options = ConversionOptions::new()
        .with_reasoning_content_behavior(ReasoningContentBehavior::Reject)
        .with_model_alias("deepseek-flash", ModelVersion::DeepseekV41Flash)
        .with_model_alias("deepseek-v4-pro", ModelVersion::DeepseekV4Pro);
    let parsed: ChatCompletionRequest = serde_json::from_str(&request.raw)?;
    let conversation = parsed.convert(options)?.conversation;
    Ok(if request.body["model"] == "deepseek-v4-pro" {
        DeepseekV4Encoding::new().render_conversation(&conversation).prompt
    } else {
        DeepseekV41Encoding::new().render_conversation(&conversation).prompt
    })
}
