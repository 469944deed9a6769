//! What the page asks for: a route for each thing that [`Labelling`] does.

use crate::tasks::{Dispute, Edit, Error, Labelling, Prompt, Result};
use crate::{Monitor, io};
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post, put};
use axum::{Json, Router};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::sync::Arc;

/// Enough for a photo with ten thousand outlines.
const MAX_EDIT_BYTES: usize = 32 << 20;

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
struct Switch {
    is_on: bool,
}

#[derive(Deserialize)]
struct Export {
    to: io::BoxFormat,
}

/// Every route gives a plain [`Response`], so that axum's and tokio's generic code is compiled only a few times.
pub fn all(labelling: Shared) -> Router {
    let edit = async |State(own): State<Shared>, Path(photo): Path<usize>, Json(edit): Json<Edit>| {
        answer(Box::new(move || as_json(own.edit(photo, edit)?))).await
    };
    let edit = put(edit).layer(DefaultBodyLimit::max(MAX_EDIT_BYTES));
    let outlines =
        |own: &Labelling, photo, prompt: Prompt| as_json(own.outlines(photo, &prompt, Monitor::default())?);
    let look_alikes =
        |own: &Labelling, photo, Class { name }| as_json(own.look_alikes(photo, &name, Monitor::default())?);
    let save_model =
        |own: &Labelling, _: Value| as_json(json!({ "path": own.save_model(Monitor::default())?.to_string_lossy() }));
    Router::new()
        .route("/status", of_folder(|own| as_json(own.status()?)))
        .route("/queue", of_folder(|own| as_json(own.queue()?)))
        .route("/disputes", of_folder(|own| as_json(own.disputes()?)))
        .route("/photos", of_folder(|own| as_json(own.photos()?)))
        .route("/photos/{photo}", of_photo(|own, photo| as_json(own.sheet(photo)?)).merge(edit))
        .route("/photos/{photo}/suggestions", of_photo(|own, photo| as_json(own.suggestions(photo)?)))
        .route("/photos/{photo}/prepare", on_photo(|own, photo, _: Value| own.prepare(photo).and_then(as_json)))
        .route("/photos/{photo}/outlines", on_photo(outlines))
        .route("/photos/{photo}/look-alikes", on_photo(look_alikes))
        .route("/photos/{photo}/image", of_photo(|own, photo| own.jpeg(photo).map(as_picture)))
        .route("/photos/{photo}/thumbnail", of_photo(|own, photo| own.thumbnail(photo).map(as_picture)))
        .route("/classes/add", action(|own, Class { name }| own.add_class(&name).and_then(as_json)))
        .route("/classes/rename", action(|own, Renaming { name, to }| own.rename_class(&name, &to).and_then(as_json)))
        .route("/classes/remove", action(|own, Class { name }| own.remove_class(&name).and_then(as_json)))
        .route("/disputes/dismiss", action(|own, dispute: Dispute| own.dismiss(&dispute).and_then(as_json)))
        .route("/outlines", action(|own, Switch { is_on }| own.keep_outlines(is_on).and_then(as_json)))
        .route("/model", action(save_model))
        .route("/export", action(|own, Export { to }| as_json(own.export(to, Monitor::default())?)))
        .with_state(labelling)
}

fn as_json(result: impl Serialize) -> Result<Response> {
    Ok(Json(result).into_response())
}

/// Its address is new each time the server starts or the file changes, so the browser may keep it.
fn as_picture(jpeg: Vec<u8>) -> Response {
    ([(CONTENT_TYPE, "image/jpeg"), (CACHE_CONTROL, "private, max-age=86400")], jpeg).into_response()
}

fn of_folder(ask: fn(&Labelling) -> Result<Response>) -> MethodRouter<Shared> {
    get(async move |State(own): State<Shared>| answer(Box::new(move || ask(&own))).await)
}

fn of_photo(ask: fn(&Labelling, usize) -> Result<Response>) -> MethodRouter<Shared> {
    get(async move |State(own): State<Shared>, Path(photo): Path<usize>| {
        answer(Box::new(move || ask(&own, photo))).await
    })
}

fn action<B: DeserializeOwned + Send + 'static>(act: fn(&Labelling, B) -> Result<Response>) -> MethodRouter<Shared> {
    post(async move |State(own): State<Shared>, Json(body): Json<B>| answer(Box::new(move || act(&own, body))).await)
}

fn on_photo<B: DeserializeOwned + Send + 'static>(
    act: fn(&Labelling, usize, B) -> Result<Response>,
) -> MethodRouter<Shared> {
    post(async move |State(own): State<Shared>, Path(photo): Path<usize>, Json(body): Json<B>| {
        answer(Box::new(move || act(&own, photo, body))).await
    })
}

/// Does the work on a thread of its own, so that no request waits for another.
async fn answer(work: Box<dyn FnOnce() -> Result<Response> + Send>) -> Response {
    let respond = move || work().unwrap_or_else(|error| (status_of(&error), error.to_string()).into_response());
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
