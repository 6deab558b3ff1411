//! Commands on Windows. There is no sandbox, and a job object does a supervisor's work: it ends with its last handle.
#![allow(unsafe_code)]

use std::{
    env,
    fs::File,
    io,
    io::Read,
    os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle},
    path::PathBuf,
    process::Stdio,
    ptr::{null, null_mut},
    sync::LazyLock,
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use reasonix_base::programs::find_program;
use reasonix_proto::{Environment, authority::Confinement};
use tokio::{
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command},
    time::sleep,
};
use windows_sys::Win32::{
    Foundation::HANDLE,
    System::{
        JobObjects::{
            AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_ACTIVE_PROCESS, JOB_OBJECT_LIMIT_JOB_MEMORY,
            JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_BASIC_PROCESS_ID_LIST, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
            JobObjectBasicProcessIdList, JobObjectExtendedLimitInformation, QueryInformationJobObject,
            SetInformationJobObject, TerminateJobObject,
        },
        Pipes::{CreatePipe, PeekNamedPipe},
        Threading::{CREATE_NO_WINDOW, CREATE_SUSPENDED},
    },
};

use crate::{
    launch::{CommandExit, ExceededLimit, LaunchError, LaunchRequest, Program, locate_program},
    policy::SandboxPolicy,
    settings::ResourceLimits,
};

/// How often a pipe or a job is looked at, since neither an anonymous pipe nor a job can be awaited.
const POLL_INTERVAL: Duration = Duration::from_millis(15);
const PIPE_BYTES: u32 = 1 << 20;

#[link(name = "ntdll")]
unsafe extern "system" {
    /// Resumes a whole process. `ResumeThread` will not do, as `std` gives no handle to a child's first thread.
    fn NtResumeProcess(process: HANDLE) -> i32;
}

/// The runner, which Windows does not have.
pub mod runner {
    /// Whether this process was started to be a runner, which on Windows it never was.
    pub fn is_this_process() -> bool {
        false
    }

    /// Must not be called, since [`is_this_process`] is never true.
    pub fn serve() -> std::process::ExitCode {
        unreachable!("no process is a runner here")
    }
}

/// Git's filters, which nothing can confine on Windows.
pub mod confined_filter {
    use std::{io, path::PathBuf, process::Command};

    use crate::{launch::LaunchError, policy::SandboxPolicy};

    /// The filters of one run of git, and what they would run with.
    pub struct ConfinedFilters {
        /// Each filter's command line.
        pub lines: Vec<String>,
        /// What would confine them.
        pub policy: SandboxPolicy,
        /// Their working folder.
        pub folder: PathBuf,
        /// Their whole environment.
        pub env: reasonix_proto::Environment,
    }

    impl ConfinedFilters {
        /// Always fails, since there is no sandbox.
        pub fn prepare(&self, _: &mut Command) -> io::Result<String> {
            Err(LaunchError::NoSandbox.into())
        }
    }

    /// Always `None`, since no process is started to be a filter.
    pub fn run_if_asked() -> Option<std::process::ExitCode> {
        None
    }
}

/// Whether overlays can be mounted, which on Windows they cannot.
pub fn can_overlay(_: &std::path::Path) -> bool {
    false
}

/// Always empty, since no worktree is mounted on Windows.
pub fn with_worktree_mounted(_: &crate::WorktreeView, _: &std::path::Path) -> io::Result<Vec<std::ffi::OsString>> {
    Ok(Vec::new())
}

/// The same as [`script`], since there is never a wrapper on Windows.
pub fn wrapped_script(_: Vec<std::ffi::OsString>, line: &str, env: &Environment) -> Command {
    script(line, env)
}

/// The strongest sandbox that works on this machine, which on Windows is none.
pub fn available() -> Confinement {
    Confinement::None
}

