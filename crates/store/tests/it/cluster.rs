//! A throw-away PostgreSQL on a Unix socket. It is stopped and removed when this process ends, however it ends.

use std::fs;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

pub(crate) const PASSWORD: &str = "hunter2-of-the-database";
const NOBODY: u32 = 65534;

pub(crate) struct Cluster {
    pub(crate) folder: PathBuf,
    programs: PathBuf,
    /// Cleans up when its standard input closes.
    janitor: Option<Child>,
}

impl Cluster {
    pub(crate) fn start() -> Self {
        let folder = tempfile::tempdir().unwrap().keep();
        if folder.metadata().unwrap().uid() == 0 {
            chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let mut cluster = Self { folder, programs: programs(), janitor: None };
        let mut janitor = cluster.command("/bin/sh");
        janitor.args(["-c", r#"read _; "$0/pg_ctl" stop -D data -m immediate; rm -rf "$1""#]);
        janitor.args([&cluster.programs, &cluster.folder]).process_group(0);
        janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        cluster.janitor = Some(janitor.spawn().unwrap());

        cluster.write("password", PASSWORD);
        cluster.run("initdb", "-D data -U hostward --pwfile password -A scram-sha-256 -E UTF8 --locale C -N");
        let socket = cluster.folder.display();
        cluster.configure(&format!("listen_addresses = ''\nunix_socket_directories = '{socket}'"));
        cluster.control("start");
        cluster
    }

    /// Adds settings for the next start. A killed server loses nothing without `fsync`; only a power cut would.
    pub(crate) fn configure(&self, settings: &str) {
        let earlier = fs::read_to_string(self.folder.join("data/postgresql.auto.conf")).unwrap();
        self.write("data/postgresql.auto.conf", &format!("{earlier}fsync = off\n{settings}\n"));
    }

    /// `start`, or `stop` or `restart` as a crash would.
    pub(crate) fn control(&self, action: &str) {
        self.run("pg_ctl", &format!("{action} -D data -l log -m immediate -w -t 120"));
    }

    pub(crate) fn url(&self, database: &str) -> String {
        url_at(&self.folder, database)
    }

    /// Runs one of PostgreSQL's programs, or another by its path, and returns what it printed.
    pub(crate) fn run(&self, program: &str, arguments: &str) -> Vec<u8> {
        let output = self.command(self.programs.join(program)).args(arguments.split(' ')).output().unwrap();
        assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    /// Runs a script, which may be a dump, in the database `postgres`. Rows are lines, with `|` between values.
    pub(crate) fn query(&self, script: &str) -> String {
        self.write("script.sql", script);
        let options = format!("-XAtq -v ON_ERROR_STOP=1 -f script.sql {}", self.url("postgres"));
        String::from_utf8(self.run("psql", &options)).unwrap().trim().to_owned()
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.folder.join(name), text).unwrap();
        chown(self.folder.join(name), Some(self.folder.metadata().unwrap().uid()), None).unwrap();
    }

    /// PostgreSQL refuses to run as root.
    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().env("PATH", "/usr/bin:/bin").current_dir(&self.folder);
        if self.folder.metadata().unwrap().uid() == NOBODY {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        drop(self.janitor.as_mut().map(Child::wait));
    }
}

pub(crate) fn url_at(socket_folder: &Path, database: &str) -> String {
    format!("postgres://hostward:{PASSWORD}@/{database}?host={}", socket_folder.display())
}

fn programs() -> PathBuf {
    let configured = Command::new("pg_config").arg("--bindir").output().ok();
    let configured = configured.map(|output| PathBuf::from(String::from_utf8_lossy(&output.stdout).trim()));
    let debian = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let mut folders = configured.into_iter().chain(debian.map(|version| version.path().join("bin")));
    let found = folders.find(|folder| folder.join("initdb").exists());
    assert!(found.is_some(), "PostgreSQL's server is not installed; run `apt-get install postgresql`");
    found.unwrap()
}
