//! Colours under an embedded ICC profile, converted to sRGB as a browser converts them.

use moxcms::{ColorProfile, DataColorSpace, Layout, Transform8BitExecutor, TransformOptions};
use std::cell::RefCell;
use std::sync::Arc;

/// A profile that moves no test colour by more than this is sRGB itself, and is not applied.
const SRGB_TOLERANCE: u8 = 2;
/// The test colours are all the mixtures of these.
const TEST_LEVELS: [u8; 4] = [30, 90, 160, 230];

fn layout(channels: usize) -> Option<Layout> {
    match channels {
        3 => Some(Layout::Rgb),
        4 => Some(Layout::Rgba),
        _ => None,
    }
}

fn parse(profile: &[u8]) -> Option<ColorProfile> {
    ColorProfile::new_from_slice(profile).ok().filter(|parsed| parsed.color_space == DataColorSpace::Rgb)
}

/// `None` for sRGB, and for a profile that is damaged or not of RGB, which browsers pass over too.
fn new_transform(profile: &[u8], channels: usize) -> Option<Arc<Transform8BitExecutor>> {
    let layout = layout(channels)?;
    let srgb = ColorProfile::new_srgb();
    let transform = parse(profile)?.create_transform_8bit(layout, &srgb, layout, TransformOptions::default()).ok()?;
    let count = TEST_LEVELS.len();
    let colour = |k: usize| [k % count, k / count % count, k / count / count, 0].map(|level| TEST_LEVELS[level]);
    let colours = Vec::from_iter((0..count.pow(3)).flat_map(|k| colour(k).into_iter().take(channels)));
    let mut converted = vec![0; colours.len()];
    transform.transform(&colours, &mut converted).ok()?;
    colours.iter().zip(converted).any(|(before, after)| before.abs_diff(after) > SRGB_TOLERANCE).then_some(transform)
}

/// [`new_transform`], cached from one photo to the next, since those of one camera share their profile.
fn transform(profile: &[u8], channels: usize) -> Option<Arc<Transform8BitExecutor>> {
    type Last = (Vec<u8>, usize, Option<Arc<Transform8BitExecutor>>);
    thread_local!(static LAST: RefCell<Last> = RefCell::default());
    LAST.with_borrow_mut(|last| {
        if (&last.0[..], last.1) != (profile, channels) {
            *last = (profile.to_vec(), channels, new_transform(profile, channels));
        }
        last.2.clone()
    })
}

/// Interleaved 8-bit samples in sRGB; `None` if they stay as they are.
pub fn bytes_to_srgb(profile: &[u8], bytes: &[u8], channels: usize) -> Option<Vec<u8>> {
    let transform = transform(profile, channels)?;
    let mut converted = vec![0; bytes.len()];
    transform.transform(bytes, &mut converted).ok().map(|()| converted)
}

/// Interleaved 16-bit samples in sRGB; `None` if they stay as they are.
pub fn words_to_srgb(profile: &[u8], words: &[u16], channels: usize) -> Option<Vec<u16>> {
    let layout = transform(profile, channels).and(layout(channels))?;
    let srgb = ColorProfile::new_srgb();
    let transform = parse(profile)?.create_transform_16bit(layout, &srgb, layout, TransformOptions::default()).ok()?;
    let mut converted = vec![0; words.len()];
    transform.transform(words, &mut converted).ok().map(|()| converted)
}