/// Turns a Win32 `BOOL` into a result.
fn checked(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// The shell for commands: `REASONIX_SHELL`, else Git's bash, else PowerShell. The `bash` on the `PATH` is passed over,
/// because it usually starts WSL.
static SHELL: LazyLock<PathBuf> = LazyLock::new(|| {
    let find = |name: &str| find_program(name, env::var_os("PATH").as_deref());
    let named = env::var("REASONIX_SHELL").ok().map(|name| find(&name).unwrap_or(name.into()));
    let git_bash = || find("git")?.ancestors().map(|folder| folder.join(r"bin\bash.exe")).find(|bash| bash.is_file());
    named.or_else(git_bash).or_else(|| find("pwsh")).or_else(|| find("powershell")).unwrap_or("cmd.exe".into())
});

/// The name of the shell that commands get, if that is not bash.
pub fn other_shell() -> Option<&'static str> {
    match SHELL.file_stem()?.to_string_lossy().to_lowercase().as_str() {
        "cmd" => Some("cmd"),
        "pwsh" | "powershell" => Some("PowerShell"),
        _ => None,
    }
}

/// The command that runs `line` in the system's shell, with `env` as its whole environment.
///
/// Each shell splits its arguments in its own way, so `line` is passed in a form that needs no quoting.
pub fn script(line: &str, env: &Environment) -> Command {
    let mut command = Command::new(&*SHELL);
    command.env_clear().envs(env).creation_flags(CREATE_NO_WINDOW);
    match other_shell() {
        None => command.args(["-c", r#"eval "$REASONIX_COMMAND""#]).env("REASONIX_COMMAND", line),
        Some("cmd") => command.raw_arg(format!("/d /s /c \"{line}\"")),
        Some(_) => {
            let script = format!(
                "$ProgressPreference = 'SilentlyContinue'; [Console]::OutputEncoding = [Text.UTF8Encoding]::new()\n\
                 {line}\nif (-not $?) {{ exit $(if ($LASTEXITCODE) {{ $LASTEXITCODE }} else {{ 1 }}) }}"
            );
            let encoded = BASE64_STANDARD.encode(script.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
            command.args(["-NoProfile", "-NonInteractive", "-OutputFormat", "Text", "-EncodedCommand", &encoded])
        }
    };
    command
}

/// A process and all that it starts. Dropping the group ends them all, and so does the daemon's death.
pub struct ProcessGroup {
    /// The process that was started.
    pub leader: Child,
    job: OwnedHandle,
}

impl ProcessGroup {
    /// Starts `command` as the leader of a new group.
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        // Suspended, so that it starts nothing before it is in the job.
        let leader = command.creation_flags(CREATE_SUSPENDED | CREATE_NO_WINDOW).kill_on_drop(true).spawn()?;
        let process = leader.raw_handle().ok_or(io::ErrorKind::NotFound)?;
        // SAFETY: the job's handle is checked before it is owned, `leader` keeps `process` open, and `limits` is of the
        // size that is given.
        unsafe {
            let job = CreateJobObjectW(null(), null());
            checked((!job.is_null()).into())?;
            let job = OwnedHandle::from_raw_handle(job);
            let size = size_of_val(&limits) as u32;
            checked(SetInformationJobObject(
                job.as_raw_handle(),
                JobObjectExtendedLimitInformation,
                (&raw const limits).cast(),
                size,
            ))?;
            checked(AssignProcessToJobObject(job.as_raw_handle(), process))?;
            checked((NtResumeProcess(process) >= 0).into())?;
            Ok(Self { leader, job })
        }
    }

    fn set_limits(&self, ResourceLimits { memory_bytes, processes }: ResourceLimits) -> io::Result<()> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags =
            JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_JOB_MEMORY | JOB_OBJECT_LIMIT_ACTIVE_PROCESS;
        limits.BasicLimitInformation.ActiveProcessLimit = processes;
        limits.JobMemoryLimit = memory_bytes.try_into().unwrap_or(usize::MAX);
        let (job, size) = (self.job.as_raw_handle(), size_of_val(&limits) as u32);
        // SAFETY: `limits` is of the size that is given.
        checked(unsafe {
            SetInformationJobObject(job, JobObjectExtendedLimitInformation, (&raw const limits).cast(), size)
        })
    }

    fn is_empty(&self) -> bool {
        let mut list = JOBOBJECT_BASIC_PROCESS_ID_LIST::default();
        let job = self.job.as_raw_handle();
        let size = size_of_val(&list) as u32;
        // SAFETY: `list` is of the size that is given. With too many processes for it, the call fails.
        let listed = unsafe {
            QueryInformationJobObject(job, JobObjectBasicProcessIdList, (&raw mut list).cast(), size, null_mut())
        };
        listed != 0 && list.NumberOfProcessIdsInList == 0
    }
}

/// Starts one session's commands, which on Windows are never confined.
#[derive(Default)]
pub struct SessionSandbox {
    limits: std::sync::Mutex<Option<ResourceLimits>>,
}

/// A loopback of a session's own, which Windows does not have.
#[derive(Clone)]
pub struct Loopback {
    /// It is cancelled when the loopback is gone.
    pub ended: tokio_util::sync::CancellationToken,
    never: std::convert::Infallible,
}

impl PartialEq for Loopback {
    fn eq(&self, _: &Self) -> bool {
        match self.never {}
    }
}

#[expect(missing_docs, reason = "none of these can be called")]
impl Loopback {
    pub async fn listen(&self, _: std::net::SocketAddr) -> io::Result<tokio::net::TcpListener> {
        match self.never {}
    }

    pub async fn connect(&self, _: std::net::SocketAddr) -> io::Result<tokio::net::TcpStream> {
        match self.never {}
    }

    pub async fn listening_ports(&self) -> Vec<u16> {
        match self.never {}
    }
}

/// Whether the sandbox can keep commands to the daemon's proxy. Windows has none.
pub fn can_limit_ports() -> bool {
    false
}

/// Nothing that a user could change keeps bubblewrap from Windows.
pub fn bubblewrap_obstacle() -> Option<&'static crate::BubblewrapObstacle> {
    None
}

