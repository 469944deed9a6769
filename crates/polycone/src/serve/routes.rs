//! What the page asks for: a route for each thing that [`Labelling`] does.

use crate::tasks::{Edit, Error, Labelling, Result};
use crate::{Monitor, io};
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::sync::Arc;

type Shared = Arc<Labelling>;

#[derive(Deserialize)]
struct Class {
    name: String,
}

#[derive(Deserialize)]
struct Renaming {
    name: String,
    to: String,
}

#[derive(Deserialize)]
struct Export {
    to: io::BoxFormat,
}

pub fn all(labelling: Shared) -> Router {
    let edit = async |State(own): State<Shared>, Path(photo): Path<usize>, Json(edit): Json<Edit>| {
        answer(move || own.edit(photo, edit).map(Json)).await
    };
    let save_model =
        |own: &Labelling, _: Value| Ok(json!({ "path": own.save_model(Monitor::default())?.to_string_lossy() }));
    Router::new()
        .route("/status", of_folder(Labelling::status))
        .route("/queue", of_folder(Labelling::queue))
        .route("/disputes", of_folder(Labelling::disputes))
        .route("/photos", of_folder(Labelling::photos))
        .route("/photos/{photo}", of_photo(Labelling::sheet).put(edit))
        .route("/photos/{photo}/suggestions", of_photo(Labelling::suggestions))
        .route("/photos/{photo}/image", picture(Labelling::jpeg))
        .route("/photos/{photo}/thumbnail", picture(Labelling::thumbnail))
        .route("/classes/add", action(|own, Class { name }| own.add_class(&name)))
        .route("/classes/rename", action(|own, Renaming { name, to }| own.rename_class(&name, &to)))
        .route("/classes/remove", action(|own, Class { name }| own.remove_class(&name)))
        .route("/model", action(save_model))
        .route("/export", action(|own, Export { to }| own.export(to, Monitor::default())))
        .with_state(labelling)
}

fn of_folder<T: Serialize + 'static>(ask: fn(&Labelling) -> Result<T>) -> MethodRouter<Shared> {
    get(async move |State(own): State<Shared>| answer(move || ask(&own).map(Json)).await)
}

fn of_photo<T: Serialize + 'static>(ask: fn(&Labelling, usize) -> Result<T>) -> MethodRouter<Shared> {
    get(async move |State(own): State<Shared>, Path(photo): Path<usize>| {
        answer(move || ask(&own, photo).map(Json)).await
    })
}

/// Its address is new each time the server starts or the file changes, so the browser may keep it.
fn picture(ask: fn(&Labelling, usize) -> Result<Vec<u8>>) -> MethodRouter<Shared> {
    const HEADERS: [(axum::http::HeaderName, &str); 2] =
        [(CONTENT_TYPE, "image/jpeg"), (CACHE_CONTROL, "private, max-age=86400")];
    get(async move |State(own): State<Shared>, Path(photo): Path<usize>| {
        answer(move || Ok((HEADERS, ask(&own, photo)?))).await
    })
}

fn action<B, T>(act: fn(&Labelling, B) -> Result<T>) -> MethodRouter<Shared>
where
    B: DeserializeOwned + Send + 'static,
    T: Serialize + 'static,
{
    post(async move |State(own): State<Shared>, Json(body): Json<B>| answer(move || act(&own, body).map(Json)).await)
}

/// Does the work on a thread of its own, so that no request waits for another.
async fn answer<T: IntoResponse>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Response {
    let respond = move || work().map_err(|error| (status_of(&error), error.to_string())).into_response();
    tokio::task::spawn_blocking(respond).await.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
}

fn status_of(error: &Error) -> StatusCode {
    match error {
        Error::EditConflict { .. } => StatusCode::CONFLICT,
        // A full disk or a missing permission can be mended, and the page then tries again.
        Error::Io(io::Error::Io { .. }) => StatusCode::INTERNAL_SERVER_ERROR,
        _ if error.is_misuse() => StatusCode::BAD_REQUEST,
        _ => StatusCode::UNPROCESSABLE_ENTITY,
    }
}
