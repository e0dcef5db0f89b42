//! Accepts a limited number of connections, so that the dashboard's clients cannot take the game's sockets.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::serve::Listener;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_util::io::InspectReader;

use crate::system::{health, open_files};

pub(super) struct LimitedListener {
    listener: TcpListener,
    places: Arc<Semaphore>,
}

impl LimitedListener {
    pub fn new(listener: TcpListener) -> Self {
        Self { listener, places: Arc::new(Semaphore::new(open_files::for_dashboard_clients())) }
    }
}

impl Listener for LimitedListener {
    /// The closure only owns the connection's place, and gives it back when the connection is dropped.
    type Io = InspectReader<TcpStream, Box<dyn FnMut(&[u8]) + Send>>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        const PART: &str = "The dashboard";
        let (free, all) = (self.places.available_permits(), open_files::for_dashboard_clients());
        if free == 0 {
            health::set(PART, Some(format!("{PART} is at its limit of {all} connections; new ones wait.")));
        } else if free >= all / 2 {
            health::set(PART, None);
        }
        let place = Arc::clone(&self.places).acquire_owned().await.expect("the semaphore is never closed");
        let (stream, address) = Listener::accept(&mut self.listener).await;
        let hold = move |_: &[u8]| {
            let _place = &place;
        };
        (InspectReader::new(stream, Box::new(hold)), address)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }
}
