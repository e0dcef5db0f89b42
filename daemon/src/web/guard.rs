//! Keeps other web pages away from the traffic.
//!
//! A page can make the browser send requests to loopback. Its own name then stands in `Origin`, or, after DNS
//! rebinding, in `Host`.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::refusal::Refusal;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
const HEADERS: [(HeaderName, &str); 5] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

pub(super) async fn check(request: Request, next: Next) -> Response {
    let mut response = match objection(request.headers()) {
        Some(objection) => Refusal::new(StatusCode::FORBIDDEN, objection).into_response(),
        None => next.run(request).await,
    };
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

fn objection(headers: &HeaderMap) -> Option<&'static str> {
    let host = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let Some(host) = host.filter(is_loopback) else {
        return Some("the Host header must name this machine, as localhost or 127.0.0.1");
    };
    let is_foreign =
        |origin: &HeaderValue| !origin.as_bytes().eq_ignore_ascii_case(format!("http://{host}").as_bytes());
    headers.get(header::ORIGIN).is_some_and(is_foreign).then_some("requests from other web pages are refused")
}

fn is_loopback(authority: &Authority) -> bool {
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
