//! A process in a pseudo-terminal, with the test at the keyboard.
#![allow(unsafe_code)]

use std::{
    fs::File,
    io::{Read, Write},
    os::unix::process::CommandExt,
    process::{Child, Command},
    sync::{Arc, Mutex},
};

use rustix::{
    fs::{Mode, OFlags},
    io::{FdFlags, fcntl_setfd},
    process::{Pid, Signal, ioctl_tiocsctty, kill_process, setsid},
    pty,
    termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize},
};

use crate::wait::eventually;

/// A process whose terminal is emulated. Dropping this kills it, and shows the screen if the test is failing.
pub struct Terminal {
    child: Child,
    keyboard: File,
    screen: Arc<Mutex<EmulatedScreen>>,
}

struct EmulatedScreen {
    /// All that the process has written.
    written: Vec<u8>,
    /// What a terminal would make of it.
    emulator: vt100::Parser,
}

impl Terminal {
    /// Starts a command that prints lines, without colours.
    pub fn start(mut command: Command) -> Self {
        command.env("NO_COLOR", "1");
        Self::sized(command, 100, 30)
    }

    /// Starts a command in a terminal of this size.
    pub fn sized(mut command: Command, columns: u16, rows: u16) -> Self {
        let master = pty::openpt(pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY).unwrap();
        fcntl_setfd(&master, FdFlags::CLOEXEC)
            .and_then(|()| pty::grantpt(&master))
            .and_then(|()| pty::unlockpt(&master))
            .unwrap();
        let name = pty::ptsname(&master, []).unwrap();
        let end = || rustix::fs::open(&name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty()).unwrap();
        command.stdin(end()).stdout(end()).stderr(end());
        set_size(&master, columns, rows);
        // SAFETY: the closure makes only system calls.
        let child = unsafe { command.pre_exec(|| Ok(setsid().and_then(|_| ioctl_tiocsctty(rustix::stdio::stdin()))?)) }
            .spawn()
            .unwrap();
        let emulator = vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 10_000);
        let keyboard = File::from(master);
        let screen = Arc::new(Mutex::new(EmulatedScreen { written: Vec::new(), emulator }));
        let mut output = keyboard.try_clone().unwrap();
        let shown = screen.clone();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(read @ 1..) = output.read(&mut buffer) {
                let EmulatedScreen { written, emulator } = &mut *shown.lock().unwrap();
                written.extend(&buffer[..read]);
                emulator.process(&buffer[..read]);
            }
        });
        Self { child, keyboard, screen }
    }

    /// What is in sight now.
    pub fn picture(&self) -> String {
        let terminal = &self.screen.lock().unwrap().emulator;
        terminal
            .screen()
            .rows(0, u16::MAX)
            .map(|row| row.trim_end().to_owned() + "\n")
            .collect::<String>()
            .trim_end()
            .into()
    }

    /// What has scrolled out of sight, then the rest.
    pub fn scrollback(&self) -> String {
        let mut screen = self.screen.lock().unwrap().emulator.screen().clone();
        screen.set_scrollback(usize::MAX);
        let rows = (1..=screen.scrollback()).rev().map(|back| {
            screen.set_scrollback(back);
            screen.rows(0, u16::MAX).next().unwrap_or_default() + "\n"
        });
        rows.collect::<String>() + &self.picture()
    }

    /// Waits for a frame that has all of `texts` in sight, except for those that begin with `-`, which must be absent.
    /// It gives that frame.
    #[track_caller]
    pub fn sees(&self, texts: &[&str]) -> String {
        let mut picture = String::new();
        eventually(&format!("{texts:?} holds of the screen"), || {
            picture = self.picture();
            // The terminal UI ends each frame with this sequence, so the picture is not one that is half drawn.
            let is_whole = self.screen.lock().unwrap().written.ends_with(b"\x1b[?2026l");
            is_whole
                && texts.iter().all(|text| {
                    text.strip_prefix('-').map_or(picture.contains(text), |absent| !picture.contains(absent))
                })
        });
        picture
    }

    /// Types these keys.
    pub fn press(&self, keys: &str) {
        (&self.keyboard).write_all(keys.as_bytes()).unwrap();
    }

    /// Changes the terminal's size, as dragging its window would.
    pub fn resize(&self, columns: u16, rows: u16) {
        self.screen
            .lock()
            .unwrap()
            .emulator
            .screen_mut()
            .set_size(rows.try_into().unwrap(), columns.try_into().unwrap());
        set_size(&self.keyboard, columns, rows);
    }

    /// Sends the process a signal.
    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// The process's id.
    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    /// Whether it is as a shell would want it: cooked, on the main screen, with a cursor and plain pasting.
    pub fn is_restored(&self) -> bool {
        let terminal = &self.screen.lock().unwrap().emulator;
        let is_cooked = tcgetattr(&self.keyboard).unwrap().local_modes.contains(LocalModes::ICANON | LocalModes::ECHO);
        is_cooked
            && !terminal.screen().alternate_screen()
            && !terminal.screen().hide_cursor()
            && !terminal.screen().bracketed_paste()
    }

    /// All that the process has written, escape sequences included.
    pub fn screen(&self) -> String {
        String::from_utf8_lossy(&self.screen.lock().unwrap().written).replace("\r\n", "\n")
    }

    /// Waits until the process has written this text.
    #[track_caller]
    pub fn await_text(&self, text: &str) {
        eventually(&format!("{text:?} is on screen"), || self.screen().contains(text));
    }

    /// Types a line and presses Enter.
    pub fn type_line(&self, line: &str) {
        writeln!(&self.keyboard, "{line}").unwrap();
    }

    /// Waits for the process to end, and gives its code, or `None` if a signal ended it.
    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        eventually("the process ends", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }
}

fn set_size(terminal: impl std::os::fd::AsFd, ws_col: u16, ws_row: u16) {
    tcsetwinsize(terminal, Winsize { ws_row, ws_col, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The screen:\n{}", self.picture());
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
