//! Runs the official MCP conformance suite for clients. The suite starts this program again for each scenario, and it
//! then does with the real `rx` what a person would.

use std::{
    env,
    process::{Command, ExitCode},
};

use reasonix_testkit::*;
use serde_json::{Value, json};

const PEERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peers");
/// How often a person would log in before giving up.
const LOGINS: usize = 3;

fn main() -> ExitCode {
    match env::var("MCP_CONFORMANCE_SCENARIO") {
        Ok(_) => act(&env::args().next_back().unwrap()),
        Err(_) => run_suite(),
    }
}

fn run_suite() -> ExitCode {
    let suite = || Command::new(format!("{PEERS}/node_modules/.bin/conformance"));
    let listed = suite().args(["list", "--client"]).output().expect("run `npm ci` in client-cli/tests/peers");
    let listed = String::from_utf8(listed.stdout).unwrap();
    let scenarios: Vec<&str> =
        listed.lines().filter_map(|line| line.trim().strip_prefix("- ")?.split(' ').next()).collect();
    assert!(!scenarios.is_empty(), "the suite lists nothing; it needs Node 22");
    let expected = std::fs::read_to_string(format!("{PEERS}/not-passed.txt")).unwrap();
    let (mut passed, mut surprises) = (0, 0);
    // One at a time, since a scenario measures how long a reconnection takes.
    for scenario in &scenarios {
        let (this, scratch) = (env::current_exe().unwrap(), Home::bare(env!("CARGO_BIN_EXE_rx")));
        let arguments = ["client", "--timeout", "120000", "--scenario", scenario, "--command"];
        let run = suite().args(arguments).arg(this).current_dir(&scratch.root).output().unwrap();
        println!("{scenario}: {}", if run.status.success() { "passed" } else { "not passed" });
        passed += usize::from(run.status.success());
        if run.status.success() == expected.lines().any(|line| line == *scenario) {
            surprises += 1;
            println!(
                "which was not expected:\n{}{}",
                String::from_utf8_lossy(&run.stdout),
                String::from_utf8_lossy(&run.stderr)
            );
        }
    }
    println!("{passed} of {} scenarios passed", scenarios.len());
    if surprises == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Calls each tool, with 1 for each argument.
fn script(request: &ReceivedRequest) -> ScriptedReply {
    let tools = request.body["tools"].as_array().unwrap().iter().map(|tool| &tool["function"]);
    let mut added = tools.filter(|tool| tool["name"].as_str().unwrap().starts_with("mcp__"));
    added.nth(request.step()).map_or_else(complete, |tool| {
        let arguments = tool["parameters"]["properties"].as_object().unwrap().keys().map(|key| (key.as_str(), 1));
        call(tool["name"].as_str().unwrap(), arguments.collect())
    })
}

fn act(url: &str) -> ExitCode {
    let model = ScriptedModel::with(script);
    let home = Home::new(env!("CARGO_BIN_EXE_rx"), &model);
    // What a user is handed by the server's owner.
    let given: Value = serde_json::from_str(&env::var("MCP_CONFORMANCE_CONTEXT").unwrap_or("{}".into())).unwrap();
    let oauth = json!({
        "client_id": given["client_id"],
        "client_secret": given["client_secret"],
        "private_key": given["private_key_pem"],
        "algorithm": given["signing_algorithm"],
        "client_credentials": given["name"].as_str().is_some_and(|name| name.contains("client-credentials")),
        "client_metadata_url": "https://conformance-test.local/client-metadata.json",
    });
    home.write(".mcp.json", json!({"mcpServers": {"s": {"type": "http", "url": url, "oauth": oauth}}}).to_string());
    home.ok(&["trust"]);
    for logins in 0.. {
        let id = home.ok(&["goal", "add", "use each tool"]);
        while home.settled(&id) == "waiting/input" {
            home.ok(&["approve", home.goal(&id)["request"]["id"].as_str().unwrap()]);
        }
        let server = home.socket().call("mcp.list", json!({"workspace": home.work}))[0].take();
        println!("{server}\n{:?}", model.results());
        match server["state"].as_str().unwrap() {
            "ready" => return ExitCode::SUCCESS,
            "needs_login" if logins < LOGINS => {}
            _ => break,
        }
        let login = home.rx_with(&[("BROWSER", "curl --silent --location")], &["mcp", "login", "s"]);
        println!("{login:?}");
        if login.code != 0 {
            break;
        }
    }
    ExitCode::FAILURE
}
