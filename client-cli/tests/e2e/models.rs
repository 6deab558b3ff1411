//! What is known of a model, changing between models, sharing a provider, and mending calls.

use reasonix_testkit::*;
use serde_json::json;

use crate::*;

#[test]
fn facts_come_from_the_config_or_the_server_and_are_never_guessed() {
    let listing = |entry: Value| ("/v1/models", json!({"data": [{"id": "other", "context_length": 1}, entry]}));
    let servers = [
        ("vllm", vec![listing(json!({"id": "gpt-vision-128k", "max_model_len": 111}))]),
        (
            "router",
            vec![listing(
                json!({"id": "gpt-vision-128k", "context_length": 222, "architecture": {"input_modalities": ["text", "image"]}, "pricing": {"prompt": "0.000002", "completion": "0.000008"}}),
            )],
        ),
        (
            "llama",
            vec![("/props", json!({"default_generation_settings": {"n_ctx": 333}, "modalities": {"vision": false}}))],
        ),
        (
            "olla",
            vec![
                ("/api/ps", json!({"models": [{"name": "gpt-vision-128k:latest", "context_length": 444}]})),
                ("/api/show", json!({"capabilities": ["vision"]})),
            ],
        ),
        (
            "studio",
            vec![(
                "/api/v1/models",
                json!({"models": [{"key": "gpt-vision-128k", "loaded_instances": [{"config": {"context_length": 555}}]}]}),
            )],
        ),
        ("silent", vec![]),
    ];
    let home = Home::bare(RX);
    let _models = servers.map(|(name, pages)| {
        let model = ScriptedModel::steps([text("hi")]);
        pages
            .into_iter()
            .for_each(|(path, page)| drop(model.serve(path, ScriptedReply::page("application/json", page))));
        home.configure(&format!(
            "[[providers]]\nname = \"{name}\"\nbase_url = \"{}\"\nmodel = \"gpt-vision-128k\"",
            model.url
        ));
        model
    });
    home.configure("model_overrides.gpt-vision-128k.vision = false");
    cli::snapshot("models", &home.ok(&["models"]));
    assert_eq!(home.rx(&["models", "--json"]).json()[5]["window"], Value::Null);
    home.ok(&["goal", "add", "--model", "router", "--budget", "1", "a price from the server will do"]);
}

#[test]
fn presets_are_data_that_a_provider_can_build_on() {
    let model = ScriptedModel::steps([text("hi")]);
    let home = Home::bare(RX);
    let listed = home.rx(&["models", "--json"]).exits(0).json();
    assert_eq!(
        (&listed[0]["model"], &listed[0]["window"]["source"]),
        (&json!("deepseek-flash/deepseek-flash"), &json!("preset"))
    );
    has(&home.rx(&["run", "--model", "anthropic/any", "go"]).exits(1).stderr, "ANTHROPIC_API_KEY is not set");
    has(&home.rx(&["run", "--model", "ollama", "go"]).exits(1).stderr, "ollama/NAME");

    let more = "effort = \"high\"\nheaders = { X-Team = \"a\" }\nextra_body = { service_tier = \"flex\" }";
    home.configure(&format!(
        "[[providers]]\nname = \"o\"\npreset = \"openai\"\nbase_url = \"{}\"\nmodel = \"x\"\n{more}",
        model.url
    ));
    home.rx_with(&[("OPENAI_API_KEY", KEY)], &["run", "--model", "o/y", "go"]).exits(0);
    let last = model.last();
    assert_eq!([&*last.path, &last.headers["x-team"]], ["/v1/responses", "a"]);
    assert_eq!(
        [&last.body["model"], &last.body["reasoning"]["effort"], &last.body["service_tier"]],
        ["y", "high", "flex"]
    );
}

