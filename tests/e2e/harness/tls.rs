//! An HTTPS server on loopback with a CA of its own. It answers every request with an empty body.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use tempfile::TempDir;

pub struct TlsServer {
    pub url: String,
    /// The path of the CA's certificate.
    pub ca: String,
    _folder: TempDir,
}

impl TlsServer {
    pub fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let certify = |args: &str| {
            let common = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
            let mut openssl = Command::new("openssl");
            let made = openssl.args(common.split(' ').chain(args.split(' '))).current_dir(&folder).output().unwrap();
            assert!(made.status.success(), "{made:?}");
        };
        certify("-subj /CN=ca -keyout ca.key -out ca.pem");
        certify(
            "-subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
             -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1",
        );
        let certificate = CertificateDer::from_pem_file(folder.path().join("server.pem")).unwrap();
        let key = PrivateKeyDer::from_pem_file(folder.path().join("server.key")).unwrap();
        #[allow(deprecated, reason = "it is the provider that the program is built with")]
        let config = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config = Arc::new(config.with_single_cert(vec![certificate], key).unwrap());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("https://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                _ = answer(StreamOwned::new(ServerConnection::new(Arc::clone(&config)).unwrap(), socket));
            }
        });
        Self { url, ca: folder.path().join("ca.pem").display().to_string(), _folder: folder }
    }
}

fn answer(stream: impl Read + Write) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let head = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let length = head.filter_map(|line| line.strip_prefix("content-length: ")?.parse::<usize>().ok()).sum();
    stream.read_exact(&mut vec![0; length])?;
    stream.get_mut().write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\nconnection: close\r\n\r\n")?;
    stream.get_mut().flush()
}
