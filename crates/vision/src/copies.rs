//! Finding the photos that are copies or near copies of each other: saved again, resized, brightened, mirrored, turned
//! or cropped a little. If such photos fall into different folds, held-out figures flatter the model.
//!
//! Tiny thumbnails name a few candidates for each photo. Block matching on larger, high-pass filtered thumbnails then
//! measures how much detail the two share. Photos of aligned parts all share much, so a pair must also stand out among
//! the others.

use crate::{Image, ImageSource, Result};
use polycone_learn::select::{Groups, Link};
use polycone_learn::{Monitor, kernels, linalg, stats};
use rayon::prelude::*;
use std::collections::HashMap;

/// The side of a thumbnail, in pixels.
const SIDE: usize = 64;
/// The side of the tiny thumbnail that candidates are found by.
const COARSE_SIDE: usize = 8;
const COARSE_PIXELS: usize = COARSE_SIDE * COARSE_SIDE;
/// The quarter turns, each plain and mirrored.
const ORIENTATIONS: usize = 8;
/// The radius of the box blur that the high-pass filter subtracts.
const BLUR_RADIUS: usize = 2;
/// The side of a block that is matched, and how far it may move along each axis.
const BLOCK: usize = 14;
const MAX_SHIFT: usize = 4;
const SHIFTS: usize = 2 * MAX_SHIFT + 1;
/// The photos that are compared with each in detail.
const CANDIDATES: usize = 8;
/// Photos whose candidates are sought in one matrix product.
const BATCH: usize = 16;

/// A pair this alike differs by little but its encoding, and is a copy if its distance is at most
/// [`RECODED_DISTANCE_RATIO`] times that to a photo far down the list.
const RECODED_SIMILARITY: f32 = 0.95;
/// See [`RECODED_SIMILARITY`].
const RECODED_DISTANCE_RATIO: f32 = 0.33;
/// A pair this alike is a shifted copy if it leads the weakest candidate by [`SHIFTED_LEAD`]. Unrelated photos have
/// about 0.25.
const SHIFTED_SIMILARITY: f32 = 0.6;
/// See [`SHIFTED_SIMILARITY`].
const SHIFTED_LEAD: f32 = 0.35;

/// A photo squeezed to a grey square.
#[derive(PartialEq, Eq, Hash)]
struct Thumbnail(Vec<u8>);

impl Thumbnail {
    fn of(image: &Image) -> Self {
        let grey = |pixel: &[u8; 3]| (pixel.iter().map(|&value| u16::from(value)).sum::<u16>() / 3) as u8;
        Self(image.resized([SIDE; 2]).to_rgb().as_chunks().0.iter().map(grey).collect())
    }

    /// Its means over squares, centred and at unit length.
    fn coarse(&self) -> Vec<f32> {
        let step = SIDE / COARSE_SIDE;
        let mut sums = vec![0.0; COARSE_PIXELS];
        for (at, &grey) in self.0.iter().enumerate() {
            sums[at / SIDE / step * COARSE_SIDE + at % SIDE / step] += f32::from(grey);
        }
        let mean = sums.iter().sum::<f32>() / COARSE_PIXELS as f32;
        sums.iter_mut().for_each(|sum| *sum -= mean);
        crate::features::unit_length(&mut sums);
        sums
    }

    /// Each pixel less the mean of those round it.
    fn detail(&self) -> Vec<f32> {
        let near = |at: usize| at.saturating_sub(BLUR_RADIUS)..(at + BLUR_RADIUS + 1).min(SIDE);
        let high_pass = |at: usize| {
            let [across, down] = [near(at % SIDE), near(at / SIDE)];
            let row_sum = |y: usize| self.0[y * SIDE..][across.clone()].iter().map(|&v| u32::from(v)).sum::<u32>();
            let count = across.len() * down.len();
            f32::from(self.0[at]) - down.map(row_sum).sum::<u32>() as f32 / count as f32
        };
        (0..SIDE * SIDE).map(high_pass).collect()
    }
}

/// A square of `values`, mirrored across, mirrored down and transposed as the three bits of `orientation` say.
fn oriented(values: &[f32], orientation: usize) -> Vec<f32> {
    let side = values.len().isqrt();
    let mirrored = |at: usize, bit: usize| if orientation & bit == 0 { at } else { side - 1 - at };
    let value = |at: usize| {
        let [x, y] = [mirrored(at % side, 1), mirrored(at / side, 2)];
        if orientation & 4 == 0 { values[y * side + x] } else { values[x * side + y] }
    };
    (0..values.len()).map(value).collect()
}

