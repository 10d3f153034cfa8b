//! A NATS server and a PostgreSQL server for one test, on free ports of loopback. Their programs must be on the path.

use std::collections::BTreeSet;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use tempfile::TempDir;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;
/// That of the user `host`, at both servers.
pub const PASSWORD: &str = "hunter2";

/// A TCP port that was free a moment ago. None is given twice, since its first user may not have taken it yet.
pub fn free_port() -> u16 {
    static GIVEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    let ask = || TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    std::iter::repeat_with(ask).find(|&port| GIVEN.lock().unwrap().insert(port)).unwrap()
}

fn spawn(command: &mut Command, mut is_ready: impl FnMut() -> bool) -> Child {
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let mut child = child.unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
    let start = Instant::now();
    while !is_ready() {
        if child.try_wait().unwrap().is_some() || start.elapsed() > Duration::from_secs(60) {
            _ = child.kill();
            panic!("{:?} did not start: {:?}", command.get_program(), child.wait());
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    child
}

fn send(server: &Child, signal: &str) {
    _ = Command::new("sh").args(["-c", &format!("kill -{signal} {}", server.id())]).status();
}

fn end(server: &mut Option<Child>, signal: &str) {
    if let Some(mut child) = server.take() {
        send(&child, signal);
        _ = child.wait();
    }
}

/// A running NATS server with JetStream.
pub struct NatsServer {
    folder: TempDir,
    port: u16,
    config: String,
    server: Option<Child>,
}

impl Default for NatsServer {
    fn default() -> Self {
        Self::with_config("")
    }
}

impl NatsServer {
    /// Starts one with these lines in its file of settings.
    pub fn with_config(config: &str) -> Self {
        let mut nats =
            Self { folder: tempfile::tempdir().unwrap(), port: free_port(), config: config.into(), server: None };
        nats.start();
        nats
    }

    /// With the password.
    pub fn url(&self) -> String {
        format!("nats://host:{PASSWORD}@127.0.0.1:{}", self.port)
    }

    /// Starts it again, with its port and its data.
    pub fn start(&mut self) {
        let mut command = Command::new("nats-server");
        let config = self.folder.path().join("nats.conf");
        std::fs::write(&config, format!("server_name: n{}\n{}", self.port, self.config)).unwrap();
        command.arg("--config").arg(config);
        command.args(["--jetstream", "--addr", "127.0.0.1", "--port", &self.port.to_string()]);
        command.args(["--user", "host", "--pass", PASSWORD, "--store_dir"]).arg(self.folder.path());
        self.server = Some(spawn(&mut command, || TcpStream::connect(("127.0.0.1", self.port)).is_ok()));
    }

    /// Stops it without warning.
    pub fn kill(&mut self) {
        end(&mut self.server, "KILL");
    }

    /// Freezes it with its sockets open, so that the system still accepts connections for it.
    pub fn pause(&self) {
        self.server.iter().for_each(|server| send(server, "STOP"));
    }

    /// Has it start empty next time.
    pub fn lose_data(&mut self) {
        self.folder = tempfile::tempdir().unwrap();
    }
}

impl Drop for NatsServer {
    fn drop(&mut self) {
        self.kill();
    }
}

/// A running PostgreSQL server.
pub struct PostgresServer {
    folder: TempDir,
    as_nobody: bool,
    port: u16,
    server: Option<Child>,
}

impl Default for PostgresServer {
    fn default() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let as_nobody = folder.path().metadata().unwrap().uid() == 0;
        if as_nobody {
            std::os::unix::fs::chown(folder.path(), Some(NOBODY), None).unwrap();
        }
        std::fs::write(folder.path().join("password"), PASSWORD).unwrap();
        let mut postgres = Self { folder, as_nobody, port: free_port(), server: None };
        let options = "-D data -U host --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync";
        let made = postgres.command("initdb").args(options.split(' ')).output().expect("initdb is on the path");
        assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        postgres.start();
        postgres
    }
}

impl PostgresServer {
    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        if self.as_nobody {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.current_dir(self.folder.path());
        command
    }

    /// With the password.
    pub fn url(&self) -> String {
        format!("postgres://host:{PASSWORD}@127.0.0.1:{}/postgres", self.port)
    }

    /// Starts it again, with its port and its data.
    pub fn start(&mut self) {
        let mut command = self.command("postgres");
        command.args(["-D", "data", "-h", "127.0.0.1", "-k", "", "-p", &self.port.to_string()]);
        let status = self.folder.path().join("data/postmaster.pid");
        // The file's last line is the server's status.
        let is_ready = || std::fs::read_to_string(&status).is_ok_and(|text| text.trim_end().ends_with("ready"));
        self.server = Some(spawn(&mut command, is_ready));
    }

    /// Starts it again with these files in its data folder.
    pub fn restart_with(&mut self, files: &[(&str, &str)]) {
        self.crash();
        for (name, text) in files {
            let path = self.folder.path().join("data").join(name);
            std::fs::write(&path, text).unwrap();
            std::fs::set_permissions(&path, PermissionsExt::from_mode(0o600)).unwrap();
            std::os::unix::fs::chown(&path, self.as_nobody.then_some(NOBODY), None).unwrap();
        }
        self.start();
    }

    /// Starts it again, with commits that wait for a standby which does not exist.
    pub fn lose_standby(&mut self) {
        self.restart_with(&[("postgresql.auto.conf", "synchronous_standby_names = 'absent'")]);
    }

    /// Lets commits finish again, without a restart.
    pub fn do_without_standby(&self) {
        std::fs::write(self.folder.path().join("data/postgresql.auto.conf"), "").unwrap();
        self.server.iter().for_each(|server| send(server, "HUP"));
    }

    /// Stops it with no checkpoint, so that it must recover as from a crash.
    pub fn crash(&mut self) {
        end(&mut self.server, "QUIT");
    }
}

impl Drop for PostgresServer {
    fn drop(&mut self) {
        self.crash();
    }
}
