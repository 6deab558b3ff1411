//! Requests as DeepSeek's own validator and renderer see them.

use reasonix_testkit::*;
use serde_json::json;

fn home_for(model: &ScriptedModel, name: &str) -> Home {
    let home = Home::bare(env!("CARGO_BIN_EXE_rx"));
    home.configure(&format!(
        "[provider]\nbase_url = \"{}\"\nmodel = \"{name}\"\nreasoning_protocol = \"deepseek\"\nprice = {{ cache_hit = 0.1, input = 0.3, output = 1 }}",
        model.url
    ));
    home
}

#[test]
fn every_request_is_valid_and_its_rendering_grows_within_an_epoch() {
    for name in ["deepseek-flash", "deepseek-v4-pro"] {
        let mut nth = 0;
        let model = ScriptedModel::with(move |request| {
            nth += 1;
            match nth {
                _ if request.asks_for_summary() => text("All was read."),
                1 => read("sub/a").and(bash("echo 你好")).thinking("Look first."),
                2 => call("write_file", json!(r#"{"path":"#)),
                3 => ScriptedReply { anonymous: true, ..call("nope", json!({"b": 1, "a": 2})) },
                4 | 6 => text("Words."),
                7..60 => bash(format!("seq {nth} 900")),
                _ => text("Done."),
            }
        });
        let home = home_for(&model, name);
        home.write("sub/a", "a");
        home.write("sub/AGENTS.md", "Nested rules.");
        home.ok(&["run", "one"]);
        home.crash();
        home.write("AGENTS.md", "New rules.");
        home.ok(&["run", "--session", "1", "--permission-mode", "read-only", "two"]);
        home.ok(&["run", "--session", "1", "three"]);
        home.ok(&["session", "compact", "1"]);
        home.ok(&["run", "--session", "1", "four"]);

        let prompts: Vec<String> = model.requests().iter().map(|request| deepseek::render(request).unwrap()).collect();
        let rewrites = prompts.windows(2).filter(|pair| !pair[1].starts_with(&pair[0])).count();
        let prunes = home.events_of("1", "pruned").len();
        assert!(prunes > 0 && prompts[1].contains("Look first."));
        assert_eq!(rewrites, prunes + 1, "{name}: only prunes and the summary start an epoch");
    }
}

#[test]
fn the_validator_does_refuse_reasoning_that_is_not_passed_back() {
    let model = ScriptedModel::steps([read("a").thinking("Plan."), text("Done.")]);
    home_for(&model, "deepseek-flash").ok(&["run", "go"]);
    let mut request = model.last();
    request.raw = request.raw.replace(r#","reasoning_content":"Plan.""#, "");
    assert!(deepseek::render(&request).unwrap_err().to_string().contains("passed back"));
}