/// The normalised cross-correlation of each block of `a` with its best match in `b`, weighted by the block's contrast.
fn similarity(a: &[f32], b: &[f32]) -> f32 {
    let corners = || (MAX_SHIFT..=SIDE - MAX_SHIFT - BLOCK).step_by(BLOCK);
    let mut matched = 0.0;
    let mut contrast = 0.0;
    for (top, left) in corners().flat_map(|top| corners().map(move |left| (top, left))) {
        let mut best = 0.0f32;
        for down in 0..SHIFTS {
            let mut products = [0.0f32; SHIFTS];
            let mut squares = [0.0f32; SHIFTS];
            for y in top..top + BLOCK {
                let others = b[(y + down - MAX_SHIFT) * SIDE + left - MAX_SHIFT..].array_windows::<SHIFTS>();
                for (own, others) in a[y * SIDE + left..][..BLOCK].iter().zip(others) {
                    for across in 0..SHIFTS {
                        products[across] += own * others[across];
                        squares[across] += others[across] * others[across];
                    }
                }
            }
            let projections = products.iter().zip(squares).map(|(dot, square)| dot / square.sqrt().max(f32::EPSILON));
            best = projections.fold(best, f32::max);
        }
        matched += best;
        contrast +=
            (top..top + BLOCK).map(|y| kernels::squared_norm(&a[y * SIDE + left..][..BLOCK])).sum::<f32>().sqrt();
    }
    matched / contrast.max(f32::EPSILON)
}

/// The near copies of thumbnail `own`. `correlations` has, for each orientation of it, one with every thumbnail.
fn links_of(own: usize, thumbnails: &[&Thumbnail], correlations: &[f32]) -> Vec<Link> {
    let count = thumbnails.len();
    let by_orientation =
        |other: usize| -> [f32; ORIENTATIONS] { std::array::from_fn(|k| correlations[k * count + other]) };
    let best = |other: usize| by_orientation(other).into_iter().fold(f32::MIN, f32::max);
    let mut others: Vec<(f32, usize)> = (0..count).filter(|&other| other != own).map(|k| (best(k), k)).collect();
    if others.is_empty() {
        return Vec::new();
    }
    let best_first = |a: &(f32, usize), b: &(f32, usize)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
    let far_rank = others.len() * 3 / 4;
    let (_, far) = *others.select_nth_unstable_by(far_rank, best_first).1;
    if others.len() > CANDIDATES {
        others.select_nth_unstable_by(CANDIDATES, best_first);
        others.truncate(CANDIDATES);
    }

    let detail = thumbnails[own].detail();
    let compare = |other: usize| {
        similarity(&oriented(&detail, stats::argmax(&by_orientation(other))), &thumbnails[other].detail())
    };
    let candidates: Vec<(usize, f32)> = others.iter().map(|&(_, other)| (other, compare(other))).collect();
    let weakest = candidates.iter().map(|&(_, similarity)| similarity).fold(1.0, f32::min);
    let recoded = RECODED_SIMILARITY.max(1.0 - RECODED_DISTANCE_RATIO * (1.0 - compare(far)));
    let shifted = SHIFTED_SIMILARITY.max(weakest + SHIFTED_LEAD);
    let copies = candidates.into_iter().filter(|&(_, similarity)| similarity > recoded.min(shifted));
    // Only equal thumbnails are at a distance of 0.
    let link = |(other, similarity): (usize, f32)| Link {
        samples: [own, other],
        distance: (1.0 - similarity).max(f32::MIN_POSITIVE),
    };
    copies.map(link).collect()
}

/// The near copies among thumbnails of which no two are equal.
fn near_links(thumbnails: &[&Thumbnail], monitor: Monitor<'_>) -> Result<Vec<Link>> {
    let count = thumbnails.len();
    let coarse: Vec<Vec<f32>> = thumbnails.iter().map(|thumbnail| thumbnail.coarse()).collect();
    // [pixels, thumbnails]
    let all: Vec<f32> = (0..COARSE_PIXELS * count).map(|at| coarse[at % count][at / count]).collect();
    let of_batch = |batch: &[usize]| {
        monitor.check()?;
        // [batch, orientations, pixels]
        let turned = batch.iter().flat_map(|&own| (0..ORIENTATIONS).map(move |orientation| (own, orientation)));
        let turned: Vec<f32> = turned.flat_map(|(own, orientation)| oriented(&coarse[own], orientation)).collect();
        // [batch, orientations, thumbnails]
        let correlations = linalg::product(&turned, &all, COARSE_PIXELS);
        let each = batch.iter().zip(correlations.chunks(ORIENTATIONS * count));
        Ok(each.flat_map(|(&own, correlations)| links_of(own, thumbnails, correlations)).collect())
    };
    let by_batch: Vec<Vec<Link>> = Vec::from_iter(0..count).par_chunks(BATCH).map(of_batch).collect::<Result<_>>()?;
    Ok(by_batch.concat())
}

