//! The service on Windows: a task that runs at log-on.

use super::definition::{ServiceSpec, UserService, command_line, escape_xml};

/// The task runs through `cmd`, which is the only way to give a task variables beyond the user's own.
pub(super) fn service(ServiceSpec { places, program, env }: &ServiceSpec) -> UserService {
    let (name, path, user) = (places.name(), places.data.join("task.xml"), escape_xml(&crate::platform::user()));
    let variables: String = env.iter().map(|(name, value)| format!("set \"{name}={value}\" && ")).collect();
    let arguments = escape_xml(&format!("--headless cmd.exe /d /s /c \"{variables}\"{program}\" daemon run\""));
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
    let start = command_line(["schtasks", "/Run", "/TN", &name]);
    UserService {
        manager: "the task scheduler",
        enable: vec![command_line(["schtasks", "/Create", "/F", "/TN", &name, "/XML", &path.to_string_lossy()])],
        disable: vec![command_line(["schtasks", "/Delete", "/F", "/TN", &name])],
        check_manager: command_line(["schtasks", "/?"]),
        start,
        check_enabled: command_line(["schtasks", "/Query", "/TN", &name]),
        files: vec![(path, [0xfeff].into_iter().chain(task.encode_utf16()).flat_map(u16::to_le_bytes).collect())],
    }
}
