//! The dashboard and its API, served from a thread of their own.

mod api;
mod captures;
mod guard;
mod refusal;
pub mod report;

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use dropscope_dashboard as page;

use crate::output;
use crate::view::View;
use captures::Captures;

#[derive(clap::Args)]
pub struct Http {
    /// Where the dashboard and the API listen, on this machine; `off` for none
    #[arg(long = "http", value_name = "ADDR", default_value = "127.0.0.1:7780")]
    address: String,
}

pub struct Server(TcpListener);

impl Http {
    /// `None` where it is off.
    pub fn bind(&self) -> Result<Option<Server>> {
        let text = self.address.trim();
        if text.eq_ignore_ascii_case("off") {
            return Ok(None);
        }
        let address: SocketAddr = match text.trim_start_matches(':').parse() {
            Ok(port) => (Ipv4Addr::LOCALHOST, port).into(),
            Err(_) => (text.to_socket_addrs().ok().and_then(Iterator::min))
                .with_context(|| format!("--http {text} is no address; give HOST:PORT, a port, or off"))?,
        };
        ensure!(address.ip().is_loopback(), "--http {text} would show the traffic to other machines; use 127.0.0.1");
        let listener = TcpListener::bind(address).map_err(|error| match error.kind() {
            ErrorKind::AddrInUse => anyhow!("the dashboard's port {address} is in use; give --http another, or off"),
            _ => anyhow!("the dashboard cannot listen on {address}: {error}"),
        })?;
        Ok(Some(Server(listener)))
    }
}

impl Server {
    /// Serves until the program ends.
    pub fn start(self, view: Arc<View>) -> Result<()> {
        let file = |kind: &'static str, text: &'static str| get(async move || ([(CONTENT_TYPE, kind)], text));
        let router = Router::new()
            .route("/", file("text/html; charset=utf-8", page::INDEX))
            .route("/app.js", file("text/javascript; charset=utf-8", page::SCRIPT))
            .route("/app.css", file("text/css; charset=utf-8", page::STYLE))
            .nest("/api/v1", api::routes())
            .layer(axum::middleware::from_fn(guard::check))
            .with_state(Arc::new(Captures::new(view)));
        output::inform(format_args!("Dashboard: http://{}/", self.0.local_addr()?));
        self.0.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let serve = async { axum::serve(tokio::net::TcpListener::from_std(self.0)?, router).await };
        std::thread::spawn(move || runtime.block_on(serve).map_err(output::error));
        Ok(())
    }
}
