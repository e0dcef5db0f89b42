//! Requests to the program's API.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use super::{Live, PATIENCE};

pub struct Response {
    pub status: u16,
    pub head: String,
    pub body: Vec<u8>,
}

impl Response {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&self.body)))
    }
}

impl Live {
    /// `replay --serve` with these arguments, once it has read everything.
    pub fn serving(args: &[&str]) -> Self {
        Self::spawn(&[&["replay", "--serve", "--http", "0"], args].concat(), tempfile::TempDir::new().unwrap())
    }

    pub fn http_address(&self) -> &str {
        self.word_after("Dashboard: http://").split('/').next().unwrap()
    }

    /// `line` is such as `GET /api/v1/findings`. `headers` replace the usual ones of their names.
    pub fn request(&self, line: &str, headers: &[(&str, &str)], body: &[u8]) -> Response {
        let length = body.len().to_string();
        let usual = [("Host", self.http_address()), ("Content-Length", &length), ("Content-Type", "application/json")];
        let all = headers.iter().chain(usual.iter().filter(|(name, _)| headers.iter().all(|(own, _)| own != name)));
        let head: String = all.map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let mut stream = TcpStream::connect(self.http_address()).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        // HTTP/1.0 has no chunks, and ends the body by closing. A refusal may close before all is sent or read.
        _ = stream.write_all(&[format!("{line} HTTP/1.0\r\n{head}\r\n").as_bytes(), body].concat());
        let mut bytes = Vec::new();
        _ = stream.read_to_end(&mut bytes);
        let body = bytes.split_off(memchr::memmem::find(&bytes, b"\r\n\r\n").unwrap() + 4);
        let head = String::from_utf8(bytes).unwrap();
        Response { status: head[9..12].parse().unwrap(), head, body }
    }

    /// `path` is under `/api/v1`.
    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        let response = self.request(&format!("GET /api/v1{path}"), &[], &[]);
        assert_eq!(response.status, 200, "{}", response.json());
        response.json()
    }
}
