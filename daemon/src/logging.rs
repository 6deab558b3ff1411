//! The daemon's diagnostic log: two files of bounded size.

use std::{
    fs,
    fs::File,
    io,
    io::{IsTerminal, Write},
    path::PathBuf,
    sync::Mutex,
};

const MAX_BYTES: u64 = 2 << 20;

pub fn start(path: PathBuf) {
    let log = Rotating { path, echo: io::stderr().is_terminal() };
    tracing_subscriber::fmt().with_target(false).log_internal_errors(false).with_writer(Mutex::new(log)).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}\n{}", std::backtrace::Backtrace::capture())));
}

struct Rotating {
    path: PathBuf,
    /// Whether someone is watching the daemon in the foreground.
    echo: bool,
}

impl Write for Rotating {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.echo {
            io::stderr().write_all(line)?;
        }
        let mut file = File::options().create(true).append(true).open(&self.path)?;
        file.write_all(line)?;
        if file.metadata()?.len() > MAX_BYTES {
            fs::rename(&self.path, self.path.with_extension("log.1"))?;
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
