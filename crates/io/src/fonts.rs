//! The system's fonts, for the characters of a caption that the embedded font lacks.

use fontdb::{Database, FaceInfo, Style, Weight};
use polycone_vision::draw::Glyph;
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

/// The installed fonts, which are listed when the first such character is drawn.
static FONTS: LazyLock<Database> = LazyLock::new(|| {
    let mut fonts = Database::new();
    fonts.load_system_fonts();
    fonts
});
static GLYPHS: Mutex<BTreeMap<char, Option<Arc<Glyph>>>> = Mutex::new(BTreeMap::new());

/// Lower for a font that looks more like the embedded one: upright, of normal weight, and without serifs.
fn rank(face: &FaceInfo) -> (bool, u16, bool, &str) {
    let name = face.post_script_name.as_str();
    (face.style != Style::Normal, face.weight.0.abs_diff(Weight::NORMAL.0), !name.contains("Sans"), name)
}

fn find(character: char) -> Option<Glyph> {
    // macOS has a font with a placeholder for every character.
    let mut faces = Vec::from_iter(FONTS.faces().filter(|face| !face.post_script_name.contains("LastResort")));
    faces.sort_by_key(|face| rank(face));
    faces
        .iter()
        .find_map(|face| FONTS.with_face_data(face.id, |file, index| Glyph::from_font(file, index, character))?)
}

/// The glyph of `character` in an installed font, if any has one. This is a [`polycone_vision::draw::FontFallback`].
pub fn system_glyph(character: char) -> Option<Arc<Glyph>> {
    let mut glyphs = GLYPHS.lock().unwrap_or_else(PoisonError::into_inner);
    glyphs.entry(character).or_insert_with(|| find(character).map(Arc::new)).clone()
}
