//! ClickHouse's HTTP interface. The credentials go into requests, and nowhere else.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;
use ureq::Agent;
use ureq::http::{HeaderValue, Uri};

use super::FleetAccess;
use crate::system::http_client;

const PATIENCE: Duration = Duration::from_secs(15);
const COMPLAINT_SHOWN: usize = 300;

pub struct ClickHouse {
    agent: Agent,
    /// Its query may hold a password too.
    url: String,
    credentials: Vec<(&'static str, HeaderValue)>,
    /// Without any secret.
    name: String,
}

impl ClickHouse {
    pub fn new(url: &str, access: &FleetAccess) -> Result<Self> {
        // Never quoted back, since a mistyped URL holds the password all the same.
        const EXPECTED: &str = "expected http(s)://[USER:PASSWORD@]HOST:PORT[/?database=NAME], with any of /?#@ in a password percent-encoded";
        let uri: Uri = url.trim().parse().ok().context(EXPECTED)?;
        let (Some(scheme @ ("http" | "https")), Some(authority)) = (uri.scheme_str(), uri.authority()) else {
            bail!(EXPECTED)
        };
        let (login, host) = authority.as_str().rsplit_once('@').unwrap_or(("", authority.as_str()));
        let has_bad_port = host != authority.host() && authority.port().is_none();
        if has_bad_port || authority.host().is_empty() || uri.path().contains('@') {
            bail!(EXPECTED);
        }
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let header =
            |(name, text)| Some((name, HeaderValue::from_bytes(&Vec::from_iter(percent_decode_str(text))).ok()?));
        let given = [("X-ClickHouse-User", user), ("X-ClickHouse-Key", password)]
            .into_iter()
            .filter(|(_, text)| !text.is_empty());
        let mut credentials: Vec<_> = given.map(header).collect::<Option<_>>().context(EXPECTED)?;
        if let Some(own) = access.password()? {
            let is_twice = !password.is_empty() || uri.query().is_some_and(|query| query.contains("password="));
            ensure!(!is_twice, "the URL holds a password too; leave only the one in --fleet-password-file");
            ensure!(!user.is_empty(), "--fleet-password-file needs the user in the URL, as in https://USER@HOST:PORT");
            credentials.push(("X-ClickHouse-Key", own));
        }

        let (place, query) = (format!("{scheme}://{host}{}", uri.path()), uri.query().unwrap_or_default());
        let database = query.split('&').find(|setting| setting.starts_with("database="));
        Ok(Self {
            agent: http_client::agent(access.roots()?, PATIENCE),
            url: format!("{place}?{query}"),
            credentials,
            name: database.map_or_else(|| place.clone(), |database| format!("{place}?{database}")),
        })
    }

    pub(super) fn run(&self, sql: &str) -> Result<String> {
        let request = self
            .credentials
            .iter()
            .fold(self.agent.post(&self.url), |request, (name, value)| request.header(*name, value));
        let failed = |error: ureq::Error| {
            let is_untrusted = error.to_string().contains("UnknownIssuer");
            let cure = if is_untrusted { "; give the certificate of its CA with --fleet-ca" } else { "" };
            anyhow!("cannot reach ClickHouse at {self}: {error}{cure}")
        };
        let mut response = request.send(sql).map_err(failed)?;
        let text = response.body_mut().read_to_string().map_err(failed)?;
        if !response.status().is_success() {
            let complaint: String = text.lines().next().unwrap_or_default().chars().take(COMPLAINT_SHOWN).collect();
            bail!("ClickHouse at {self} answered {}: {complaint}", response.status());
        }
        Ok(text)
    }

    pub(super) fn select<T: DeserializeOwned>(&self, sql: &str) -> Result<Vec<T>> {
        let rows = self.run(&format!("{sql} FORMAT JSONEachRow"))?;
        let rows = rows.lines().map(serde_json::from_str).collect::<Result<_, _>>();
        rows.with_context(|| format!("{self} does not answer as ClickHouse does"))
    }
}

impl fmt::Display for ClickHouse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// Text as an expression. 18.16 has no query parameters, and hex needs no escaping.
pub(super) fn literal(text: &str) -> String {
    format!("unhex('{}')", hex::encode(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_or_error_holds_the_password() {
        let name = |url| {
            ClickHouse::new(url, &FleetAccess::default())
                .map_or_else(|error| format!("{error:#}"), |fleet| fleet.to_string())
        };
        assert_eq!(
            name(" https://ops:hunter%402@db:8443/?password=hunter2&database=games\n"),
            "https://db:8443/?database=games"
        );
        for mistyped in
            ["ops:hunter2@db:8123", "http://ops:hunter/2@db:8123", "http://ops:hunter#2@db", "http://ops:12/hunter@db"]
        {
            assert!(name(mistyped).starts_with("expected http"), "{mistyped}");
        }
    }
}