/// Does nothing, as Windows has job objects instead.
pub fn use_delegated_cgroup() {}

/// A running command. Dropping it ends its whole process tree.
pub struct RunningCommand {
    /// What the command prints.
    pub output: CommandOutput,
    /// Tells when the command has ended, and can end it.
    pub supervisor: CommandSupervisor,
}

/// A running program that the daemon talks to through pipes. Dropping it ends its whole process tree.
pub struct PipedProgram {
    /// The program's standard input.
    pub stdin: ChildStdin,
    /// The program's standard output.
    pub stdout: ChildStdout,
    /// The program's standard error.
    pub stderr: ChildStderr,
    /// Tells when the program has ended, and can end it.
    pub supervisor: CommandSupervisor,
}

/// The daemon's handle on the job that holds one command. Dropping it ends the command's process tree.
pub struct CommandSupervisor {
    group: ProcessGroup,
    has_reported: bool,
    is_killed: bool,
}

impl SessionSandbox {
    /// Fails, since nothing here can confine a command.
    pub async fn loopback(&self, _: &SandboxPolicy) -> io::Result<Loopback> {
        Err(LaunchError::NoSandbox.into())
    }

    /// Sets the most that each command may use, which its job object enforces.
    pub fn set_limits(&self, limits: ResourceLimits) {
        *reasonix_base::lock(&self.limits) = Some(limits);
    }

    /// Always `None`: at a limit, Windows refuses a program more memory or another process, and the program says so.
    pub fn exceeded_limit(&self) -> Option<ExceededLimit> {
        None
    }

    /// Always `None`, as Windows kills no process at a limit.
    pub fn limit_enforced_by_kernel(&self) -> Option<ExceededLimit> {
        None
    }

    /// Does nothing, as there is no runner to let go.
    pub async fn release(&self) {}

