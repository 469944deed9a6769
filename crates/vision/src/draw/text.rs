//! A line of text as anti-aliased pixels. Glyphs are set side by side, right to left where the script runs so, with
//! no shaping: Arabic letters are not joined, and Indic ones form no conjuncts.

use ab_glyph::{Font, FontRef, GlyphId, Outline, OutlinedGlyph, PxScaleFactor, point};
use std::sync::Arc;

/// See `assets/README.md` for its scripts and its licence.
const EMBEDDED_FONT: &[u8] = include_bytes!("../../assets/DejaVuSans.ttf");
/// The glyph that every font has for a character that it lacks.
const NOTDEF: GlyphId = GlyphId(0);

/// Looks elsewhere for a character that the embedded font lacks, such as in the system's fonts.
pub type FontFallback = fn(char) -> Option<Arc<Glyph>>;

/// A character's shape in some font.
pub struct Glyph {
    /// `None` for a space.
    outline: Option<Outline>,
    advance: f32,
    units_per_em: f32,
}

impl Glyph {
    /// The glyph of `character` in the content of a TrueType or OpenType file, if it has one. `index` chooses among the
    /// fonts of a collection.
    pub fn from_font(file: &[u8], index: u32, character: char) -> Option<Self> {
        let font = FontRef::try_from_slice_and_index(file, index).ok()?;
        let id = Some(font.glyph_id(character)).filter(|&id| id != NOTDEF)?;
        // A font of coloured bitmaps has no outlines.
        Self::new(&font, id).filter(|glyph| glyph.outline.is_some() || character.is_whitespace())
    }

    fn new(font: &FontRef<'_>, id: GlyphId) -> Option<Self> {
        Some(Self {
            outline: font.outline(id),
            advance: font.h_advance_unscaled(id),
            units_per_em: font.units_per_em()?,
        })
    }
}

/// Text that is laid out, from left to right.
pub(super) struct Line {
    glyphs: Vec<Arc<Glyph>>,
    /// The font's size: pixels per em.
    size: f32,
}

impl Line {
    pub fn new(text: &str, size: f32, fallback: FontFallback) -> Self {
        let font = FontRef::try_from_slice(EMBEDDED_FONT).expect("the embedded font is valid");
        let glyph = |character: char| {
            let id = font.glyph_id(character);
            (id == NOTDEF).then(|| fallback(character)).flatten().or_else(|| Glyph::new(&font, id).map(Arc::new))
        };
        let text = text.replace(char::is_control, " ");
        let in_visual_order = unicode_bidi::ParagraphBidiInfo::new(&text, None).reorder_line(0..text.len());
        Self { glyphs: in_visual_order.chars().filter_map(glyph).collect(), size }
    }

    /// Its length in pixels.
    pub fn width(&self) -> f32 {
        self.glyphs.iter().map(|glyph| glyph.advance * self.size / glyph.units_per_em).sum()
    }

    /// Calls `ink` with each pixel's x, y and coverage from 0 to 1. The line starts at `left`, and stands on `baseline`.
    pub fn draw(&self, mut left: f32, baseline: f32, ink: &mut dyn FnMut([f32; 2], f32)) {
        for glyph in &self.glyphs {
            let scale = self.size / glyph.units_per_em;
            if let Some(outline) = glyph.outline.clone() {
                let placed = NOTDEF.with_scale_and_position(self.size, point(left, baseline));
                let outlined =
                    OutlinedGlyph::new(placed, outline, PxScaleFactor { horizontal: scale, vertical: scale });
                let corner = outlined.px_bounds().min;
                outlined.draw(|x, y, coverage| ink([corner.x + x as f32, corner.y + y as f32], coverage.min(1.0)));
            }
            left += glyph.advance * scale;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pixels(text: &str, fallback: FontFallback) -> Vec<([f32; 2], f32)> {
        let mut pixels = Vec::new();
        Line::new(text, 12.0, fallback).draw(0.0, 12.0, &mut |point, coverage| pixels.push((point, coverage)));
        pixels
    }

    #[test]
    fn each_letter_of_the_embedded_scripts_has_a_shape_of_its_own() {
        let shapes = Vec::from_iter("猫?gßłệЖїλώաბשع".chars().map(|letter| pixels(&letter.to_string(), |_| None)));
        for (position, shape) in shapes.iter().enumerate() {
            assert!(
                shape.iter().any(|&(_, coverage)| coverage > 0.5) && !shapes[..position].contains(shape),
                "{position}"
            );
        }
    }

    #[test]
    fn only_a_missing_character_comes_from_the_fallback() {
        let always_x: FontFallback = |_| Glyph::from_font(EMBEDDED_FONT, 0, 'x').map(Arc::new);
        assert_eq!(pixels("a猫", always_x), pixels("ax", |_| None));
        assert!(Glyph::from_font(EMBEDDED_FONT, 0, '猫').is_none() && Glyph::from_font(b"no font", 0, 'x').is_none());
    }

    #[test]
    fn hebrew_starts_on_the_right() {
        assert!(pixels("אב", |_| None).starts_with(&pixels("ב", |_| None)));
        assert!(pixels("", |_| None).is_empty());
    }
}
