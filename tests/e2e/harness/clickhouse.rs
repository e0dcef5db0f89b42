//! A real ClickHouse on loopback, with a folder of its own.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// Debian's, which is not on every user's PATH.
const SERVER: &str = "/usr/sbin/clickhouse-server";
const CONFIG: &str = include_str!("../../clickhouse/config.xml");

pub struct ClickHouse {
    port: u16,
    child: Option<Child>,
    folder: TempDir,
}

impl ClickHouse {
    /// It has its address, and is not started yet.
    pub fn stopped() -> Self {
        let folder = TempDir::new().unwrap();
        std::fs::write(folder.path().join("config.xml"), CONFIG).unwrap();
        Self { port: TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port(), child: None, folder }
    }

    pub fn url(&self) -> String {
        format!("http://ops:hunter%402@127.0.0.1:{}", self.port)
    }

    pub fn start(&mut self) {
        let server = std::env::var("CLICKHOUSE_SERVER").unwrap_or(SERVER.into());
        let mut command = Command::new(&server);
        command.args(["--config-file=config.xml", "--", &format!("--http_port={}", self.port)]);
        let child = command.current_dir(&self.folder).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        self.child =
            Some(child.unwrap_or_else(|error| panic!("cannot run {server} ({error}); `make test` installs it")));
        super::eventually(|| self.select("1"));
    }

    /// With SIGKILL, so that it may die between an insert and its answer.
    pub fn stop(&mut self) {
        if let Some(mut child) = self.child.take() {
            _ = child.kill();
            _ = child.wait();
        }
    }

    pub fn run(&self, sql: &str) -> Option<String> {
        let request = ureq::post(format!("http://127.0.0.1:{}/?user=ops&password=hunter%402", self.port));
        request.send(sql).ok()?.body_mut().read_to_string().ok()
    }

    /// `None` while it is down, or lacks the table.
    pub fn select(&self, what: &str) -> Option<Vec<Value>> {
        let rows = self.run(&format!("SELECT {what} FORMAT JSONEachRow"))?;
        Some(rows.lines().map(|row| serde_json::from_str(row).unwrap()).collect())
    }
}

impl Drop for ClickHouse {
    fn drop(&mut self) {
        self.stop();
    }
}