    /// Starts a command. It is an error to give a `policy`, since nothing here could enforce it.
    pub async fn start(&self, launch: &LaunchRequest, policy: Option<&SandboxPolicy>) -> io::Result<RunningCommand> {
        if policy.is_some() {
            return Err(LaunchError::NoSandbox.into());
        }
        let (mut source, mut sink) = (null_mut(), null_mut());
        // SAFETY: the handles are owned only once the call has made them.
        let (source, sink) = unsafe {
            checked(CreatePipe(&mut source, &mut sink, null(), PIPE_BYTES))?;
            (File::from_raw_handle(source), File::from_raw_handle(sink))
        };
        let supervisor =
            CommandSupervisor::start(command(launch)?.stdin(Stdio::null()).stdout(sink.try_clone()?).stderr(sink))?;
        if let Some(limits) = *reasonix_base::lock(&self.limits) {
            supervisor.group.set_limits(limits)?;
        }
        Ok(RunningCommand { output: CommandOutput(source), supervisor })
    }
}

/// Starts a program that the daemon talks to. Like a command, it cannot outlive the daemon.
pub async fn start_piped(launch: &LaunchRequest) -> io::Result<PipedProgram> {
    let mut supervisor =
        CommandSupervisor::start(command(launch)?.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let leader = &mut supervisor.group.leader;
    match (leader.stdin.take(), leader.stdout.take(), leader.stderr.take()) {
        (Some(stdin), Some(stdout), Some(stderr)) => Ok(PipedProgram { stdin, stdout, stderr, supervisor }),
        _ => Err(io::ErrorKind::BrokenPipe.into()),
    }
}

fn command(LaunchRequest { program, folder, env }: &LaunchRequest) -> io::Result<Command> {
    let mut command = match program {
        Program::Shell(line) => script(line, env),
        Program::Exec(name, arguments) => {
            let mut command = Command::new(locate_program(name, folder, env)?);
            command.args(arguments).env_clear().envs(env);
            command
        }
    };
    command.current_dir(folder);
    Ok(command)
}

impl CommandSupervisor {
    fn start(command: &mut Command) -> io::Result<Self> {
        Ok(Self { group: ProcessGroup::start(command)?, has_reported: false, is_killed: false })
    }

    /// The first call waits for the command's first process, and says how it ended. The next waits until every process
    /// that the command started is gone too, and returns `None`.
    pub async fn report(&mut self) -> Option<CommandExit> {
        let status = self.group.leader.wait().await.ok()?;
        if !self.has_reported {
            self.has_reported = true;
            return Some(match status.code() {
                Some(code) if !self.is_killed => CommandExit::Code(code),
                _ => CommandExit::Signal(9),
            });
        }
        while !self.group.is_empty() {
            sleep(POLL_INTERVAL).await;
        }
        None
    }

    /// Starts ending the process tree. [`Self::report`] tells when it has ended.
    pub async fn kill(&mut self) {
        self.is_killed = true;
        // SAFETY: the handle is open for as long as `self` lives.
        unsafe { TerminateJobObject(self.group.job.as_raw_handle(), 1) };
    }
}

/// A command's stdout and stderr, as one stream.
pub struct CommandOutput(File);

impl CommandOutput {
    /// Waits for output, and returns how many bytes were read. That is 0 at the end of the stream.
    pub async fn read(&mut self, buffer: &mut [u8]) -> usize {
        while self.bytes_waiting() == Some(0) {
            sleep(POLL_INTERVAL).await;
        }
        tokio::task::yield_now().await;
        self.read_what_is_there(buffer)
    }

    /// Reads the output that is there already, without waiting.
    pub fn read_what_is_there(&mut self, buffer: &mut [u8]) -> usize {
        if self.bytes_waiting().is_some_and(|bytes| bytes > 0) { self.0.read(buffer).unwrap_or(0) } else { 0 }
    }

    /// How many bytes can be read now, or `None` once the pipe is closed.
    fn bytes_waiting(&self) -> Option<u32> {
        let mut bytes = 0;
        // SAFETY: it is given no buffer, and writes only the count.
        checked(unsafe { PeekNamedPipe(self.0.as_raw_handle(), null_mut(), 0, null_mut(), &mut bytes, null_mut()) })
            .ok()?;
        Some(bytes)
    }
}
