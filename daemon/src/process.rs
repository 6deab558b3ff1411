//! The daemon as a process: one per home, from its start to a clean stop.

use std::{
    fs::{File, TryLockError},
    io,
    io::Write,
    process::ExitCode,
    time::{Duration, Instant},
};

use reasonix_config::keyring;
use reasonix_proto::{
    Code, Problem, VERSION,
    socket::{Client, Places, create_private_dir},
};
use reasonix_store::Store;
use tokio_util::sync::CancellationToken;

use crate::{logging, platform, rpc, scheduler::Scheduler};

/// How long sessions get to record where they stopped.
const STOP_GRACE: Duration = Duration::from_secs(5);

/// Does the job of this process if a daemon has started it as a helper: a sandbox's runner, one of git's filters, or the keyring's client.
///
/// Call it first thing, before any thread is started or memory is taken, since each session has a runner that forks.
pub fn run_if_helper() -> Option<ExitCode> {
    let runner = reasonix_sandbox::runner::is_this_process().then(reasonix_sandbox::runner::serve);
    runner
        .or_else(reasonix_sandbox::confined_filter::run_if_asked)
        .or_else(|| keyring::is_this_process().then(keyring::serve))
}

/// Runs the daemon until it is told to stop. Call it before any thread is started.
pub fn run() -> ExitCode {
    let inherited = platform::prepare();
    // Reading the umask changes it for a moment, which is harmless only while there is one thread.
    reasonix_proto::umask();
    let workers = std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 4);
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build();
    let result = runtime.map_err(Problem::internal).and_then(|runtime| {
        let result = runtime.block_on(serve(inherited));
        runtime.shutdown_background();
        result
    });
    let Err(Problem { message, hint, .. }) = result else { return ExitCode::SUCCESS };
    // Whoever started us may be gone.
    let _ = writeln!(io::stderr(), "error: {message}\nhint: {hint}");
    ExitCode::FAILURE
}

async fn serve(inherited: platform::InheritedSocket) -> Result<(), Problem> {
    let places = Places::find()?;
    create_private_dir(&places.data).map_err(|error| {
        let hint = "Fix that folder, or set REASONIX_HOME to one that you can write to.";
        Problem::new(Code::Storage, format!("cannot use {}: {error}", places.data.display()), hint)
    })?;
    Store::check_format(&places.data)?;
    // The lock is held until the process ends, so that the next daemon never meets this one's open files.
    let lock = &*Box::leak(Box::new(take_lock(&places, &inherited).await?));
    let served = serve_with_lock(places, inherited).await;
    let _ = lock.set_len(0);
    // This lets the last answers, such as the one to `daemon.stop`, reach their clients.
    tokio::time::sleep(Duration::from_millis(20)).await;
    served
}

async fn serve_with_lock(places: Places, inherited: platform::InheritedSocket) -> Result<(), Problem> {
    logging::start(places.log_file());

    let stopping = CancellationToken::new();
    platform::stop_on_signals(stopping.clone()).map_err(Problem::internal)?;
    reasonix_sandbox::use_delegated_cgroup();
    let store = Store::open(&places.data)?;
    tracing::info!(version = VERSION, pid = std::process::id(), after_crash = store.crashed, "started");
    let listener = platform::listen(&places.socket, inherited).map_err(|error| {
        let message = format!("cannot listen on {}: {error}", places.socket.display());
        Problem::new(Code::Storage, message, "Fix that folder, or set REASONIX_HOME to one on a local disk.")
    })?;
    let scheduler = Scheduler::start(places, store, stopping.clone()).await;

    platform::announce_readiness();
    stopping.run_until_cancelled(rpc::serve(listener, &scheduler)).await;
    match tokio::time::timeout(STOP_GRACE, scheduler.stop()).await {
        Ok(()) => tracing::info!("stopped"),
        Err(_) => tracing::warn!("stopped with sessions still at work; they recover at the next start"),
    }
    Ok(())
}

/// Becomes this home's one daemon. A holder of the lock that does not answer is starting or stopping, and is waited for.
async fn take_lock(places: &Places, inherited: &platform::InheritedSocket) -> Result<File, Problem> {
    let path = places.lock_file();
    let failed = |error| reasonix_base::errors::storage_problem(&path, error);
    let file = File::options().create(true).write(true).truncate(false).open(&path).map_err(failed)?;
    let deadline = Instant::now() + STOP_GRACE * 2;
    loop {
        match file.try_lock() {
            Ok(()) => {
                // A full disk must not stop the start.
                let _ = file.set_len(0).and_then(|()| writeln!(&file, "{}", std::process::id()));
                return Ok(file);
            }
            Err(TryLockError::Error(error)) => return Err(failed(error)),
            Err(TryLockError::WouldBlock) => {}
        }
        // With an inherited socket, it would be this daemon's own that answered.
        if !inherited.is_there() && Client::connect(&places.socket).await.is_ok() || Instant::now() > deadline {
            let pid = std::fs::read_to_string(&path).unwrap_or_default();
            let message = format!("a daemon is already running for {}", places.data.display());
            let hint =
                format!("Stop it with `rx daemon stop`, or if that cannot reach it, with `kill {}`.", pid.trim());
            return Err(Problem::new(Code::WrongState, message, hint));
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
