//! The game goes on through the proxy, whatever fails beside it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::harness::{PATIENCE, PROGRAM, Players, datagrams, eventually, items, socket};

/// A proxy that a shell starts, and whose standard streams the test can break.
struct Proxy {
    child: Child,
    server: UdpSocket,
    /// On the server's port. It accepts nobody, so connections stay idle in its backlog.
    _tcp_server: TcpListener,
    entrance: SocketAddr,
    http: SocketAddr,
    log: Option<BufReader<PipeReader>>,
    log_input: Option<PipeWriter>,
    folder: TempDir,
}

impl Proxy {
    /// The shell runs `setup` first.
    fn start(setup: &str, args: &[&str], stdout: impl Into<Stdio>) -> Self {
        let (server, _tcp_server) = eventually(|| {
            let server = socket("127.0.0.1:0");
            TcpListener::bind(server.local_addr().unwrap()).ok().map(|listener| (server, listener))
        });
        let (folder, (log, log_input)) = (TempDir::new().unwrap(), io::pipe().unwrap());
        let child = Command::new("sh")
            .args(["-c", &format!("{setup}\nexec \"$0\" \"$@\""), PROGRAM, "proxy", "--listen", "127.0.0.1:0"])
            .args(["--upstream", &server.local_addr().unwrap().to_string(), "--http", "0", "--report", "report.json"])
            .args(args)
            .current_dir(&folder)
            .stdout(stdout)
            .stderr(log_input.try_clone().unwrap())
            .spawn()
            .unwrap();
        let (mut log, mut greeting) = (BufReader::new(log), String::new());
        while !greeting.contains("Ctrl-C") {
            log.read_line(&mut greeting).unwrap();
            assert!(!greeting.contains("error:"), "{greeting}");
        }
        let after = |start| greeting.split_once(start).unwrap().1.split([' ', '/']).next().unwrap().parse().unwrap();
        let (entrance, http) = (after("Relaying "), after("http://"));
        Self { child, server, _tcp_server, entrance, http, log: Some(log), log_input: Some(log_input), folder }
    }

    /// Plays a game that ends in verdicts, and checks that each datagram gets through.
    fn play(&self) {
        Players::default().play(&datagrams("mirror/server-full.pcap"), &self.server, self.entrance);
    }

