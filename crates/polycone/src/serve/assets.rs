//! The page's files, which are part of the program.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

const SCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! script {
    ($name:literal) => {
        ($name, SCRIPT, include_str!(concat!("page/", $name)))
    };
}

/// Each with its path and its type.
const FILES: &[(&str, &str, &str)] = &[
    ("", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("icon.svg", "image/svg+xml", include_str!("page/icon.svg")),
    ("style.css", "text/css; charset=utf-8", include_str!("page/style.css")),
    script!("api.js"),
    script!("bar.js"),
    script!("classes.js"),
    script!("dom.js"),
    script!("drafts.js"),
    script!("editor.js"),
    script!("export.js"),
    script!("geometry.js"),
    script!("keys.js"),
    script!("learner.js"),
    script!("main.js"),
    script!("outliner.js"),
    script!("outlines.js"),
    script!("pictures.js"),
    script!("preview.js"),
    script!("renames.js"),
    script!("review.js"),
    script!("shapes.js"),
    script!("sheets.js"),
    script!("stage.js"),
    script!("strip.js"),
    script!("tools.js"),
    script!("waiting.js"),
];

pub fn routes(prefix: &str) -> Router {
    FILES.iter().fold(Router::new(), |router, &(path, kind, content)| {
        router.route(&format!("{prefix}{path}"), get(async move || ([(CONTENT_TYPE, kind)], content)))
    })
}
