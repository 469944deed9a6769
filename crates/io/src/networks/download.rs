//! Fetching one large file over a connection that may break.

use polycone_learn::Monitor;
use polycone_learn::progress::Progress;
use std::io::Read;
use std::time::{Duration, Instant};
use ureq::config::RedirectAuthHeaders;
use ureq::http::{Response, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy};

pub const MEGABYTE: usize = 1_000_000;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// A mirror may fetch the whole file itself before it answers.
const DEFAULT_PATIENCE: Duration = Duration::from_secs(120);
/// It gives up when this many further tries in a row have brought next to nothing.
const RETRIES: u32 = 5;
/// The pause before a try, which doubles with each that fails. The server may ask for another.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// The hub's rate limits last five minutes. If a server asks for much longer, the download fails at once.
const MAX_PAUSE: Duration = Duration::from_secs(330);
/// The user is told of a pause that is this long.
const MIN_ANNOUNCED_PAUSE: Duration = Duration::from_secs(2);
/// How often a pause looks whether the user has cancelled.
const GLANCE: Duration = Duration::from_millis(50);

pub struct Download<'a> {
    /// The file is at the first of these that the server knows.
    pub urls: &'a [String],
    pub token: Option<String>,
    /// How long the server may stay silent.
    pub patience: Option<Duration>,
    pub most_bytes: usize,
    /// Called once the server has answered. Each step is a megabyte.
    pub announce: &'a dyn Fn() -> Progress<'a>,
    /// Called before a long pause that the server asked for.
    pub announce_pause: &'a dyn Fn(Duration),
    pub monitor: Monitor<'a>,
}

/// Why a try failed.
struct Setback {
    cause: String,
    may_pass: bool,
    asked_pause: Option<Duration>,
}

impl Setback {
    fn new(cause: impl ToString, may_pass: bool) -> Self {
        Self { cause: cause.to_string(), may_pass, asked_pause: None }
    }

    /// Without a network, a user should not have to wait to be told.
    fn of_request(error: ureq::Error, was_answered: bool) -> Self {
        use std::io::ErrorKind::{ConnectionAborted, ConnectionReset, UnexpectedEof};
        let was_connected = match &error {
            ureq::Error::Io(cause) => matches!(cause.kind(), ConnectionReset | ConnectionAborted | UnexpectedEof),
            ureq::Error::Timeout(stage) => !matches!(stage, ureq::Timeout::Connect | ureq::Timeout::Resolve),
            _ => false,
        };
        Self::new(error, was_answered || was_connected)
    }

    fn of_refusal(response: &Response<Body>) -> Self {
        let status = response.status();
        let is_busy = matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT);
        let values = |name: &str| response.headers().get_all(name).iter().filter_map(|value| value.to_str().ok());
        let retry_after = values("retry-after").filter_map(|value| value.trim().parse().ok());
        let seconds = retry_after.chain(values("ratelimit").filter_map(seconds_to_reset).filter(|_| is_busy)).max();
        let refusal = Self::new(format!("the server answered {status}"), is_busy || status.is_server_error());
        Self { asked_pause: seconds.map(Duration::from_secs), ..refusal }
    }
}

/// When the spent quotas of a `RateLimit` header, such as `"resolvers";r=0;t=55`, are all renewed. Each quota has its
/// remaining requests as `r`, and the seconds to its reset as `t` (draft-ietf-httpapi-ratelimit-headers).
fn seconds_to_reset(header: &str) -> Option<u64> {
    let parameter = |quota: &str, key: &str| -> Option<u64> {
        let mut pairs = quota.split(';').filter_map(|pair| pair.split_once('='));
        pairs.find(|(name, _)| name.trim() == key)?.1.trim().parse().ok()
    };
    let quotas =
        header.split(',').filter_map(|quota| Some((parameter(quota, "r").unwrap_or(0), parameter(quota, "t")?)));
    quotas.min_by_key(|&(remaining, seconds)| (remaining, std::cmp::Reverse(seconds))).map(|(_, seconds)| seconds)
}

fn variable(name: &str) -> Option<String> {
    [name.to_lowercase(), name.into()]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
}

/// As curl and Python choose: the scheme's own variable comes before `ALL_PROXY`.
fn proxy_for(url: &str) -> Result<Option<Proxy>, String> {
    let [own, other] =
        if url.starts_with("http:") { ["HTTP_PROXY", "HTTPS_PROXY"] } else { ["HTTPS_PROXY", "HTTP_PROXY"] };
    let Some((name, address)) = [own, "ALL_PROXY", other].into_iter().find_map(|name| Some((name, variable(name)?)))
    else {
        return Ok(None);
    };
    let unusable = |_| format!("{name} is not a proxy's address");
    let given = Proxy::new(&address).map_err(unusable)?;
    let mut proxy = Proxy::builder(given.protocol()).host(given.host()).port(given.port());
    if let Some(username) = given.username() {
        proxy = proxy.username(username).password(given.password().unwrap_or_default());
    }
    let exceptions = variable("NO_PROXY").unwrap_or_default();
    exceptions.split(',').fold(proxy, |proxy, host| proxy.no_proxy(host.trim())).build().map(Some).map_err(unusable)
}

