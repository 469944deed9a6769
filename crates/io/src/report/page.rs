//! One self-contained HTML page, with its tables and pictures. It has no scripts, and loads nothing.

use base64::Engine;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use polycone_vision::Image;
use std::path::Path;

/// The side of a thumbnail, in pixels.
pub const THUMBNAIL_SIDE: usize = 128;
/// The longer side of a whole photo, in pixels.
const PICTURE_SIDE: usize = 360;
/// The most thumbnails in a gallery: two rows on a laptop.
pub const MAX_THUMBNAILS: usize = 14;
/// Blue and vermilion, which those who confuse red and green tell apart too.
pub const GOOD: &str = "#0072b2";
pub const BAD: &str = "#d55e00";
/// The opacity, of 255, of a table's deepest shade. Dark text is still legible on it.
const MAX_SHADE_OPACITY: f64 = 140.0;
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";

/// A user's text, with the characters spelled out that would not show or would reorder the line.
pub fn visible(text: &str) -> String {
    let spelled = |letter: char| match letter {
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => letter.escape_unicode().to_string(),
        _ if letter.is_control() => letter.escape_default().to_string(),
        _ => letter.into(),
    };
    text.chars().map(spelled).collect()
}

pub fn percent(share: impl Into<Option<f64>>) -> String {
    share.into().map_or("–".into(), |share| format!("{:.1}%", 100.0 * share))
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

pub fn document(title: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(CONTENT_SECURITY_POLICY);
                meta name="viewport" content="width=device-width";
                link rel="icon" href="data:,";
                title { (visible(title)) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { (visible(title)) }
                (body)
            }
        }
    };
    page.into_string() + "\n"
}

pub struct Cell {
    pub text: String,
    /// The depth of its colour: up to 1 for good, down to −1 for bad.
    pub shade: f64,
}

impl Cell {
    pub fn plain(text: impl ToString) -> Self {
        Self { text: text.to_string(), shade: 0.0 }
    }

    fn style(&self) -> Option<String> {
        let colour = if self.shade < 0.0 { BAD } else { GOOD };
        let opacity = (MAX_SHADE_OPACITY * self.shade.abs().sqrt()) as u8;
        (opacity > 0).then(|| format!("background:{colour}{opacity:02x}"))
    }
}

pub fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<Cell>>) -> Markup {
    table_of_rows(header, &mut rows.into_iter())
}

/// The body of [`table`], which is compiled once for all its callers.
fn table_of_rows(header: &[&str], rows: &mut dyn Iterator<Item = Vec<Cell>>) -> Markup {
    html! {
        table {
            tr { @for name in header { th { (visible(name)) } } }
            @for row in rows {
                tr { @for cell in row { td style=[cell.style()] { (visible(&cell.text)) } } }
            }
        }
    }
}

/// A thumbnail.
pub fn picture(image: &Image, caption: &str) -> crate::Result<Markup> {
    figure(image, caption, "small")
}

/// A whole photo at the size for a [`large_picture`].
pub fn shrunk(image: Image) -> Image {
    let longer = image.size()[0].max(image.size()[1]);
    if longer <= PICTURE_SIDE {
        image
    } else {
        image.resized(image.size().map(|side| (side * PICTURE_SIDE).div_ceil(longer)))
    }
}

pub fn large_picture(image: &Image, caption: &str) -> crate::Result<Markup> {
    figure(image, caption, "large")
}

fn figure(image: &Image, caption: &str, class: &str) -> crate::Result<Markup> {
    let jpeg = crate::images::encode(image, "picture.jpg".as_ref())?;
    let data = base64::engine::general_purpose::STANDARD.encode(jpeg);
    let caption = visible(caption);
    Ok(html! {
        figure class=(class) {
            img alt=(caption) src={ "data:image/jpeg;base64," (data) };
            figcaption { (caption) }
        }
    })
}
