//! Commands can use Unix sockets and pseudo-terminals of their own, and none of the user's, in each sandbox.

use std::{
    fs,
    os::unix::{fs::symlink, net::UnixListener},
};

use reasonix_testkit::*;
use rustix::pty::{self, OpenptFlags};

use crate::*;

const CONNECT: &str = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1]); print('connected')";

fn python(program: &str, argument: &str) -> ScriptedReply {
    bash(format!("python3 - {argument} <<'END'\n{program}\nEND"))
}

#[test]
fn programs_talk_to_themselves_through_sockets_and_terminals() {
    let manager = "import multiprocessing\nif __name__ == '__main__': print(multiprocessing.Manager().list([7])[0])";
    let from_a_thread = "import os, socket, threading
os.makedirs('sub'); os.chdir('sub')
server = socket.socket(socket.AF_UNIX); server.bind('own.sock'); server.listen()
client = socket.socket(socket.AF_UNIX)
threading.Thread(target=lambda: (client.connect('own.sock'), client.send(b'relative'))).start()
print(server.accept()[0].recv(20).decode())";
    let terminal = "import os, pty
child, end = pty.fork()
if child == 0: os.execlp('sh', 'sh', '-c', 'test -t 0 && printf terminal > /dev/tty; read line')
print(os.read(end, 20).decode())";
    let (_, results) = play(
        |home| drop(home.write("manager.py", manager)),
        [bash("python3 manager.py"), python(from_a_thread, ""), python(terminal, ""), python(CONNECT, "absent.sock")],
    );
    assert_eq!(results[..3], ["7\n[exit 0]", "relative\n[exit 0]", "terminal\n[exit 0]"]);
    has(&results[3], "FileNotFoundError");
}

#[test]
fn a_socket_of_the_users_is_out_of_reach_even_through_a_link() {
    let (model, home) = scripted([
        python(CONNECT, "../user/agent.sock"),
        python(CONNECT, "link.sock"),
        python(CONNECT, "../config/daemon/reasonixd.sock"),
        text("done"),
    ]);
    let agent = UnixListener::bind(home.user.join("agent.sock")).unwrap();
    agent.set_nonblocking(true).unwrap();
    symlink(home.user.join("agent.sock"), home.work.join("link.sock")).unwrap();
    home.ok(&["run", "go"]);
    assert_eq!(model.results().iter().filter(|result| result.contains("Error: [Errno")).count(), 3);
    assert!(agent.accept().is_err());
}

#[test]
fn a_terminal_of_the_users_cannot_be_opened() {
    let users = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::grantpt(&users).and_then(|()| pty::unlockpt(&users)).unwrap();
    rustix::io::fcntl_setfd(&users, rustix::io::FdFlags::CLOEXEC).unwrap();
    let name = pty::ptsname(&users, []).unwrap().into_string().unwrap();
    let open = |flags| python(&format!("import os, sys; os.open(sys.argv[1], {flags} | os.O_NOCTTY)"), &name);
    let (_, results) = play(|_| {}, ["os.O_RDWR", "os.O_RDONLY", "os.O_WRONLY"].map(open));
    assert_eq!(results.iter().filter(|result| result.contains("Error: [Errno")).count(), 3, "{results:?}");
    assert!(fs::exists(name).unwrap());
}
