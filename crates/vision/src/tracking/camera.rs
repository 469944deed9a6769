//! How far the whole scene has moved between two frames, by block matching from coarse to fine. What lies in a box is left
//! out, since it moves by itself.

use crate::features::CellGrid;
use crate::{Image, Rect};
use polycone_nn::places;

/// The finest thumbnail has about so many pixels along its longer side, and each further one half as many.
const SIDE: usize = 96;
const LEVELS: usize = 3;
/// The coarsest is searched for shifts of up to one part in so many of its sides.
const REACH_PARTS: usize = 3;
/// Two frames are compared only where at least this share of their pixels is ground in both.
const MIN_GROUND: f32 = 0.1;
/// A shift counts if it leaves less than this share of the difference that there is without one, and saves at least so
/// many grey levels. On plain ground, noise would otherwise decide.
const MAX_LEFT_OVER: f32 = 0.7;
const MIN_SAVING: f32 = 0.5;
/// The shifts so many pixels from it must be worse by so much. One that only pushes a change out of the view is not.
const NEAR: isize = 2;
const MIN_SHARPNESS: f32 = 0.2;

/// Grey levels, and for each a 1 if it is ground or else a 0.
struct Level {
    grey: CellGrid,
    ground: CellGrid,
}

fn halved(grid: &CellGrid, join: fn([f32; 4]) -> f32) -> CellGrid {
    let size = grid.size.map(|side| side / 2);
    let of_square = |[x, y]: [usize; 2]| join([0, 1, 2, 3].map(|k| grid.at([2 * x + k % 2, 2 * y + k / 2])[0]));
    CellGrid { size, channels: 1, values: places(size).map(of_square).collect() }
}

impl Level {
    fn halved(&self) -> Self {
        let grey = halved(&self.grey, |values| values.iter().sum::<f32>() / 4.0);
        Self { grey, ground: halved(&self.ground, |values| values.iter().product()) }
    }

    /// The mean absolute difference from an `earlier` one whose content has moved by this `shift`.
    fn difference(&self, earlier: &Self, shift: [isize; 2]) -> f32 {
        let [width, height] = self.grey.size;
        let [columns, rows] = [0, 1].map(|axis| self.grey.size[axis].saturating_sub(shift[axis].unsigned_abs()));
        let start = |sign: isize| shift.map(|own| (sign * own).max(0) as usize);
        // A sum for each column lets the compiler take many at once.
        let [mut sums, mut weights] = [vec![0.0; columns], vec![0.0; columns]];
        for row in (0..rows).filter(|_| columns > 0) {
            let [[new, new_ground], [old, old_ground]] =
                [(self, start(1)), (earlier, start(-1))].map(|(own, [x, y])| {
                    [&own.grey, &own.ground].map(|grid| &grid.values[(y + row) * width + x..][..columns])
                });
            for x in 0..columns {
                let weight = new_ground[x] * old_ground[x];
                sums[x] += weight * (new[x] - old[x]).abs();
                weights[x] += weight;
            }
        }
        let weight: f32 = weights.iter().sum();
        if weight > MIN_GROUND * (width * height) as f32 { sums.iter().sum::<f32>() / weight } else { f32::MAX }
    }

    /// The shift with the least difference, within `reach` of a `guess`.
    fn best_shift(&self, earlier: &Self, guess: [isize; 2], reach: [usize; 2]) -> ([isize; 2], f32) {
        let shifts = places(reach.map(|own| 2 * own + 1))
            .map(|place| [0, 1].map(|axis| guess[axis] + place[axis] as isize - reach[axis] as isize));
        let tried = shifts.map(|shift| (shift, self.difference(earlier, shift)));
        tried.fold((guess, self.difference(earlier, guess)), |best, own| if own.1 < best.1 { own } else { best })
    }
}

/// A frame at a few small sizes.
pub struct Thumbnails {
    /// The frame's pixels along one of the finest.
    step: usize,
    /// The finest first.
    levels: Vec<Level>,
}

