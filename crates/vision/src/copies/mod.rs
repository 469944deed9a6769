//! Finding the photos that are copies or near copies of each other: saved again, resized, brightened, mirrored, turned
//! shifted, or cropped by up to a fifth. If such photos fall into different folds, held-out figures flatter the model.
//!
//! Tiny thumbnails of several views of a photo name a few candidates. Block matching on larger, high-pass filtered thumbnails then
//! measures how much detail the two share. Photos of aligned parts all share much, so a pair must also stand out among
//! the others.

mod thumbnail;

use crate::{ImageSource, Result};
use polycone_learn::select::{Groups, Link};
use polycone_learn::{Monitor, linalg, stats};
use rayon::prelude::*;
use std::collections::HashMap;
use thumbnail::{COARSE_PIXELS, Thumbnail, View, similarity};

/// The photos that are compared with each in detail.
const CANDIDATES: usize = 8;
/// The photos that a thread decodes in one batch.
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

/// The near copies of thumbnail `own`. `correlations` has, for each of its `views`, one with every thumbnail.
fn links_of(own: usize, thumbnails: &[&Thumbnail], views: &[View], correlations: &[f32]) -> Vec<Link> {
    let count = thumbnails.len();
    let mut best = vec![f32::MIN; count];
    for of_view in correlations.chunks(count) {
        best.iter_mut().zip(of_view).for_each(|(best, &correlation)| *best = best.max(correlation));
    }
    let mut others: Vec<(f32, usize)> = best.into_iter().zip(0..).filter(|&(_, other)| other != own).collect();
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

    let compare = |other: usize| {
        let view = views[stats::argmax(&Vec::from_iter(correlations[other..].iter().step_by(count).copied()))];
        similarity(&thumbnails[own].detail(view), &thumbnails[other].detail(View::WHOLE))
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
    let views = View::all();
    let coarse: Vec<Vec<f32>> = thumbnails.par_iter().map(|thumbnail| thumbnail.coarse(&[View::WHOLE])).collect();
    // [pixels, thumbnails]
    let all: Vec<f32> = (0..COARSE_PIXELS * count).map(|at| coarse[at % count][at / count]).collect();
    let of_thumbnail = |own: usize| {
        monitor.check()?;
        // [views, thumbnails]
        let correlations = linalg::product(&thumbnails[own].coarse(&views), &all, COARSE_PIXELS);
        Ok(links_of(own, thumbnails, &views, &correlations))
    };
    Ok((0..count).into_par_iter().map(of_thumbnail).collect::<Result<Vec<_>>>()?.concat())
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
    use crate::{Image, Rect};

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
            images[8].resized_part(Rect::from([16.0, 12.0, 144.0, 108.0]), [144, 108]),
            images[9].resized_part(Rect::from([6.0, 17.0, 131.0, 100.0]), SIZE).mirrored(),
            images[10].region(Rect::from([14.0, 0.0, 160.0, 120.0]), SIZE),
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
