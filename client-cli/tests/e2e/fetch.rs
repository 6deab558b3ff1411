//! `web_fetch`, against the test's own servers.

use reasonix_testkit::*;
use serde_json::json;

use crate::*;

fn fetch(url: &str) -> ScriptedReply {
    call("web_fetch", json!({"url": url}))
}

fn site() -> ScriptedModel {
    ScriptedModel::steps([text("")])
}

fn allow(site: &ScriptedModel) -> String {
    format!("[permissions]\nallow = [\"web_fetch({}*)\"]", site.url.trim_end_matches("v1"))
}

#[test]
fn a_page_comes_as_bounded_markdown() {
    let site = site();
    let html = |body: String| ScriptedReply::page("text/html; charset=utf-8", body);
    site.serve("/page", html("<h1>Título</h1><script>NEVER</script><p>See <a href=\"/x\">this</a>.</p>".into()));
    let urls = [
        site.serve("/moved", ScriptedReply::redirect("/page")),
        site.serve("/long", html("<p>many words</p>".repeat(20_000))),
        site.serve("/deep", html("<div>".repeat(200_000))),
        site.serve("/loop", ScriptedReply::redirect("/loop")),
        site.serve("/binary", ScriptedReply::page("application/zip", "PK\0\0")),
        site.serve("/gone", ScriptedReply::error(404, "no such page")),
        "file:///etc/hostname".into(),
    ];
    let (_home, results) = play(|home| home.configure(&allow(&site)), urls.map(|url| fetch(&url)));
    assert!(results[0].ends_with("/page:\n# Título\n\nSee [this](/x)."), "{}", results[0]);
    assert!(results.iter().all(|result| result.len() < 21_000));
    for (part, result) in ["call recall", "<div>", "too often", "not text", "404", "http://"].iter().zip(&results[1..])
    {
        has(result, part);
    }
}

#[test]
fn a_private_address_asks_whatever_a_broad_rule_says() {
    let site = site();
    let url = site.serve("/page", ScriptedReply::page("text/plain", "inside"));
    let by_name = url.replace("127.0.0.1", "localhost");
    let (_home, results) =
        play(|home| home.configure("[permissions]\nallow = [\"web_fetch\"]"), [fetch(&url), fetch(&by_name)]);
    for result in &results {
        has(result, "an address of this machine");
    }
    assert!(site.fetched().is_empty());
}

#[test]
fn a_redirect_to_another_private_address_asks_too() {
    let (first, second) = (site(), site());
    let target = second.serve("/page", ScriptedReply::page("text/plain", "inside"));
    let (model, home) = scripted([fetch(&first.serve("/moved", ScriptedReply::redirect(&target))), complete()]);
    home.configure(&allow(&first));
    home.ok(&["goal", "add", "work"]);
    assert_eq!(
        (home.settled("1").as_str(), &home.goal("1")["detail"], second.fetched().len()),
        ("waiting/approval", &json!(target), 0)
    );
    home.ok(&["approve", "1.1"]);
    assert_eq!(home.settled("1"), "completed");
    has(&model.results()[0], "inside");
}

#[test]
fn rules_and_the_network_setting_hold() {
    let site = site();
    site.serve("/secret", ScriptedReply::page("text/plain", "inside"));
    let url = site.serve("/moved", ScriptedReply::redirect("/secret"));
    for (more, refusal) in
        [("deny = [\"web_fetch(*/secret)\"]", "deny rule"), ("[sandbox]\nnetwork = false", "network is off")]
    {
        has(&play(|home| home.configure(&format!("{}\n{more}", allow(&site))), [fetch(&url)]).1[0], refusal);
    }
    assert_eq!(site.fetched(), ["/moved"]);
}