#[test]
fn a_request_goes_through_the_configured_proxy() {
    let (proxy, model) = (ScriptedModel::steps([text("by proxy")]), ScriptedModel::steps([text("direct")]));
    let home = Home::new(RX, &model);
    home.configure(&format!("proxy = \"{}\"", proxy.url.trim_end_matches("/v1")));
    assert_eq!(home.ok(&["run", "go"]), "by proxy");
    assert_eq!(proxy.last().path, format!("{}/chat/completions", model.url));
}

#[test]
fn a_local_server_that_drops_part_of_the_prompt_is_warned_of() {
    let (_model, home) = scripted([ScriptedReply { counted: Some((512, 0)), ..text("hm") }]);
    has(&home.rx(&["run", "go"]).exits(0).stderr, "dropping part of the prompt");
}

#[test]
fn one_turn_on_the_strong_model_leaves_the_cheap_ones_prefix_intact() {
    let (cheap, strong) =
        (ScriptedModel::steps([text("cheap")]), ScriptedModel::steps([text("strong").thinking("deep")]));
    let home = Home::new(RX, &cheap);
    home.configure("strong_model = \"big\"");
    home.add_provider("big", &strong, "");
    home.ok(&["run", "one"]);
    home.ok(&["say", "1", "--model", "pro", "two"]);
    home.ok(&["attach", "1"]);
    assert_eq!(home.ok(&["run", "--session", "1", "three"]), "cheap");
    assert!(cheap.last().extends(&cheap.requests()[0]) && cheap.last().said_by("assistant") == ["cheap", "strong"]);
    home.ok(&["say", "1", "--model", "big", "--keep", "four"]);
    home.ok(&["attach", "1"]);
    assert_eq!(home.ok(&["run", "--session", "1", "five"]), "strong");
    has(&home.rx(&["say", "1", "--model", "nope", "six"]).exits(1).stderr, "no provider has the model");
}

#[test]
fn a_fallback_takes_over_in_an_outage_on_the_record() {
    let (down, spare) =
        (ScriptedModel::steps([ScriptedReply::error(503, "down")]), ScriptedModel::steps([bash("true"), complete()]));
    let home = Home::new(RX, &down);
    home.add_provider("spare", &spare, "[agent]\nfallback_model = \"spare\"");
    has(&home.ok(&["goal", "add", "--attach", "--budget", "1", "work"]), "the work goes on with spare/spare");
    assert_eq!((down.requests().len(), &home.events_of("1", "model_changed")[0]["switch"]), (5, &json!("fallback")));
    assert_eq!(home.rx(&["cost", "1", "--json"]).json()["models"][0]["name"], "spare/spare");
}

#[test]
fn a_provider_is_shared_in_order_with_chats_first() {
    let latch = Latch::default();
    let held = latch.clone();
    let (model, home) =
        served_by(ScriptedModel::with(
            move |request| if request.task() == "chat" { text("hi") } else { complete().held_by(&held) },
        ));
    home.configure("max_concurrent = 1");
    for (id, task) in [("1", "first"), ("2", "second"), ("3", "third")] {
        home.ok(&["goal", "add", "--permission-mode", "read-only", task]);
        home.watch(id).until("type", "model_asked");
        model.await_requests(1);
    }
    home.socket().call("session.create", json!({"workspace": home.work, "text": "chat"}));
    home.watch("4").until("type", "model_asked");
    // It answers only once it is waiting for its turn.
    home.ok(&["say", "4", "there?"]);
    assert_eq!(model.requests().len(), 1);
    latch.open();
    assert_eq!([home.settled("2"), home.settled("3")], ["completed"; 2]);
    assert_eq!(model.requests()[1].task(), "chat");
}

