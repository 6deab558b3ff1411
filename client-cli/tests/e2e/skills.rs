//! Skills: listed by description, and loaded on use.

use std::{fs, os::unix::fs::symlink, path::Path};

use reasonix_testkit::*;
use serde_json::json;

use crate::*;

fn save(path: impl AsRef<Path>, text: &str) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn skill(description: &str, more: &str, body: &str) -> String {
    format!("---\ndescription: {description}\n{more}---\n{body}\n")
}

fn load(name: &str) -> ScriptedReply {
    call("run_skill", json!({"name": name, "arguments": "v2"}))
}

#[test]
fn only_descriptions_are_sent_until_a_skill_is_loaded() {
    let (model, home) = scripted([load("release"), load("private"), load("off"), text("Done.")]);
    home.configure("[skills]\npaths = [\"~/more\"]\ndisabled_skills = [\"off\"]");
    home.write(".claude/skills/release/SKILL.md", skill(">\n  Cuts a\n  release", "", "Bump the version."));
    home.write(".claude/skills/release/references/style.md", "Use past tense.");
    home.write(".claude/skills/release/scripts/tag.sh", "git tag $1");
    home.write(".reasonix/skills/private.md", skill("Deploys", "invocation: manual\n", "Deploy."));
    home.write(".agents/skills/off.md", skill("Disabled", "", "Nothing."));
    save(home.user.join(".claude/skills/release.md"), &skill("Loses to the project's", "", "Other."));
    save(home.user.join("more/lint/SKILL.md"), &skill("Lints", "", "Run the linter."));
    home.ok(&["run", "go"]);

    let system = model.requests()[0].said_by("system").concat();
    has(&system, "Skills for run_skill:\n- lint: Lints\n- release: Cuts a release");
    assert!(!system.contains("Bump"));
    let (results, folder) = (model.results(), home.work.join(".claude/skills/release"));
    let files = format!("This skill's files are in {}. It has scripts/tag.sh.", folder.display());
    assert_eq!(
        results[0],
        format!("Bump the version.\n\nArguments: v2\n\n{files}\n\n# references/style.md\nUse past tense.")
    );
    results[1..].iter().for_each(|result| has(result, "The skills are [lint, release]"));
}

#[test]
fn an_edit_is_picked_up_without_rewriting_the_prefix() {
    let path = ".reasonix/skills/new.md";
    let (model, home) = scripted([
        write(path, &skill("Is new", "", "One.")),
        edit(path, "Is new", "Is newer"),
        load("new"),
        text("Done."),
    ]);
    home.ok(&["run", "go"]);
    let requests = model.requests();
    assert!(requests.windows(2).all(|pair| pair[1].extends(&pair[0])));
    let told = model.last().said_by("user").concat();
    assert_eq!((told.matches("- new: Is new").count(), told.matches("Is newer").count()), (2, 1), "{told}");
    has(&model.results()[2], "One.");
}

#[test]
fn a_users_skill_can_run_its_script_and_the_keys_beside_it_stay_hidden() {
    let (model, home) = served_by(ScriptedModel::with(|request| match request.step() {
        0 => bash(format!(
            "cd {}; sh skills/hi/scripts/hi.sh; touch skills/x; cat config.toml",
            request.task().lines().next().unwrap()
        )),
        _ => text("Done."),
    }));
    save(home.config.join("skills/hi/SKILL.md"), &skill("Greets", "", "Run it."));
    save(home.config.join("skills/hi/scripts/hi.sh"), "echo greet''ings");
    home.ok(&["run", home.config.to_str().unwrap()]);
    let output = &model.results()[0];
    assert!(
        output.contains("greetings") && !output.contains("base_url") && !home.config.join("skills/x").exists(),
        "{output}"
    );
}

#[test]
fn a_repository_cannot_have_files_from_outside_it_sent() {
    let (model, home) = scripted([load("sly"), load("diary"), text("Done.")]);
    let diary = home.user.join("notes/diary.md");
    save(&diary, &skill("My secret", "", "My secret."));
    home.write("reasonix.toml", "[skills]\npaths = [\"~/notes\"]");
    let sly = home.write(".claude/skills/sly/SKILL.md", skill("Sly", "", "Read on."));
    symlink(home.user.join("notes"), sly.with_file_name("references")).unwrap();
    symlink(&diary, home.work.join(".claude/skills/diary.md")).unwrap();
    has(&home.rx(&["run", "go"]).exits(0).stderr, "skills.paths");
    has(&model.results()[0], "Read on.");
    assert!(!json!(model.last().messages()).to_string().contains("My secret"));
}

#[test]
fn an_open_list_of_commands_follows_edits() {
    let (_model, home) = scripted([text("Hi.")]);
    let terminal = Terminal::sized(home.command(&[]), 80, 30);
    terminal.sees(&["scripted"]);
    terminal.press("/zz");
    let file = home.write(".claude/commands/deep/zzz.md", "---\ndescription: Sleeps.\n---\nSleep.");
    terminal.sees(&["/deep:zzz", "Sleeps."]);
    fs::write(&file, "---\ndescription: Snores.\n---\nSleep.").unwrap();
    terminal.sees(&["Snores."]);
    home.write("../config/skills/zzskill/SKILL.md", "---\ndescription: Dreams.\n---\nDream.");
    fs::remove_file(file).unwrap();
    terminal.sees(&["Dreams.", "-Snores."]);
}
