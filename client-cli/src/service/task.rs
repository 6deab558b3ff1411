//! The service on Windows: a task that runs at log-on.

use super::definition::{ServiceSpec, UserService, command_line, escape_xml};

/// How often the daemon is started again after it has failed, until the next log-on.
const RESTARTS: usize = 3;

/// The task runs through `cmd`, which is the only way to give a task variables beyond the user's own. `conhost`
/// keeps its window from showing, and also keeps a failure from the task scheduler, so `cmd` does the restarting.
pub(super) fn service(ServiceSpec { places, program, env }: &ServiceSpec) -> UserService {
    let (name, path, user) = (places.name(), places.data.join("task.xml"), escape_xml(&crate::platform::user()));
    let variables: String = env.iter().map(|(name, value)| format!("set \"{name}={value}\" && ")).collect();
    let attempts = vec![format!("\"{program}\" daemon run"); 1 + RESTARTS].join(" || ");
    let arguments = escape_xml(&format!("--headless cmd.exe /d /s /c \"{variables}{attempts}\""));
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

#[cfg(test)]
mod tests {
    use reasonix_proto::socket::Places;

    use super::*;

    #[test]
    fn the_command_line_itself_restarts_a_daemon_that_fails() {
        let (places, env) = (&Places::under("home".as_ref()), vec![("REASONIX_HOME", r"C:\a b".into())]);
        let task = service(&ServiceSpec { places, program: r"C:\a b\rx.exe".into(), env });
        let text = String::from_utf8_lossy(&task.files[0].1).replace('\0', "");
        let run = r#""C:\a b\rx.exe" daemon run"#;
        let line = format!(r#"/c "set "REASONIX_HOME=C:\a b" &amp;&amp; {run} || {run} || {run} || {run}"<"#);
        assert!(text.contains(&line), "{text}");
    }
}
