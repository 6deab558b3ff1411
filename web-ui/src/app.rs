//! The app's files: embedded at build time, or read from a folder while working on it.

use std::{
    borrow::Cow,
    env,
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use axum::{
    extract::State,
    http::{
        StatusCode, Uri,
        header::{CACHE_CONTROL, CONTENT_TYPE},
    },
    response::{IntoResponse, Response},
};
use include_dir::{Dir, include_dir};
use reasonix_proto::{Code, Problem};

static EMBEDDED: Dir = include_dir!("$OUT_DIR/app");
const INDEX: &str = "index.html";

pub enum AppFiles {
    Embedded,
    Folder(PathBuf),
}

impl AppFiles {
    pub fn find() -> Result<Self, Problem> {
        match (env::var_os("REASONIX_WEB_APP").map(PathBuf::from), option_env!("WHY_NO_APP")) {
            (Some(folder), _) if folder.join(INDEX).is_file() => Ok(Self::Folder(folder)),
            (Some(folder), _) => Err(Problem::new(
                Code::Config,
                format!("REASONIX_WEB_APP names {}, which has no {INDEX}", folder.display()),
                "Run `npm run build` in web-ui/app and name its dist folder, or unset the variable.",
            )),
            (None, Some(why)) => Err(Problem::new(
                Code::NotFound,
                format!("this rx was built without the web app, because {why}"),
                "Install Node.js 20.19 or later with npm, and build rx again without REASONIX_WITHOUT_WEB_APP. Before a debug build, run `cargo clean -p reasonix-web`.",
            )),
            (None, None) => Ok(Self::Embedded),
        }
    }

    async fn read(&self, name: &str) -> Option<Cow<'static, [u8]>> {
        match self {
            Self::Embedded => EMBEDDED.get_file(name).map(|file| file.contents().into()),
            Self::Folder(folder) => {
                Path::new(name).components().all(|part| matches!(part, Component::Normal(_))).then_some(())?;
                tokio::fs::read(folder.join(name)).await.ok().map(Cow::Owned)
            }
        }
    }
}

pub async fn serve(State(app): State<Arc<AppFiles>>, uri: Uri) -> Response {
    let path = uri.path().trim_start_matches('/');
    // A path that names no file is one of the app's own pages.
    let name = if path.contains('.') { path } else { INDEX };
    let Some(content) = app.read(name).await else { return StatusCode::NOT_FOUND.into_response() };
    // An asset's name has the hash of its content.
    let cache = if name.starts_with("assets/") { "private, max-age=31536000, immutable" } else { "no-store" };
    let kind = mime_guess::from_path(name).first_raw().unwrap_or("application/octet-stream");
    ([(CONTENT_TYPE, kind), (CACHE_CONTROL, cache)], content).into_response()
}
