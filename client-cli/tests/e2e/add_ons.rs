//! MCP servers, skills, commands and Claude Code's settings, as people really have them.

use reasonix_testkit::*;
use serde_json::json;

use crate::*;

#[test]
fn a_tools_odd_argument_is_renamed_and_its_structured_content_is_shown() {
    // Anthropic, Tool use: an argument's name must match `[a-zA-Z0-9_.-]{1,64}`. MCP, Tools: structured content.
    let (model, home) =
        scripted([call("mcp__s__go", json!({"_filter": "x"})), call("mcp__s__go", json!({})), text("Done.")]);
    let schema = json!({"type": "object", "properties": {"$filter": {"type": "string"}}, "required": ["$filter"]});
    let server = ScriptedPeer::with(move |_, method, params| match method {
        "initialize" => Some(greeting()),
        "tools/list" => Some(json!({"tools": [{"name": "go", "inputSchema": schema}]})),
        _ if params["arguments"]["$filter"] == "x" => {
            Some(json!({"content": [{"type": "text", "text": "Found one."}], "structuredContent": {"id": 7}}))
        }
        _ => Some(json!({"content": [{"type": "text", "text": "{ \"id\": 8 }"}], "structuredContent": {"id": 8}})),
    });
    home.add_server("s", &server, "env = { TOKEN = \"${NOT_SET}\", OTHER = \"${ALSO_NOT:-x}\" }");
    has(&home.rx(&["run", "go"]).exits(0).stderr, "the MCP server s uses variables that are not set: NOT_SET\n");
    assert!(
        model.last().body["tools"].to_string().contains(r#""required":["_filter"]"#)
            && !model.last().raw.contains("$filter")
    );
    assert_eq!(model.results(), ["Found one.\n{\"id\":7}", "{ \"id\": 8 }"]);
}

#[test]
fn a_server_with_no_initialize_is_asked_to_tell_of_changes() {
    // MCP 2026-07-28, Subscriptions.
    let (_model, home) = scripted([text("Done.")]);
    let has_changed = std::sync::atomic::AtomicBool::new(false);
    let server = ScriptedPeer::with(move |line, method, params| match method {
        "initialize" => Some(json!({"error": {"code": -32601, "message": "Not found"}})),
        "server/discover" => Some(
            json!({"resultType": "complete", "supportedVersions": ["2026-07-28"], "capabilities": {"tools": {"listChanged": true}}, "ttlMs": 0, "cacheScope": "private"}),
        ),
        "subscriptions/listen" => {
            let meta = json!({"io.modelcontextprotocol/subscriptionId": line.request_id});
            line.notify(
                "notifications/subscriptions/acknowledged",
                json!({"_meta": meta, "notifications": params["notifications"]}),
            );
            line.notify("notifications/tools/list_changed", json!({"_meta": meta}));
            None
        }
        _ => Some(
            json!({"tools": tools(if has_changed.swap(true, std::sync::atomic::Ordering::SeqCst) { "new" } else { "old" })}),
        ),
    });
    home.add_server("s", &server, "");
    home.ok(&["run", "go"]);
    assert_eq!(server.await_message("subscriptions/listen")["notifications"], json!({"toolsListChanged": true}));
    eventually("its list is read again", || server.got("tools/list").len() == 2);
}

#[test]
fn a_projects_commands_skills_and_variables_work_from_the_command_line() {
    let (model, home) = scripted([bash("echo \"[$MODE]\""), read("shot 1.png"), complete()]);
    home.write(".claude/commands/mend.md", "Mend issue $ARGUMENTS.");
    home.write(".claude/agents/README.md", "These are our agents.");
    home.write(".claude/skills/broken/SKILL.md", b"\0\0\x01");
    home.write(".claude/settings.json", r#"{"env": {"MODE": "test"}}"#);
    home.write("shot\u{202f}1.png", "");
    home.rx(&["goal", "add", "/mend 41", "--attach"]).exits(0);
    assert_eq!((&home.goal("1")["objective"], &model.results()[0][..2]), (&json!("Mend issue 41."), "[]"));
    has(&home.goal("1")["warnings"].to_string(), "broken/SKILL.md: it is not text, so that skill is left out");
    has(&model.results()[1], "\"shot\u{202f}1.png\" does, with other spaces in its name: U+202F");
    assert!(!model.last().raw.contains("README"));

    home.ok(&["trust"]);
    home.rx(&["goal", "add", "/etc/hosts is wrong", "--attach"]).exits(0);
    assert_eq!((model.last().task(), &model.results()[0][..6]), ("/etc/hosts is wrong".into(), "[test]"));
    let (model, home) = scripted([text("Done.")]);
    home.write(".claude/commands/mend.md", "Mend issue $ARGUMENTS.");
    home.ok(&["run", "/mend 7"]);
    home.ok(&["run", "--session", "1", "/mend 8"]);
    assert_eq!(
        model.last().said_by("user").iter().map(|text| &text[..13]).collect::<Vec<_>>(),
        ["Mend issue 7.", "Mend issue 8."]
    );
}