impl<'a> Download<'a> {
    fn agent(&self) -> Result<Agent, String> {
        #[allow(deprecated, reason = "the file is checked by its hash, and ring builds without CMake")]
        let provider = std::sync::Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
        let config = Agent::config_builder()
            .tls_config(tls.unversioned_rustls_crypto_provider(provider).build())
            .proxy(proxy_for(&self.urls[0])?)
            .http_status_as_error(false)
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_per_read(Some(self.patience.filter(|own| !own.is_zero()).unwrap_or(DEFAULT_PATIENCE)));
        Ok(config.build().new_agent())
    }

    /// Adds the rest of the file to its first `bytes`. After a failure they are as much of it as arrived.
    pub fn append_to(&self, bytes: &mut Vec<u8>) -> Result<(), String> {
        let agent = self.agent()?;
        let mut progress = None;
        let mut failures = 0;
        let mut furthest = bytes.len();
        loop {
            let Err(setback) = self.try_once(&agent, bytes, &mut progress) else {
                return Ok(());
            };
            failures = if bytes.len() >= furthest + MEGABYTE { 0 } else { failures + 1 };
            furthest = furthest.max(bytes.len());
            if !setback.may_pass || failures > RETRIES {
                return Err(setback.cause);
            }
            match setback.asked_pause {
                Some(pause) if pause > MAX_PAUSE => {
                    return Err(format!("{}, and asks to wait {} s", setback.cause, pause.as_secs()));
                }
                Some(pause) if pause >= MIN_ANNOUNCED_PAUSE => (self.announce_pause)(pause),
                _ => {}
            }
            self.pause(setback.asked_pause.unwrap_or_default().max(FIRST_PAUSE * (1 << failures) / 2))?;
        }
    }

    fn pause(&self, length: Duration) -> Result<(), String> {
        let start = Instant::now();
        while start.elapsed() < length {
            self.monitor.check().map_err(|cancelled| cancelled.to_string())?;
            std::thread::sleep(GLANCE);
        }
        Ok(())
    }

    /// The file from byte `start` on or, if the server will not skip, from its beginning.
    fn request(&self, agent: &Agent, start: usize, was_answered: bool) -> Result<Response<Body>, Setback> {
        let get = |url: &str, token: Option<&String>, start: usize| {
            let mut request = agent.get(url);
            if let Some(token) = token {
                request = request.header("authorization", format!("Bearer {token}"));
            }
            if start > 0 {
                request = request.header("range", format!("bytes={start}-"));
            }
            request.call().map_err(|error| Setback::of_request(error, was_answered))
        };
        let mut setback = Setback::new("it has no address", false);
        for url in self.urls {
            let response = get(url, self.token.as_ref(), start)?;
            let response = match response.status() {
                // The file is public, so a token that has expired is no reason to go without it.
                StatusCode::UNAUTHORIZED if self.token.is_some() => get(url, None, start)?,
                StatusCode::RANGE_NOT_SATISFIABLE => get(url, self.token.as_ref(), 0)?,
                _ => response,
            };
            if response.status().is_success() {
                return Ok(response);
            }
            let refusal = Setback::of_refusal(&response);
            // The other addresses are on the same server.
            if refusal.asked_pause.is_some() && refusal.may_pass {
                return Err(refusal);
            }
            if !setback.may_pass {
                setback = refusal;
            }
        }
        Err(setback)
    }

    fn try_once(&self, agent: &Agent, bytes: &mut Vec<u8>, progress: &mut Option<Shown<'a>>) -> Result<(), Setback> {
        let response = self.request(agent, bytes.len(), progress.is_some())?;
        if response.status() != StatusCode::PARTIAL_CONTENT {
            bytes.clear();
        }
        let shown = progress.get_or_insert_with(|| Shown { progress: (self.announce)(), megabytes: 0 });
        let mut body = response.into_body().into_reader().take(self.most_bytes.saturating_sub(bytes.len()) as u64);
        loop {
            let read = body.by_ref().take(MEGABYTE as u64).read_to_end(bytes);
            shown.reach(bytes.len().div_ceil(MEGABYTE)).map_err(|cancelled| Setback::new(cancelled, false))?;
            if read.map_err(|cause| Setback::new(cause, true))? == 0 {
                return Ok(());
            }
        }
    }
}

/// The progress that the user has been shown, which never goes back.
struct Shown<'a> {
    progress: Progress<'a>,
    megabytes: usize,
}

impl Shown<'_> {
    fn reach(&mut self, megabytes: usize) -> polycone_learn::Result<()> {
        while self.megabytes < megabytes {
            self.progress.step()?;
            self.megabytes += 1;
        }
        Ok(())
    }
}
