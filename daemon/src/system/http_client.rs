//! The client for requests that carry a secret.

use std::sync::Arc;
use std::time::Duration;

use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};

/// It follows no redirect, which would take the secret elsewhere. Any status is an answer.
pub fn agent(roots: RootCerts, timeout: Duration) -> Agent {
    #[allow(deprecated, reason = "the other provider is far heavier to build, above all on Windows")]
    let tls =
        TlsConfig::builder().unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = Agent::config_builder().tls_config(tls.root_certs(roots).build()).timeout_global(Some(timeout));
    config.max_redirects(0).http_status_as_error(false).build().into()
}