impl Thumbnails {
    pub fn new(image: &Image, objects: &[Rect]) -> Self {
        let step = image.size()[0].max(image.size()[1]).div_ceil(SIDE);
        let size = image.size().map(|side| side / step);
        let quarters = [step / 4, 3 * step / 4];
        let green = |[x, y]: [usize; 2]| {
            let samples = [0, 1, 2, 3].map(|k| image.pixel(x * step + quarters[k % 2], y * step + quarters[k / 2])[1]);
            samples.map(f32::from).iter().sum::<f32>() / 4.0
        };
        let grey = CellGrid { size, channels: 1, values: places(size).map(green).collect() };
        let mut ground = grey.map(|_| 1.0);
        for rect in objects {
            let [low, high] = rect.corners().map(|corner| corner.map(|pixels| (pixels / step as f64).round() as usize));
            for y in low[1]..high[1].min(size[1]) {
                (low[0]..high[0].min(size[0])).for_each(|x| ground.at_mut([x, y])[0] = 0.0);
            }
        }
        let levels = std::iter::successors(Some(Level { grey, ground }), |level| Some(level.halved()));
        Self { step, levels: levels.take(LEVELS).collect() }
    }

    /// How many pixels the scene has moved across and down since an `earlier` frame.
    pub fn shift_from(&self, earlier: &Self) -> [f64; 2] {
        let (finest, earlier_finest) = (&self.levels[0], &earlier.levels[0]);
        if finest.grey.size != earlier_finest.grey.size {
            return [0.0; 2];
        }
        let unmoved = finest.difference(earlier_finest, [0; 2]);
        let mut reach = self.levels[LEVELS - 1].grey.size.map(|side| side / REACH_PARTS);
        let (mut shift, mut least) = ([0; 2], unmoved);
        for (own, earlier) in self.levels.iter().zip(&earlier.levels).rev() {
            (shift, least) = own.best_shift(earlier, shift.map(|own| 2 * own), reach);
            reach = [1; 2];
        }
        let beside = |axis: usize, distance: isize| {
            let moved = |by: isize| [0, 1].map(|k| shift[k] + if k == axis { by } else { 0 });
            [-distance, distance].map(|by| finest.difference(earlier_finest, moved(by)))
        };
        let is_sharp = (0..2).flat_map(|axis| beside(axis, NEAR)).all(|other| other > least + MIN_SHARPNESS);
        if !is_sharp || least > (MAX_LEFT_OVER * unmoved).min(unmoved - MIN_SAVING) {
            return [0.0; 2];
        }
        // The differences fall and rise in straight lines, which meet between the pixels.
        [0, 1].map(|axis| {
            let [before, after] = beside(axis, 1).map(f64::from);
            let slope = (before.max(after) - f64::from(least)).max(f64::EPSILON);
            (shift[axis] as f64 + ((before - after) / (2.0 * slope)).clamp(-0.5, 0.5)) * self.step as f64
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pan_is_measured_and_an_object_on_plain_ground_is_not_one() {
        let mut rng = fastrand::Rng::with_seed(0);
        let world =
            Image::new(40, 30, 1, &Vec::from_iter((0..40 * 30).map(|_| rng.u8(..)))).unwrap().resized([800, 600]);
        let view = |[x, y]: [f64; 2]| Thumbnails::new(&world.region([x, y, 480.0, 360.0].into(), [480, 360]), &[]);
        for _ in 0..10 {
            let pan = [200.0, 120.0].map(|range| range * (rng.f64() - 0.5));
            let found = view([160.0 + pan[0], 120.0 + pan[1]]).shift_from(&view([160.0, 120.0]));
            assert!((found[0] + pan[0]).hypot(found[1] + pan[1]) < 2.0, "{found:?} for {pan:?}");
        }

        let with_bar = |x: usize| {
            let pixels =
                Vec::from_iter((0..480 * 360).map(|at| if (x..x + 50).contains(&(at % 480)) { 255 } else { 90 }));
            Thumbnails::new(&Image::new(480, 360, 1, &pixels).unwrap(), &[[x as f64, 0.0, 50.0, 360.0].into()])
        };
        assert_eq!(with_bar(130).shift_from(&with_bar(100)), [0.0; 2]);
        let [with_patch, without] = [200, 0].map(|level| {
            let pixels =
                Vec::from_iter((0..480 * 360).map(|at| if at % 480 < 90 && at < 480 * 90 { level } else { 0 }));
            Thumbnails::new(&Image::new(480, 360, 1, &pixels).unwrap(), &[])
        });
        assert_eq!(without.shift_from(&with_patch), [0.0; 2]);
        for [width, height] in [[1, 1], [900, 2]] {
            let tiny = Thumbnails::new(&world.resized([width, height]), &[]);
            assert_eq!([tiny.shift_from(&tiny), tiny.shift_from(&with_bar(0))], [[0.0; 2]; 2]);
        }
    }
}
