//! The service on Windows: a task that runs at log-on.

use super::{Service, Wanted, words, xml};

/// A task has the user's own variables, and can be given no others but through `cmd`.
pub(super) fn service(Wanted { places, program, env }: &Wanted) -> Service {
    let (name, path, user) = (places.name(), places.data.join("task.xml"), xml(&crate::link::platform::user()));
    let variables: String = env.iter().map(|(name, value)| format!("set \"{name}={value}\" && ")).collect();
    let arguments = xml(&format!("--headless cmd.exe /d /s /c \"{variables}\"{program}\" daemon run\""));
    let task = format!(
        r#"<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers><LogonTrigger><UserId>{user}</UserId></LogonTrigger></Triggers>
  <Principals><Principal><UserId>{user}</UserId><LogonType>InteractiveToken</LogonType></Principal></Principals>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
    <RestartOnFailure><Interval>PT1M</Interval><Count>3</Count></RestartOnFailure>
  </Settings>
  <Actions><Exec><Command>conhost.exe</Command><Arguments>{arguments}</Arguments></Exec></Actions>
</Task>
"#
    );
    let start = words(["schtasks", "/Run", "/TN", &name]);
    Service {
        manager: "the task scheduler",
        enable: vec![words(["schtasks", "/Create", "/F", "/TN", &name, "/XML", &path.to_string_lossy()])],
        disable: vec![words(["schtasks", "/Delete", "/F", "/TN", &name])],
        probe: words(["schtasks", "/?"]),
        start,
        ask: words(["schtasks", "/Query", "/TN", &name]),
        files: vec![(path, [0xfeff].into_iter().chain(task.encode_utf16()).flat_map(u16::to_le_bytes).collect())],
    }
}
