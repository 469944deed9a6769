//! One scale for all the deep images of a set. Scaled each on its own, a hot part and a cold one would look alike.

use super::{Image, ImageSource};
use crate::Result;
use crate::tones::{Extent, ToneRange};
use polycone_learn::rows::thin;
use polycone_learn::{Monitor, SortByFloat};
use rayon::prelude::*;

/// A set is taken for 8-bit if so many of its images are, evenly spaced.
const PROBED_IMAGES: usize = 3;
/// The images that the range is measured on.
const MAX_MEASURED_IMAGES: usize = 256;
/// The share of images, at each end, that may be outliers.
const OUTLIER_SHARE: f64 = 0.1;
/// They are outliers if they widen the range of the others this many times, and are then clipped.
const MAX_WIDENING: f64 = 8.0;
/// A stretched range gets this share more at each end, so that new photos may go a little beyond it.
const HEADROOM: f64 = 0.1;

/// The range that holds the deep ones among the first `count` images; `None` for a set of 8-bit images.
fn tone_range_of(images: &dyn ImageSource, count: usize, monitor: Monitor<'_>) -> Result<Option<ToneRange>> {
    let all = Vec::from_iter(0..count);
    let extents_of = |most: usize| -> Result<Vec<Extent>> {
        monitor.check()?;
        // An image that cannot be read is reported by the training that needs it.
        let extent = |&&index: &&usize| Some(images.image(index).ok()?.deep?.extent);
        Ok(Vec::from_iter(thin(&all, most)).par_iter().filter_map(extent).collect())
    };
    let Some(first) = extents_of(PROBED_IMAGES)?.first().copied() else { return Ok(None) };
    let mut extents = extents_of(MAX_MEASURED_IMAGES)?;
    extents.retain(|extent| extent.full == first.full && extent.low <= extent.high);
    if extents.is_empty() {
        return Ok(Some(first.tone_range(HEADROOM)));
    }

    let mut lows = Vec::from_iter(extents.iter().map(|extent| extent.low));
    let mut highs = Vec::from_iter(extents.iter().map(|extent| extent.high));
    lows.sort_by(f64::total_cmp);
    highs.sort_falling(|&value| value);
    let outliers = (OUTLIER_SHARE * extents.len() as f64) as usize;
    let span_without = |skipped: usize| highs[skipped] - lows[skipped];
    let are_outliers = span_without(outliers) > 0.0 && span_without(0) > MAX_WIDENING * span_without(outliers);
    let skipped = if are_outliers { outliers } else { 0 };
    let has_zero = extents.iter().any(|extent| extent.has_zero);
    Ok(Some(Extent { low: lows[skipped], high: highs[skipped], has_zero, full: first.full }.tone_range(HEADROOM)))
}

/// A source's images in 8 bits, with the deep ones scaled by one range.
pub struct Toned<'a> {
    /// The images as they are read.
    pub images: &'a dyn ImageSource,
    /// Without one, each image keeps its own scale.
    pub range: Option<ToneRange>,
}

impl<'a> Toned<'a> {
    /// With the range of the first `count` images.
    pub fn measure(images: &'a dyn ImageSource, count: usize, monitor: Monitor<'_>) -> Result<Self> {
        Ok(Self { images, range: tone_range_of(images, count, monitor)? })
    }
}

impl ImageSource for Toned<'_> {
    fn image(&self, index: usize) -> Result<Image> {
        let image = self.images.image(index)?;
        if image.deep.is_none() {
            return Ok(image);
        }
        Ok(Image { deep: None, ..image.toned(self.range)?.into_owned() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn greys(sets: &[[u16; 2]]) -> Vec<[u8; 2]> {
        let images = Vec::from_iter(sets.iter().map(|pair| Image::from_16_bits(2, 1, 1, pair).unwrap()));
        let toned = Toned::measure(&images, images.len(), Monitor::default()).unwrap();
        (0..images.len()).map(|k| [0, 1].map(|x| toned.image(k).unwrap().pixel(x, 0)[0])).collect()
    }

    #[test]
    fn a_dark_photo_of_a_12_bit_set_stays_dark() {
        assert_eq!(greys(&[[161, 4095], [161, 803]]), [[10, 255], [10, 50]]);
    }

    #[test]
    fn a_hot_part_stays_brighter_than_a_cold_one() {
        assert_eq!(greys(&[[7400, 7450], [7400, 7600]]), [[21, 74], [21, 234]]);
    }

    #[test]
    fn one_wild_photo_does_not_flatten_the_others() {
        let mut sets = vec![[7400, 7600]; 10];
        sets.push([7400, 60000]);
        assert_eq!(greys(&sets)[9..], [[21, 234], [21, 255]]);
    }
}
