//! The builds of the game whose source the user has given.

use std::sync::Arc;

use dropscope_schema::Schema;

use crate::base::limits;

#[derive(Debug, Clone)]
pub struct Build {
    /// Such as `game@v1.2`. It is shown before the paths of its files.
    pub label: String,
    pub schema: Arc<Schema>,
}

#[derive(Debug, Clone, Default)]
pub struct Builds {
    server: Option<Build>,
    clients: Vec<Build>,
}

#[derive(Debug, thiserror::Error)]
#[error("at most {} client builds can be compared", limits::CLIENT_BUILDS)]
pub struct TooManyBuilds;

impl Builds {
    /// A client is taken to run the first of `clients`, unless its traffic fits another, or the server's, better.
    pub fn new(server: Option<Build>, clients: Vec<Build>) -> Result<Self, TooManyBuilds> {
        if clients.len() > limits::CLIENT_BUILDS { Err(TooManyBuilds) } else { Ok(Self { server, clients }) }
    }

    pub fn server(&self) -> Option<&Build> {
        self.server.as_ref()
    }

    pub fn clients(&self) -> &[Build] {
        &self.clients
    }

    /// The server's first.
    pub fn iter(&self) -> impl Iterator<Item = &Build> {
        self.server.iter().chain(&self.clients)
    }
}