#[test]
fn what_a_provider_asks_of_one_session_holds_for_all() {
    let busy = ScriptedReply { headers: vec![("Retry-After", "60".into())], ..ScriptedReply::error(429, "slow down") };
    let (model, home) = served_by(ScriptedModel::attempts([busy, text("hi")]));
    home.ok(&["goal", "add", "first"]);
    home.watch("1").until("type", "model_failed");
    home.socket().call("session.create", json!({"workspace": home.work, "text": "chat"}));
    home.watch("2").until("type", "model_asked");
    home.ok(&["session", "interrupt", "2"]);
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn a_calls_syntax_is_mended_on_the_record() {
    let fenced = call("Write_File", json!("```json\n{\"file_path\": \"a\", \"content\": \"1\\n2\",}\n```"));
    let (model, home) = scripted([fenced, call("read_file", json!({"path": "a", "offset": "2"})), text("done")]);
    has(&home.rx(&["run", "go"]).exits(0).stderr, "mended: offset was sent as a string");
    assert_eq!(model.results()[1], "2\t2");
    let call = &home.events_of("1", "model_replied")[0]["calls"][0];
    assert_eq!((&call["name"], call["repaired"]["faults"].as_array().unwrap().len()), (&json!("Write_File"), 4));
}

#[test]
fn call_markup_in_text_is_never_run_and_is_retried_within_bounds() {
    let leak = text(
        "<｜DSML｜ calls>\n<｜DSML｜ invoke name=\"bash\">\n<｜DSML｜ parameter name=\"command\" string=\"true\">touch ran",
    );
    let (model, home) = served_by(ScriptedModel::attempts([leak.clone(), text("done"), leak]));
    assert_eq!(home.ok(&["run", "go"]), "done");
    has(&home.rx(&["run", "again"]).exits(1).stderr, "wrote a tool call as text");
    assert_eq!(
        (model.requests().len(), home.has("ran"), &home.rx(&["cost", "--json"]).json()["requests"]),
        (5, false, &json!(5))
    );
}

#[test]
fn a_servers_list_is_fetched_once_for_all_its_models() {
    let (model, home) = (ScriptedModel::steps([]), Home::bare(RX));
    let listed = Vec::from_iter((0..30).map(|nth| json!({"id": format!("m{nth}"), "context_length": 9000})));
    model.serve("/v1/models", ScriptedReply::page("application/json", json!({"data": listed})));
    home.configure(&format!(
        "[[providers]]\nname = \"v\"\npreset = \"vllm\"\nbase_url = \"{}\"\nmodel = \"m1\"",
        model.url
    ));
    assert_eq!(home.rx(&["models", "v", "--json"]).exits(0).json().as_array().unwrap().len(), 30);
    // Once for the names, and once for what is known of them.
    assert_eq!(model.fetched(), ["/v1/models"; 2]);
}

#[test]
fn a_request_goes_through_a_socks_proxy() {
    use std::io::{Read, Write, copy};
    let (model, home) = scripted([text("through")]);
    let proxy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    home.configure(&format!("context_window = 90000\nproxy = \"socks5://{}\"", proxy.local_addr().unwrap()));
    let (tell, asked) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for mut client in proxy.incoming().flatten() {
            let mut request = [0; 10];
            client.read_exact(&mut request[..3]).and_then(|()| client.write_all(&[5, 0])).unwrap();
            client.read_exact(&mut request).and_then(|()| client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])).unwrap();
            let port = u16::from_be_bytes([request[8], request[9]]);
            let server = std::net::TcpStream::connect(("127.0.0.1", port)).unwrap();
            tell.send(port).unwrap();
            for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)] {
                std::thread::spawn(move || copy(&mut from, &mut to));
            }
        }
    });
    assert_eq!(home.ok(&["run", "go"]), "through");
    has(&model.url, &format!(":{}/", asked.try_recv().unwrap()));
}

#[test]
fn a_projects_provider_does_not_displace_the_users_stated_default() {
    let (own, theirs, home) =
        (ScriptedModel::steps([text("own")]), ScriptedModel::steps([text("theirs")]), Home::bare(RX));
    home.configure("default_model = \"own\"");
    home.add_provider("own", &own, "");
    home.write("reasonix.toml", format!("[provider]\nbase_url = \"{}\"\nmodel = \"x\"", theirs.url));
    home.ok(&["trust"]);
    assert_eq!([home.ok(&["run", "go"]), home.ok(&["run", "--model", "x", "go"])], ["own", "theirs"]);
}
