//! Tells a goal's changes to its tests from its other changes, so that the host can run the check with either alone.
//!
//! "Tests" here are all that decides what a check tests: test files, tests inside Rust source, the check's own scripts
//! and the runner's config. Taking too much for a test costs only a further run, since honest work passes that run.

mod added_cases;
mod counts;
mod paths;
mod runner_settings;
mod rust_source;
#[cfg(test)]
mod tests;

pub use counts::count_tests;
use paths::FileRole;
pub use paths::{CheckLine, is_test_path};
use reasonix_proto::verdict::ChangeSurvey;
use rust_source::RustSource;

/// A file's bytes and its mode, or `None` where there is no file.
pub type FileContent = Option<(Vec<u8>, u32)>;

/// A file that a goal has changed.
#[derive(Debug, Clone)]
pub struct ChangedFile {
    /// Its path from the workspace's root.
    pub path: String,
    /// What it was at the goal's start. It need only be given where [`CheckLine::may_hold_tests`].
    pub before: FileContent,
    /// What it is now, under the same condition.
    pub after: FileContent,
}

/// A goal's changes, split into those to tests and the rest.
#[derive(Debug, Default)]
pub struct TestChanges {
    /// What is logged of them.
    pub survey: ChangeSurvey,
    /// The writes that give the goal's result the tests of its start.
    pub to_hold_tests: Vec<(String, FileContent)>,
    /// The writes that give the start the tests of the goal's result.
    pub to_add_tests: Vec<(String, FileContent)>,
}

/// The text of both versions of a file, where a version that does not exist is empty.
struct BothTexts<'a> {
    before: &'a str,
    after: &'a str,
}

impl ChangedFile {
    /// `None` if either version is not UTF-8.
    fn texts(&self) -> Option<BothTexts<'_>> {
        fn text(content: &FileContent) -> Option<&str> {
            content.as_ref().map_or(Some(""), |(bytes, _)| str::from_utf8(bytes).ok())
        }
        Some(BothTexts { before: text(&self.before)?, after: text(&self.after)? })
    }
}

fn with_text(content: &FileContent, text: String) -> FileContent {
    content.as_ref().map(|(_, mode)| (text.into_bytes(), *mode))
}

impl TestChanges {
    /// Sorts every file that a goal has changed.
    pub fn of(files: &[ChangedFile], check: &CheckLine) -> Self {
        let mut changes = Self::default();
        let mut rust_files = Vec::new();
        for file in files {
            match (check.role_of(&file.path), file.texts()) {
                (FileRole::Test, _) => changes.add_test_file(file, check),
                // A script that the goal was to write cannot be taken away.
                (FileRole::CheckScript, _) if file.before.is_none() => changes.add_new_tests(file, file.after.clone()),
                (FileRole::CheckScript | FileRole::RunnerConfig, _) => changes.add_whole_file(file),
                (FileRole::Manifest, Some(texts)) => changes.add_manifest(file, &texts),
                (FileRole::RustSource, Some(BothTexts { before, after })) => {
                    rust_files.push((file, RustSource::parse(before), RustSource::parse(after)))
                }
                (FileRole::Manifest, None) => changes.add_whole_file(file),
                (FileRole::RustSource, None) | (FileRole::Other, _) => changes.survey.has_other_changes = true,
            }
        }
        changes.add_rust_files(&rust_files);
        changes.survey.changed_tests.sort();
        changes
    }

    fn add_new_tests(&mut self, file: &ChangedFile, content: FileContent) {
        self.survey.has_new_tests = true;
        self.to_add_tests.push((file.path.clone(), content));
    }

    fn add_whole_file(&mut self, file: &ChangedFile) {
        self.survey.changed_tests.push(file.path.clone());
        self.to_hold_tests.push((file.path.clone(), file.before.clone()));
        self.add_new_tests(file, file.after.clone());
    }

    fn add_test_file(&mut self, file: &ChangedFile, check: &CheckLine) {
        let only_adds = match (&file.before, &file.after, file.texts()) {
            (None, _, texts) => texts.is_none_or(|texts| !added_cases::takes_over_runner(texts.after)),
            (Some(_), Some(_), Some(texts)) => added_cases::only_adds_cases(texts.before, texts.after),
            (Some(_), ..) => false,
        };
        if !only_adds {
            return self.add_whole_file(file);
        }
        // A new test may need a helper that is taken back, so it goes too, unless the check cannot run without it.
        if file.before.is_some() || !check.names(&file.path) {
            self.to_hold_tests.push((file.path.clone(), file.before.clone()));
        }
        self.add_new_tests(file, file.after.clone());
    }

    /// Only the runner's settings in such a file are taken back, so that the goal's new dependencies stay.
    fn add_manifest(&mut self, file: &ChangedFile, BothTexts { before, after }: &BothTexts) {
        let Some(mixed) = runner_settings::compare(&file.path, before, after) else {
            self.survey.has_other_changes = true;
            return;
        };
        self.survey.has_other_changes |= mixed.has_other_changes;
        self.survey.changed_tests.push(file.path.clone());
        if file.after.is_none() {
            return self.to_hold_tests.push((file.path.clone(), file.before.clone()));
        }
        let held = mixed.new_with_old_settings.and_then(|text| with_text(&file.after, text));
        self.to_hold_tests.push((file.path.clone(), held));
        if file.before.is_some() {
            self.add_new_tests(file, with_text(&file.before, mixed.old_with_new_settings));
        }
    }

    /// They are looked at together, because a test that has only moved to another file has not changed.
    fn add_rust_files(&mut self, files: &[(&ChangedFile, RustSource, RustSource)]) {
        let old_tests = rust_source::fingerprints(files.iter().map(|(_, before, _)| before));
        let new_tests = rust_source::fingerprints(files.iter().map(|(_, _, after)| after));
        for (file, before, after) in files {
            self.survey.has_other_changes |= !before.has_same_code_as(after);
            if before.has_same_tests_as(after) {
                continue;
            }
            if before.has_tests_changed_in(after, &new_tests) {
                self.survey.changed_tests.push(file.path.clone());
            }
            if file.after.is_some() {
                let held = after.with_tests_of(before, &old_tests, &new_tests);
                self.to_hold_tests.push((file.path.clone(), with_text(&file.after, held)));
            }
            match (&file.before, &file.after) {
                (Some(_), Some(_)) => {
                    let text = before.with_tests_of(after, &new_tests, &old_tests);
                    self.add_new_tests(file, with_text(&file.before, text));
                }
                (None, _) => self.survey.has_tests_in_new_source = true,
                (_, None) => {}
            }
        }
    }
}