    /// The body of an answer with status 200.
    fn get(&self, path: &str) -> String {
        let (mut stream, mut answer) = (TcpStream::connect(self.http).unwrap(), String::new());
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        write!(stream, "GET {path} HTTP/1.0\r\nHost: localhost\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with("HTTP/1.0 200"), "{answer}");
        answer.split_once("\r\n\r\n").unwrap().1.into()
    }

    fn connections(&self) -> u64 {
        serde_json::from_str::<Value>(&self.get("/api/v1/connections")).unwrap()["total"].as_u64().unwrap()
    }

    /// `/healthz` and the page name the problem, the game and its decoding go on, and SIGTERM gives the report.
    /// Returns the log.
    #[track_caller]
    fn survives(self, problem: &str) -> String {
        self.play();
        eventually(|| self.get("/healthz").contains(problem).then_some(()));
        assert!(self.get("/api/v1/captures").contains(problem));
        let before = self.connections();
        self.play();
        eventually(|| (self.connections() > before).then_some(()));
        self.stop("TERM")
    }

    fn signal(&self, name: &str) {
        assert!(
            Command::new("sh").args(["-c", &format!("kill -{name} {}", self.child.id())]).status().unwrap().success()
        );
    }

    fn stop(mut self, signal: &str) -> String {
        self.signal(signal);
        assert_eq!(eventually(|| self.child.try_wait().unwrap()).code(), Some(0));
        let report: Value =
            serde_json::from_reader(File::open(self.folder.path().join("report.json")).unwrap()).unwrap();
        assert!(items(&report["connections"]).iter().any(|connection| connection["end"]["cause"] == "refused"));
        self.log_input = None;
        self.log.take().map(|log| io::read_to_string(log).unwrap()).unwrap_or_default()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Keeps the pipe full until its reader is dropped.
fn fill(pipe: &PipeWriter) {
    let mut pipe = pipe.try_clone().unwrap();
    // More than a pipe holds, so that the write blocks.
    std::thread::spawn(move || pipe.write_all(&vec![b'.'; 4 << 20]));
}

#[track_caller]
fn assert_one_warning(log: &str) {
    assert_eq!(log.matches("warning: ").count(), 1, "{log}");
}

#[test]
fn a_closed_standard_output() {
    let (_, closed) = io::pipe().unwrap();
    assert_one_warning(&Proxy::start("", &["--json"], closed).survives("Standard output is paused: Broken pipe"));
}

#[test]
fn a_standard_output_on_a_full_disk() {
    let proxy = Proxy::start("", &[], File::create("/dev/full").unwrap());
    assert_one_warning(&proxy.survives("Standard output is paused: No space left"));
}

#[test]
fn an_unread_standard_output() {
    let (_reader, pipe) = io::pipe().unwrap();
    fill(&pipe);
    assert_one_warning(&Proxy::start("", &["--data", "data"], pipe).survives("Standard output is paused: nothing"));
}

#[test]
fn a_closed_standard_error() {
    let mut proxy = Proxy::start("", &["--log-level", "debug"], Stdio::null());
    proxy.log = None;
    proxy.survives("Standard error is paused: Broken pipe");
}

#[test]
fn an_unread_standard_error() {
    let mut proxy = Proxy::start("", &["--log-level", "debug"], Stdio::null());
    let _reader = proxy.log.take();
    fill(proxy.log_input.as_ref().unwrap());
    // The first lines may still find room.
    proxy.play();
    proxy.survives("Standard error is paused: nothing");
}

#[test]
fn a_recording_on_a_full_disk() {
    let proxy = Proxy::start("", &["-w", "/dev/full"], Stdio::null());
    assert_one_warning(&proxy.survives("The -w recording is paused: No space left"));
}

#[test]
fn a_recording_that_takes_nothing() {
    let (_reader, pipe) = io::pipe().unwrap();
    fill(&pipe);
    let proxy = Proxy::start("exec 3>&1 >/dev/null", &["-w", "/dev/fd/3"], pipe);
    assert_one_warning(&proxy.survives("The -w recording is paused: nothing"));
}

#[test]
fn a_recording_past_the_limit_on_file_size() {
    // In blocks of 512 bytes: enough for the report, and less than the datagrams below.
    let proxy = Proxy::start("ulimit -f 400", &["-w", "live.pcapng"], Stdio::null());
    let client = socket("127.0.0.1:0");
    for _ in 0..10 {
        client.send_to(&[0; 60_000], proxy.entrance).unwrap();
        proxy.server.recv(&mut [0; 1]).unwrap();
    }
    proxy.survives("The -w recording is paused: File too large");
}

#[test]
fn a_hangup_stops_it_unless_hangups_are_ignored() {
    let proxy = Proxy::start("trap '' HUP", &[], Stdio::null());
    proxy.signal("HUP");
    proxy.play();
    eventually(|| (proxy.connections() > 0).then_some(()));
    proxy.play();
    assert_eq!(proxy.get("/healthz"), "ok\n");
    proxy.stop("TERM");

    let proxy = Proxy::start("", &[], Stdio::null());
    proxy.play();
    proxy.stop("HUP");
}

#[test]
fn idle_tcp_clients_leave_room_for_udp_players_and_are_logged_at_once() {
    let proxy = Proxy::start("ulimit -n 128", &[], Stdio::null());
    let _idle = [(); 80].map(|()| TcpStream::connect(proxy.entrance).unwrap());
    eventually(|| proxy.get("/healthz").contains("The proxy is full").then_some(()));
    assert!(proxy.survives("ulimit -n").contains("warning: The proxy is full, with 0 UDP and 24 TCP clients"));
}

#[test]
fn an_idle_tcp_client_makes_way_for_a_new_one_and_an_active_one_does_not() {
    let proxy = Proxy::start("ulimit -n 128", &[], Stdio::null());
    let connect = || TcpStream::connect(proxy.entrance).unwrap();
    let is_closed = |mut stream: &TcpStream| {
        stream.set_nonblocking(true).unwrap();
        !stream.read(&mut [0]).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    };
    let mut active = connect();
    active.write_all(b"hello").unwrap();
    let idle = [(); 23].map(|()| connect());
    eventually(|| {
        let _new = connect();
        is_closed(&idle[0]).then_some(())
    });
    assert!(!is_closed(&active));
}

#[test]
fn idle_clients_of_the_dashboard_leave_room_for_players() {
    let proxy = Proxy::start("ulimit -n 128", &[], Stdio::null());
    let idle = [(); 140].map(|()| TcpStream::connect(proxy.http).unwrap());
    proxy.play();
    drop(idle);
    assert!(proxy.stop("TERM").contains("The dashboard is at its limit of 32 connections"));
}
