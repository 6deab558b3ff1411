//! What an extension shows, as words. They are outside text, and not yet safe to print.

use reasonix_proto::surface::{Severity, Surface, SurfaceContent};

use super::{
    CYAN, RED, YELLOW,
    text::{one_line, safe},
};

pub struct SurfaceText {
    pub severity: Severity,
    pub heading: String,
    pub markdown: Option<String>,
    pub lines: Vec<String>,
}

pub fn text_of(Surface { extension, id, content }: &Surface) -> SurfaceText {
    let percent = |progress: &Option<f64>| progress.map(|part| format!(" {:.0}%", part * 100.0)).unwrap_or_default();
    let (severity, title, markdown, lines): (_, _, _, Vec<String>) = match content {
        SurfaceContent::Status { label, detail, severity, progress } => {
            (*severity, format!("{label}{}", percent(progress)), None, detail.iter().cloned().collect())
        }
        SurfaceContent::Notification { title, body, severity } => {
            (*severity, title.clone(), None, body.iter().cloned().collect())
        }
        SurfaceContent::Card { title, markdown, text, fields, progress, actions } => {
            let fields = fields.iter().map(|field| format!("{}: {}", field.key, field.value));
            let actions = actions.iter().map(|action| format!("→ {} ({})", action.label, action.input));
            let title = format!("{}{}", title.as_ref().unwrap_or(id), percent(progress));
            (Severity::Info, title, markdown.clone(), text.iter().cloned().chain(fields).chain(actions).collect())
        }
        SurfaceContent::Form { form, input } => {
            let fields = form.fields.iter().map(|field| field.describe());
            let lines = form.message.iter().cloned().chain(fields).chain([format!("→ {input} {}", form.pattern())]);
            (Severity::Info, form.title.as_ref().unwrap_or(id).clone(), None, lines.collect())
        }
        SurfaceContent::Unrecognised(_) => {
            (Severity::Unrecognised, "something of an unknown kind".into(), None, Vec::new())
        }
    };
    SurfaceText { severity, heading: format!("{extension}: {title}"), markdown, lines }
}

pub fn is_status(surface: &Surface) -> bool {
    matches!(surface.content, SurfaceContent::Status { .. })
}

/// A surface as coloured lines, for a stream that cannot redraw.
pub fn describe(surface: &Surface) -> String {
    let SurfaceText { severity, heading, markdown, lines } = text_of(surface);
    let style = match severity {
        Severity::Info | Severity::Unrecognised => CYAN,
        Severity::Warn => YELLOW,
        Severity::Error => RED,
    };
    let body = safe(&markdown.into_iter().chain(lines).collect::<Vec<_>>().join("\n"));
    let body: String = body.lines().map(|line| format!("    {line}\n")).collect();
    format!("{style}▪ {}{style:#}\n{body}", one_line(&heading, 200))
}
