//! Records a model's replies and plays them back, so that a demo or a test needs no model.
//!
//! `/tape:record` asks for a file, and from then on the session's replies go there. With
//! `--model plugin/tape/file/replay`, a session gets the replies in the workspace's `replies.tape`.

use std::{
    fs::{self, File},
    io::Write,
    sync::Mutex,
};

use reasonix_extension::{
    Decision, Extension, Host, Replier, Result,
    point::ProviderResponse,
    wire::{Descriptor, Form, FormField, ModelRequest, StatusSurface},
};

const DEFAULT_TAPE: &str = "replies.tape";

/// The tape that is being recorded. A side-car serves one session, so one is enough.
static RECORDING: Mutex<Option<File>> = Mutex::new(None);

async fn replay(host: Host, request: ModelRequest, mut replier: Replier) -> Result<()> {
    let tape =
        fs::read_to_string(host.workspace().join(DEFAULT_TAPE)).map_err(|error| format!("{DEFAULT_TAPE}: {error}"))?;
    let played = request.messages.iter().filter(|message| message.role == "assistant").count();
    let reply: ProviderResponse =
        serde_json::from_str(tape.lines().nth(played).unwrap_or(r#"{"text": "The tape is over."}"#))?;
    replier.text(&reply.text).await?;
    for call in reply.calls {
        replier.call(call).await?;
    }
    Ok(())
}

fn main() {
    Extension::new()
        .provider(Descriptor { r#ref: "file/replay".into(), tools: true, ..Descriptor::default() }, replay)
        .action("record", "Record this session's replies", async |host, _| {
            let file = FormField { key: "file".into(), default: DEFAULT_TAPE.into(), ..FormField::default() };
            host.publish("where", Form { title: "Record to".into(), fields: vec![file], ..Form::default() }).await?;
            Ok(String::new())
        })
        .on_submit("where", async |host, values| {
            let name = values["file"].as_str().unwrap_or(DEFAULT_TAPE);
            let file = File::create_new(host.workspace().join(name)).map_err(|error| format!("{name}: {error}"))?;
            RECORDING.lock().unwrap().replace(file);
            host.publish("status", StatusSurface { label: format!("recording to {name}"), ..StatusSurface::default() })
                .await
                .map(drop)
        })
        .intercept(async |_, reply: ProviderResponse| {
            if let Some(file) = &mut *RECORDING.lock().unwrap() {
                writeln!(file, "{}", serde_json::to_string(&reply)?)?;
            }
            Ok(Decision::Continue)
        })
        .run();
}
