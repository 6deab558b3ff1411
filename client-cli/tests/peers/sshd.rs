//! A real `sshd` on loopback, whose connections a test can cut.

use std::{
    fs,
    net::{Shutdown, TcpListener, TcpStream},
    os::fd::OwnedFd,
    path::Path,
    process::{Command, Stdio},
    sync::{Arc, Mutex},
};

use reasonix_testkit::*;

use crate::RX;

const SSHD: &str = "/usr/sbin/sshd";

pub struct Sshd {
    /// `None` while the network is down.
    connections: Arc<Mutex<Option<Vec<TcpStream>>>>,
    /// The entry of `ssh_config` that leads here.
    pub entry: String,
}

impl Sshd {
    /// Those who log in to `name` get the places of `remote`, and this `PATH`.
    pub fn start(name: &str, remote: &Home, path: &str) -> Self {
        assert!(Path::new(SSHD).exists(), "install openssh-server");
        // As root it wants this folder, which its service would have made.
        let _ = fs::create_dir("/run/sshd");
        let [host_key, user_key, config, known] =
            ["host", "user-key", "sshd", "known"].map(|file| remote.root.join(format!("{name}-{file}")));
        for key in [&host_key, &user_key] {
            RunningProcess::start(remote.program("ssh-keygen", &["-q", "-t", "ed25519", "-N", "", "-f"]).arg(key))
                .finish()
                .exits(0);
        }
        let (user, places) = (remote.user.display(), remote.config.display());
        let sandbox =
            std::env::var("REASONIX_SANDBOX").map(|name| format!("REASONIX_SANDBOX={name}")).unwrap_or_default();
        let (host, key) = (host_key.display(), user_key.display());
        let settings = format!(
            "HostKey {host}\nAuthorizedKeysFile {key}.pub\nStrictModes no\nUsePAM no\nPasswordAuthentication no\n\
             SetEnv HOME={user} REASONIX_HOME={places} PATH={path} WHERE=there {sandbox}\n"
        );
        fs::write(&config, settings).unwrap();
        fs::write(&known, format!("{name} {}", fs::read_to_string(host_key.with_extension("pub")).unwrap())).unwrap();

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let entry = format!(
            "Host {name}\nHostName 127.0.0.1\nPort {}\nIdentityFile {key}\nIdentitiesOnly yes\nHostKeyAlias {name}\n\
             UserKnownHostsFile {}\nStrictHostKeyChecking yes\n",
            listener.local_addr().unwrap().port(),
            known.display()
        );
        let connections = Arc::new(Mutex::new(Some(Vec::new())));
        let shared = connections.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let mut connections = shared.lock().unwrap();
                let Some(connections) = connections.as_mut() else { continue };
                let end = || Stdio::from(OwnedFd::from(stream.try_clone().unwrap()));
                let mut sshd = Command::new(SSHD)
                    .args(["-i", "-q", "-f"])
                    .arg(&config)
                    .stdin(end())
                    .stdout(end())
                    .spawn()
                    .unwrap();
                std::thread::spawn(move || sshd.wait());
                connections.push(stream);
            }
        });
        Self { connections, entry }
    }

    pub fn with_rx(name: &str, remote: &Home) -> Self {
        Self::start(name, remote, &format!("{}:/usr/bin:/bin", Path::new(RX).parent().unwrap().display()))
    }

    pub fn cut(&self) {
        for stream in self.connections.lock().unwrap().take().into_iter().flatten() {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }

    pub fn mend(&self) {
        self.connections.lock().unwrap().get_or_insert_default();
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        self.cut();
    }
}
