//! The options that name the game's builds, and say how they are built.

use std::ffi::{OsStr, OsString};
use std::sync::Arc;

use anyhow::Result;
use dropscope_protocol::{Build, Builds};
use dropscope_schema::Release;

use super::Source;

#[derive(clap::Args)]
pub struct SourceOptions {
    /// The C# source that both sides run: a project's root, FOLDER@REVISION, or a file from `schema --json`
    #[arg(long, value_name = "DIR", conflicts_with = "server_source")]
    source: Option<OsString>,
    /// The server's source, where the sides differ
    #[arg(long, value_name = "DIR")]
    server_source: Option<OsString>,
    /// A client's source; repeat it for each build in use, the commonest first
    #[arg(long, value_name = "DIR")]
    client_source: Vec<OsString>,
    #[command(flatten)]
    pub build: BuildOptions,
}

impl SourceOptions {
    pub fn load(&self) -> Result<Builds> {
        let server_spec = self.source.as_ref().or(self.server_source.as_ref());
        let server = server_spec.map(|spec| self.build.load(spec).map(Build::from)).transpose()?;
        let client = |spec| match &server {
            Some(server) if Some(spec) == server_spec => Ok(server.clone()),
            _ => self.build.load(spec).map(Build::from),
        };
        let clients = self.client_source.iter().chain(&self.source).map(client).collect::<Result<_>>()?;
        Ok(Builds::new(server, clients)?)
    }
}

impl From<Source> for Build {
    fn from(source: Source) -> Self {
        Self { label: source.label, schema: Arc::new(source.schema) }
    }
}

#[derive(clap::Args)]
pub struct BuildOptions {
    /// A symbol for `#if`, beside those of a standalone player; UNITY_ANDROID and its kin choose another platform
    #[arg(long = "define", value_name = "SYMBOL")]
    pub defines: Vec<String>,
    /// Mirror's version, such as 89.8.0, for a project that does not state it
    #[arg(long, value_name = "VERSION", value_parser = version)]
    pub mirror_version: Option<String>,
}

impl BuildOptions {
    pub fn load(&self, spec: &OsStr) -> Result<Source> {
        let mut source = super::load(spec, &self.defines)?;
        source.schema.mirror_version = source.schema.mirror_version.or_else(|| self.mirror_version.clone());
        Ok(source)
    }
}

fn version(text: &str) -> Result<String, &'static str> {
    Release::parse(text).map(|_| text.trim_start_matches('v').to_owned()).ok_or("expected a version such as 89.8.0")
}
