//! Keeping out every request but the page's own: other users of this machine, and other sites in the browser.

use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use std::sync::Arc;

const SECRET_BYTES: usize = 16;
/// The one path that needs no token. It gives the run's nonce, from which a tab that has the key works the token out.
pub const NONCE_PATH: &str = "/nonce";
const HOSTS: [&str; 2] = ["127.0.0.1", "localhost"];

/// The page runs only its own scripts, talks only to this server, and does not tell others its address.
const HEADERS: [(&str, &str); 4] = [
    ("content-security-policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

pub struct Guard {
    pub port: u16,
    pub token: String,
    pub nonce: String,
}

/// In a time that does not tell how much of a guess was right.
fn starts_with_secret(path: &str, secret: &str) -> bool {
    let differences = path.bytes().zip(secret.bytes()).fold(0, |differences, (a, b)| differences | (a ^ b));
    path.len() >= secret.len() && differences == 0
}

/// Hexadecimal digits that nobody can guess.
pub fn random_digits() -> std::io::Result<String> {
    let mut bytes = [0; SECRET_BYTES];
    getrandom::fill(&mut bytes).map_err(|cause| std::io::Error::other(cause.to_string()))?;
    Ok(bytes.map(|byte| format!("{byte:02x}")).concat())
}

impl Guard {
    /// What every path starts with.
    pub fn prefix(&self) -> String {
        format!("/{}/", self.token)
    }

    pub fn address(&self) -> String {
        format!("http://{}:{}{}", HOSTS[0], self.port, self.prefix())
    }

    fn refusal(&self, request: &Request) -> Option<&'static str> {
        let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
        let path = request.uri().path();
        // Browsers leave out HTTP's usual port.
        let (name, port) = host.split_once(':').unwrap_or((host, "80"));
        if !HOSTS.contains(&name) || port != self.port.to_string() {
            Some("this server answers only as 127.0.0.1")
        } else if request.headers().get(header::ORIGIN).is_some_and(|origin| *origin != format!("http://{host}")) {
            Some("this server answers only its own page")
        } else if path != NONCE_PATH && !starts_with_secret(path, &self.prefix()) {
            Some("this address is not the current one; open the one that polycone printed when it started")
        } else {
            None
        }
    }
}

pub async fn admit(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let mut response = match guard.refusal(&request) {
        Some(why) => (StatusCode::FORBIDDEN, why).into_response(),
        None => next.run(request).await,
    };
    let headers = response.headers_mut();
    for (name, value) in HEADERS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
