//! The questions of `rx setup`. None leaves a thread reading stdin, since the terminal UI may follow.

use std::{io, io::Write};

use crossterm::{
    event,
    event::{Event, KeyCode, KeyEventKind, KeyModifiers},
    terminal,
};
use reasonix_proto::{Code, Problem};

use crate::{
    view,
    view::{BOLD, DIM, OutputStream, text::safe},
};

fn setup_abandoned() -> Problem {
    Problem::new(Code::Stopping, "set-up was not finished", "`rx setup` begins it again.")
}

async fn read(prompt: &str, how: fn() -> io::Result<Option<String>>) -> Result<String, Problem> {
    OutputStream::Err.write(&format!("{BOLD}{prompt}{BOLD:#} "));
    let answer = tokio::task::spawn_blocking(how).await.ok().and_then(Result::ok).flatten();
    answer.map(|text| text.trim().into()).ok_or_else(setup_abandoned)
}

async fn line(prompt: &str) -> Result<String, Problem> {
    read(prompt, || io::stdin().lines().next().transpose()).await
}

/// Asks until the answer will do.
pub async fn line_matching(will_do: impl Fn(&str) -> bool, prompt: &str) -> Result<String, Problem> {
    loop {
        if let Some(answer) = Some(line(prompt).await?).filter(|answer| will_do(answer)) {
            return Ok(answer);
        }
    }
}

/// Reads a line without echoing it. Raw mode is on before the prompt is shown, in case a key is pasted at once.
pub async fn secret(prompt: &str) -> Result<String, Problem> {
    terminal::enable_raw_mode().map_err(Problem::internal)?;
    let typed = read(prompt, keys_until_enter).await;
    let _ = terminal::disable_raw_mode().and_then(|()| io::stderr().write_all(b"\n"));
    typed
}

fn keys_until_enter() -> io::Result<Option<String>> {
    let mut text = String::new();
    loop {
        let Event::Key(key) = event::read()? else { continue };
        match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            _ if key.kind == KeyEventKind::Release => {}
            (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => return Ok(Some(text)),
            (KeyCode::Char('c' | 'd'), true) => return Ok(None),
            (KeyCode::Char('u'), true) => text.clear(),
            (KeyCode::Char(c), false) => text.push(c),
            (KeyCode::Backspace, _) => drop(text.pop()),
            _ => {}
        }
    }
}

pub async fn confirm(question: &str, usual: bool) -> Result<bool, Problem> {
    let answer = line(&format!("{question} [{}]", if usual { "Y/n" } else { "y/N" })).await?;
    Ok(if answer.is_empty() { usual } else { answer.to_lowercase().starts_with('y') })
}

/// The index of the option that was chosen, by its number or its name. Each has a name and a remark.
pub async fn choose(question: &str, options: &[(String, String)]) -> Result<usize, Problem> {
    let width = options.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    for (number, (name, remark)) in (1..).zip(options) {
        OutputStream::Err.write(&format!("{number:>3}  {:width$}  {DIM}{}{DIM:#}\n", safe(name), safe(remark)));
    }
    loop {
        let answer = line(&format!("{question} [1]")).await?;
        let numbered = if answer.is_empty() {
            Some(0)
        } else {
            answer.parse::<usize>().ok().and_then(|number| number.checked_sub(1))
        };
        match numbered
            .filter(|nth| *nth < options.len())
            .or_else(|| options.iter().position(|(name, _)| *name == answer))
        {
            Some(nth) => return Ok(nth),
            None => view::print_error(&format!("give a number from 1 to {}", options.len()), None),
        }
    }
}