/// Groups the images at `picks`, by their positions in that list.
pub fn groups(picks: &[usize], images: &dyn ImageSource, monitor: Monitor<'_>) -> Result<Groups> {
    let mut thumbnails = Vec::new();
    // A few at a time, since each is decoded whole.
    for batch in picks.chunks(BATCH * rayon::current_num_threads()) {
        let thumbnail = |&pick: &usize| monitor.check().and_then(|()| Ok(Thumbnail::of(&images.image(pick)?)));
        let results: Vec<Result<Thumbnail>> = batch.par_iter().map(thumbnail).collect();
        thumbnails.extend(results.into_iter().collect::<Result<Vec<_>>>()?);
    }

    let mut first_with = HashMap::new();
    let mut distinct = Vec::new();
    let mut links = Vec::new();
    for (position, thumbnail) in thumbnails.iter().enumerate() {
        match *first_with.entry(thumbnail).or_insert(position) {
            first if first == position => distinct.push(position),
            first => links.push(Link { samples: [first, position], distance: 0.0 }),
        }
    }
    let near = near_links(&Vec::from_iter(distinct.iter().map(|&position| &thumbnails[position])), monitor)?;
    links.extend(near.into_iter().map(|link| Link { samples: link.samples.map(|k| distinct[k]), ..link }));
    Ok(Groups::linked(picks.len(), links))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Rect;

    const SIZE: [usize; 2] = [160, 120];

    fn texture(seed: u64) -> Image {
        let mut rng = fastrand::Rng::with_seed(seed);
        Image::new(32, 24, 1, &Vec::from_iter((0..32 * 24).map(|_| rng.u8(40..200)))).unwrap().resized(SIZE)
    }

    fn changed(image: &Image, mut change: impl FnMut(u8) -> u8) -> Image {
        Image::new(SIZE[0], SIZE[1], 3, &Vec::from_iter(image.to_rgb().into_iter().map(&mut change))).unwrap()
    }

    fn firsts(images: Vec<Image>) -> Vec<usize> {
        let groups = groups(&Vec::from_iter(0..images.len()), &images, Monitor::default()).unwrap();
        (0..images.len()).map(|k| groups.first(k)).collect()
    }

    #[test]
    fn each_kind_of_copy_joins_its_original() {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut images = Vec::from_iter((0..12).map(texture));
        let copies = [
            images[0].clone(),
            images[1].resized([100, 75]),
            images[2].mirrored(),
            images[3].turned(std::f64::consts::FRAC_PI_2, false, [SIZE[1], SIZE[0]]),
            images[4].turned(0.05, false, SIZE),
            images[5].resized_part(Rect::from([6.0, 3.0, 150.0, 112.0]), SIZE),
            changed(&images[6], |value| value / 2 + 90),
            changed(&images[7], |value| value.saturating_add(rng.u8(..30))),
        ];
        let expected = Vec::from_iter((0..images.len()).chain(0..copies.len()));
        images.extend(copies);
        assert_eq!(firsts(images), expected);
    }

    #[test]
    fn photos_of_aligned_parts_are_no_copies_but_their_copies_are() {
        let mut rng = fastrand::Rng::with_seed(0);
        let part = texture(0);
        let mut images = Vec::from_iter((0..20).map(|_| changed(&part, |value| value.saturating_add(rng.u8(..40)))));
        images.push(changed(&images[3], |value| value.saturating_add(5)));
        assert_eq!(firsts(images), Vec::from_iter((0..20).chain([3])));
    }

    #[test]
    fn many_frames_of_a_few_scenes_stay_with_their_scene() {
        let mut rng = fastrand::Rng::with_seed(0);
        let frames = (0..60).map(|k| changed(&texture(k / 12), |value| value.saturating_add(rng.u8(..10))));
        assert_eq!(firsts(frames.collect()), Vec::from_iter((0..60).map(|k| k / 12 * 12)));
    }
}
