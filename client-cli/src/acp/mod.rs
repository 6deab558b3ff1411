//! `rx acp`: the Agent Client Protocol, for editors. It translates, and decides nothing.

mod call;
mod content;
mod forwarder;
mod options;
mod permission;
mod thread;
mod turn;

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use agent_client_protocol::{
    Agent, Error, JsonRpcResponse, Stdio, on_receive_notification, on_receive_request,
    schema::ProtocolVersion,
    v1::{Responder, schema as acp},
};
use reasonix_proto::{
    Code, Problem, SessionId, SessionView, VERSION,
    growing::ListEntry,
    method::{EntryByEntry, SessionCreate, SessionGet, SessionList, WorkspaceGet},
};
use thread::{EditorConnection, EditorThread, lock};

use crate::{destination, exit::Exit, link::DaemonLink, view, view::text};

/// How many sessions a page of `session/list` has.
const PAGE: usize = 100;

/// The sessions that the editor has open.
struct OpenThreads {
    link: Arc<DaemonLink>,
    open: Mutex<HashMap<SessionId, Arc<EditorThread>>>,
}

/// Handlers return at once and answer from a task, since the next message is not read until they do.
pub async fn serve() -> Result<Exit, Problem> {
    let threads = Arc::new(OpenThreads { link: Arc::new(DaemonLink::open().await?), open: Mutex::default() });
    let served = Agent
        .v1()
        .name("rx")
        .on_receive_request(
            async |request: acp::InitializeRequest, answer, _| answer.respond(initialize_response(&request)),
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::NewSessionRequest, answer, editor| {
                tokio::spawn(threads.clone().create(request, answer, editor));
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::LoadSessionRequest, answer, editor| {
                tokio::spawn(threads.clone().load(request, answer, editor));
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::ListSessionsRequest, answer, _| {
                respond_from_task(answer, threads.clone().list(request))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::PromptRequest, answer, _| {
                let turn = threads.find(&request.session_id).map(|thread| thread.prompt(request.prompt));
                respond_from_task(answer, async { turn?.await.map(acp::PromptResponse::new) })
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::SetSessionModeRequest, answer, _| {
                let thread = threads.find(&request.session_id);
                respond_from_task(answer, async move {
                    thread?.set(options::MODE, &request.mode_id.0).await.map(|_| acp::SetSessionModeResponse::new())
                })
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::SetSessionConfigOptionRequest, answer, _| {
                let thread = threads.find(&request.session_id);
                let value = request.value.as_value_id().map(ToString::to_string).unwrap_or_default();
                respond_from_task(answer, async move {
                    thread?.set(&request.config_id.0, &value).await.map(acp::SetSessionConfigOptionResponse::new)
                })
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async |cancel: acp::CancelNotification, _| {
                if let Ok(thread) = threads.find(&cancel.session_id) {
                    thread.cancel();
                }
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_to(Stdio::new())
        .await;
    let left: Vec<_> = lock(&threads.open).drain().map(|(_, thread)| thread).collect();
    let tidy = futures_util::future::join_all(left.iter().map(|thread| thread.leave()));
    let _ = tokio::time::timeout(std::time::Duration::from_secs(2), tidy).await;
    // It is no failure if an editor leaves without reading our last messages.
    if let Err(error) = served {
        view::warn(&format!("the link to the editor closed: {error}"));
    }
    Ok(Exit::Done)
}

fn initialize_response(request: &acp::InitializeRequest) -> acp::InitializeResponse {
    // The editor adds these arguments to the command that it starts the agent with.
    let setup = acp::AuthMethodTerminal::new("setup", "Choose a model").args(vec!["--setup".into()]);
    let can_set_up = request.client_capabilities.auth.terminal && destination::host().is_none();
    let capabilities = acp::AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(acp::PromptCapabilities::new().image(true).embedded_context(true))
        .mcp_capabilities(acp::McpCapabilities::new().http(true).sse(true))
        .session_capabilities(acp::SessionCapabilities::new().list(acp::SessionListCapabilities::new()));
    let title = destination::host().map_or("reasonixd".into(), |host| format!("reasonixd on {host}"));
    acp::InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(capabilities)
        .auth_methods(Vec::from_iter(can_set_up.then_some(acp::AuthMethod::Terminal(setup))))
        .agent_info(acp::Implementation::new("reasonixd", VERSION).title(title))
}

fn respond_from_task<T: JsonRpcResponse>(
    answer: Responder<T>,
    work: impl Future<Output = Result<T, Problem>> + Send + 'static,
) -> Result<(), Error> {
    tokio::spawn(async { answer.respond_with_result(work.await.map_err(acp_error)) });
    Ok(())
}

fn acp_error(Problem { code, message, hint }: Problem) -> Error {
    let code = match code {
        Code::InvalidParams | Code::Limit => acp::ErrorCode::InvalidParams,
        Code::NotFound => acp::ErrorCode::ResourceNotFound,
        _ => acp::ErrorCode::InternalError,
    };
    Error::new(code, format!("{message}. {}", text::hint(&hint)).trim_end())
}

/// The folder to work in: `--dir` if it was given, since the editor's own folder may not exist on another machine.
fn workspace(of_editor: PathBuf) -> Result<PathBuf, Problem> {
    if destination::given_folder().is_some() { destination::working_folder() } else { Ok(of_editor) }
}

impl OpenThreads {
    fn find(&self, id: &acp::SessionId) -> Result<Arc<EditorThread>, Problem> {
        let closed = || Problem::new(Code::NotFound, format!("session {id} is not open"), "Load it first.");
        lock(&self.open).get(&id.0.parse()?).cloned().ok_or_else(closed)
    }

    async fn open(
        &self,
        view: SessionView,
        servers: &[acp::McpServer],
        editor: EditorConnection,
    ) -> Result<Arc<EditorThread>, Problem> {
        let thread = EditorThread::open(self.link.clone(), editor, view, servers).await?;
        if let Some(earlier) = lock(&self.open).insert(thread.id, thread.clone()) {
            earlier.stop_following();
        }
        Ok(thread)
    }

    async fn create(
        self: Arc<Self>,
        request: acp::NewSessionRequest,
        answer: Responder<acp::NewSessionResponse>,
        editor: EditorConnection,
    ) {
        let opened = async {
            let create = SessionCreate {
                add_dirs: destination::added_folders(),
                workspace: workspace(request.cwd)?,
                env: destination::environment(),
                ..Default::default()
            };
            let thread = self.open(self.link.call(create).await?, &request.mcp_servers, editor).await?;
            Ok((thread.options().await?, thread))
        };
        match opened.await {
            Ok(((modes, options), thread)) => {
                let _ = answer
                    .respond(acp::NewSessionResponse::new(thread.id.to_string()).modes(modes).config_options(options));
                // An editor drops what it is told of a session that it does not yet know.
                thread.resume();
            }
            Err(problem) => drop(answer.respond_with_error(acp_error(problem))),
        }
    }

    async fn load(
        self: Arc<Self>,
        request: acp::LoadSessionRequest,
        answer: Responder<acp::LoadSessionResponse>,
        editor: EditorConnection,
    ) {
        let opened = async {
            let view = self.link.call(SessionGet { id: request.session_id.0.parse()? }).await?;
            let (past, thread) = (view.overview().seq, self.open(view, &request.mcp_servers, editor).await?);
            thread.replay(past).await?;
            Ok((thread.options().await?, thread))
        };
        match opened.await {
            Ok(((modes, options), thread)) => {
                let _ = answer.respond(acp::LoadSessionResponse::new().modes(modes).config_options(options));
                thread.resume();
            }
            Err(problem) => drop(answer.respond_with_error(acp_error(problem))),
        }
    }

    async fn list(self: Arc<Self>, request: acp::ListSessionsRequest) -> Result<acp::ListSessionsResponse, Problem> {
        let sessions = self.link.call(EntryByEntry(SessionList {})).await?;
        let mut sessions: Vec<SessionView> = sessions.into_iter().filter_map(ListEntry::known).collect();
        sessions
            .retain(|view| view.overview().parent.is_none() && (view.overview().turns > 0 || view.goal().is_some()));
        if let Some(folder) = request.cwd.clone() {
            let root = self.link.call(WorkspaceGet { workspace: workspace(folder)?, env: None }).await?.workspace;
            sessions.retain(|view| view.overview().workspace == root);
        }
        sessions.sort_by_key(|view| std::cmp::Reverse(view.overview().updated));
        let wrong = |_| Problem::new(Code::InvalidParams, "that is not a cursor", "Give the last page's `nextCursor`.");
        let first: usize = request.cursor.as_deref().map_or(Ok(0), str::parse).map_err(wrong)?;
        let describe = |view: &SessionView| {
            let kind = view.goal().map(|goal| format!("[goal, {}] ", goal.standing)).unwrap_or_default();
            acp::SessionInfo::new(view.id().to_string(), request.cwd.as_ref().unwrap_or(&view.overview().workspace))
                .title(kind + &text::one_line(view.title(), 100))
                .updated_at(view.overview().updated.to_string())
        };
        let next = Some(first.saturating_add(PAGE)).filter(|next| *next < sessions.len()).map(|next| next.to_string());
        Ok(acp::ListSessionsResponse::new(sessions.iter().skip(first).take(PAGE).map(describe).collect())
            .next_cursor(next))
    }
}
