//! The labelling page, served to this machine alone. It only translates between HTTP and [`Labelling`].

mod assets;
mod guard;
mod routes;

use crate::Monitor;
use crate::tasks::{Labelling, Session};
use axum::extract::DefaultBodyLimit;
use axum::routing::get;
use axum::{Json, Router, middleware};
use guard::{Guard, NONCE_PATH, random_digits};
use std::io::Result;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

/// For any request but an edit.
const MAX_REQUEST_BYTES: usize = 1 << 20;
/// How often it looks whether it should stop.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// A server that is listening, and has yet to answer.
pub struct Server {
    listener: TcpListener,
    guard: Arc<Guard>,
    /// What a tab needs to find this server's successor.
    session: serde_json::Value,
}

impl Server {
    /// Listens on this port of 127.0.0.1, as the successor of `folder`'s last server: the tabs that are still open find
    /// this one, and save the edits that were made meanwhile. With 0 it takes that server's port, or any that is free.
    pub fn bind(folder: &Path, port: u16) -> Result<Self> {
        let mut session = Session::of(Some(folder), random_digits()?);
        let bind = |port: u16| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let earlier = session.ports.iter().filter(|_| port == 0).find_map(|&port| bind(port).ok());
        let listener = earlier.map_or_else(|| bind(port), Ok)?;
        listener.set_nonblocking(true)?;
        let port = listener.local_addr()?.port();
        session.keep(port);
        let nonce = random_digits()?;
        let guard = Arc::new(Guard { port, token: session.token(port, &nonce), nonce });
        Ok(Self { listener, guard, session: serde_json::json!({ "id": session.id, "key": session.key }) })
    }

    /// The page's address, with the secret that every request needs.
    pub fn address(&self) -> String {
        self.guard.address()
    }

    /// Answers until `monitor` cancels.
    pub fn run(self, labelling: Arc<Labelling>, monitor: Monitor<'_>) -> Result<()> {
        let prefix = self.guard.prefix();
        let app = Router::new()
            .route(NONCE_PATH, get(self.guard.nonce.clone()))
            .route(&format!("{prefix}api/session"), get(Json(self.session)))
            .merge(assets::routes(&prefix))
            .nest(&format!("{prefix}api"), routes::all(labelling))
            .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
            .layer(middleware::from_fn_with_state(self.guard, guard::admit));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let outcome = runtime.block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            // Small answers would otherwise wait for the last one to be acknowledged.
            let listener = axum::serve::ListenerExt::tap_io(listener, |stream| _ = stream.set_nodelay(true));
            tokio::spawn(axum::serve(listener, app).into_future());
            while monitor.check().is_ok() {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
            Ok(())
        });
        runtime.shutdown_timeout(POLL_INTERVAL);
        outcome
    }
}
