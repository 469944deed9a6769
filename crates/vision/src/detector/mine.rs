//! Picking one shot's training windows: the positives that frame its objects, and the negatives that score too well.

use super::examples::{Example, Place, Pupil};

use super::params::Mirror;
use super::plan::{ClassPlan, Plan, flaw};
use super::regressor::Regressor;
use super::scanner::{Probe, Scanner, ScoreMap};
use super::template::{Shape, Template};
use crate::pyramid::Level;
use crate::{Photo, Rect};

/// A box that no window overlaps by this much is not trained on.
const LEAST_OVERLAP: f64 = 0.4;
/// A positive may move to any window that overlaps its box by this much.
const LATENT_OVERLAP: f64 = 0.6;
/// A window that overlaps every box by less is a negative, so templates also learn to frame their objects.
const BACKGROUND_OVERLAP: f64 = 0.35;
/// The windows that each object gives each template's box regression.
const NEIGHBOURS: usize = 6;

/// What one shot gives one template.
#[derive(Default)]
pub struct Finds {
    pub positives: Vec<Example>,
    pub negatives: Vec<Example>,
    pub neighbours: Vec<Example>,
}

/// A window of a template on a level.
#[derive(Clone, Copy)]
struct Window {
    pupil: usize,
    place: Place,
    score: f32,
    /// Its IoU with the object in question.
    overlap: f64,
}

pub struct Miner<'a> {
    pub plan: &'a Plan,
    pub pupils: &'a [Pupil],
    pub mirror: &'a [usize],
    pub shot: usize,
    pub photo: &'a Photo,
    pub levels: &'a [Level],
    /// For each class, the shorter side of the smallest box to search for,
    pub smallest: &'a [f64],
    /// and whether it still has room for the objects here.
    pub has_room: &'a [bool],
    /// The most negatives for each template.
    pub quota: usize,
}

impl Miner<'_> {
    fn class(&self, pupil: usize) -> &ClassPlan {
        &self.plan.classes[self.pupils[pupil].class]
    }

    fn covers(&self, class: usize, shape: &Shape, level: &Level) -> bool {
        self.plan.ladder.covers(&level.grid, shape, self.smallest[class])
    }

    fn unframed(&self, pupil: usize, place: Place) -> Rect {
        self.pupils[pupil].shape.rect(&self.levels[place.level].grid, place.corner)
    }

    /// The objects that `class` learns from here, with their positions.
    fn objects(&self, class: usize) -> impl Iterator<Item = (usize, Rect)> {
        let wanted = move |object: &crate::Object| {
            self.has_room[class] && !object.ignore && object.class() == self.plan.classes[class].name
        };
        let objects = self.photo.objects.iter().enumerate();
        objects
            .filter(move |(_, object)| wanted(object) && flaw(object, self.photo.size).is_none())
            .map(|(k, object)| (k, object.rect))
    }

    /// Whether a window is far enough from every box of its class, and mostly outside every ignored one, to be a negative.
    fn is_background(&self, pupil: usize, place: Place) -> bool {
        let class = self.class(pupil);
        let rect = class.extent.framed(self.unframed(pupil, place), self.photo.size);

        let mut objects = self.photo.objects.iter().filter(|object| object.concerns(&class.name));
        objects.all(|object| {
            rect.iou(object.rect) < BACKGROUND_OVERLAP
                && !(object.ignore && rect.shared(object.rect) > 0.5 * rect.area())
        })
    }

    /// The windows of `pupil` that overlap `rect` by at least `least`, unscored.
    fn near(&self, pupil: usize, rect: Rect, least: f64) -> Vec<Window> {
        let (shape, class, mut found) = (&self.pupils[pupil].shape, self.class(pupil), Vec::new());
        for (index, level) in self.levels.iter().enumerate() {
            let ratio = shape.rect(&level.grid, [0, 0]).area() / rect.area();
            if ratio < least || ratio * least > 2.0 {
                continue;
            }
            let (centre, positions, padding) =
                (level.grid.to_cells(rect.centre()), shape.positions(level.grid.cells()), shape.padding());
            let [xs, ys] = [0, 1].map(|axis| {
                let (middle, reach) = (centre[axis] - shape.window[axis] as f64 / 2.0, 0.4 * shape.object[axis] + 0.5);
                let first = -(padding[axis] as isize);
                ((middle - reach).ceil() as isize).max(first)
                    ..((middle + reach).floor() as isize + 1).min(first + positions[axis] as isize)
            });
            for corner in ys.flat_map(|y| xs.clone().map(move |x| [x, y])) {
                let place = Place { shot: self.shot, level: index, corner, flipped: false };
                // Many windows are alike once cut to the image; the one that needs the least cutting is the natural one.
                let whole = self.unframed(pupil, place);
                let overlap = 0.8 * class.extent.framed(whole, self.photo.size).iou(rect) + 0.2 * whole.iou(rect);
                if overlap >= least {
                    found.push(Window { pupil, place, score: 0.0, overlap });
                }
            }
        }
        found
    }

    fn example(&self, window: &Window) -> Example {
        let (shape, Place { level, corner, flipped, .. }) = (&self.pupils[window.pupil].shape, window.place);
        Example::new(
            window.place,
            Template::cells(shape, &self.levels[level], corner, flipped.then_some(self.mirror)),
            window.score,
        )
    }

    fn add_positive(&self, finds: &mut [Finds], object: usize, window: Option<&Window>) {
        if let Some(window) = window {
            finds[window.pupil].positives.push(Example { object, ..self.example(window) });
        }
    }

    /// Before there is a model: the window that overlaps each object best, and negatives at random.
    pub fn first(&self, seed: u64) -> Vec<Finds> {
        let mut finds: Vec<Finds> = self.pupils.iter().map(|_| Finds::default()).collect();
        let mut rng = fastrand::Rng::with_seed(seed ^ (self.shot as u64) << 20);
        for (k, pupil) in self.pupils.iter().enumerate() {
            let class = self.class(k);
            for (object, rect) in
                self.objects(pupil.class).filter(|(_, rect)| class.component_for(*rect) == pupil.component)
            {
                let windows = self.near(k, rect, LEAST_OVERLAP);
                self.add_positive(&mut finds, object, windows.iter().max_by(|a, b| a.overlap.total_cmp(&b.overlap)));
            }
            let levels: Vec<usize> = (0..self.levels.len())
                .filter(|&level| self.covers(pupil.class, &pupil.shape, &self.levels[level]))
                .collect();
            let mut draw = |_| {
                let level = *rng.choice(&levels)?;
                let (positions, padding) =
                    (pupil.shape.positions(self.levels[level].grid.cells()), pupil.shape.padding());
                let corner = [0, 1].map(|axis| rng.usize(..positions[axis]) as isize - padding[axis] as isize);
                Some(Place { shot: self.shot, level, corner, flipped: false })
            };
            let places = (0..4 * self.quota)
                .filter_map(&mut draw)
                .filter(|&place| self.is_background(k, place))
                .take(self.quota);
            finds[k].negatives =
                places.map(|place| self.example(&Window { pupil: k, place, score: 0.0, overlap: 0.0 })).collect();
        }
        finds
    }

    /// With a model: the best-scoring window on each object, of any component, and the background that scores above `least`.
    pub fn mine(&self, scanner: &Scanner, least: f32) -> Vec<Finds> {
        let pupil_of = |probe: &Probe| {
            self.pupils.iter().position(|pupil| (pupil.class, pupil.component) == (probe.class, probe.component))
        };
        let scan = |level| {
            let maps =
                scanner.scan(level, |probe| self.covers(probe.class, &probe.template.shape, level), |_| Some(least));
            maps.into_iter().filter_map(|(probe, map)| Some((pupil_of(probe)?, probe.flipped, map))).collect()
        };
        let maps: Vec<Vec<(usize, bool, ScoreMap)>> = self.levels.iter().map(scan).collect();

        let mut finds: Vec<Finds> = self.pupils.iter().map(|_| Finds::default()).collect();
        let mut hard: Vec<Vec<Window>> = vec![Vec::new(); self.pupils.len()];
        for (level, (pupil, flipped, map)) in
            maps.iter().enumerate().flat_map(|(level, maps)| maps.iter().map(move |map| (level, map)))
        {
            let window = |(corner, score)| Window {
                pupil: *pupil,
                place: Place { shot: self.shot, level, corner, flipped: *flipped },
                score,
                overlap: 0.0,
            };
            hard[*pupil].extend(map.peaks(least).map(window).filter(|window| self.is_background(*pupil, window.place)));
        }
        for (finds, mut hard) in finds.iter_mut().zip(hard) {
            hard.sort_by(|a, b| b.score.total_cmp(&a.score));
            let is_new = |window: &&Window| !self.pupils[window.pupil].holds(window.place);
            finds.negatives = hard.iter().filter(is_new).take(self.quota).map(|window| self.example(window)).collect();
        }

        for class in 0..self.plan.classes.len() {
            for (object, rect) in self.objects(class) {
                let pupils = (0..self.pupils.len()).filter(|&k| self.pupils[k].class == class);
                let scored = |window: Window| {
                    let own = maps[window.place.level].iter().filter(move |map| map.0 == window.pupil);
                    own.filter_map(move |map| {
                        Some(Window {
                            score: map.2.get(window.place.corner)?,
                            place: Place { flipped: map.1, ..window.place },
                            ..window
                        })
                    })
                };
                let mut windows: Vec<Window> =
                    pupils.flat_map(|k| self.near(k, rect, LEAST_OVERLAP)).flat_map(scored).collect();
                windows.sort_by(|a, b| b.score.total_cmp(&a.score));
                self.add_neighbours(&mut finds, rect, &windows);
                let needed = LATENT_OVERLAP.min(windows.iter().map(|window| window.overlap).fold(0.0, f64::max) - 0.05);
                let merit = |window: &&Window| f64::from(window.score) + window.overlap;
                let allowed = windows.iter().filter(|window| window.overlap >= needed);
                self.add_positive(&mut finds, object, allowed.max_by(|a, b| merit(a).total_cmp(&merit(b))));
            }
        }
        finds
    }

    /// Each template's best windows round an object, whose boxes regression has to correct. `windows` is sorted by score.
    fn add_neighbours(&self, finds: &mut [Finds], rect: Rect, windows: &[Window]) {
        for (pupil, finds) in finds.iter_mut().enumerate() {
            for window in windows.iter().filter(|window| window.pupil == pupil).take(NEIGHBOURS) {
                let mut target = Regressor::target(self.unframed(pupil, window.place), rect);
                target[0] *= if window.place.flipped { -1.0 } else { 1.0 };
                let example = Example { target, ..self.example(window) };
                // Every other one is mirrored, so that a symmetric template's regressor sees both sides equally.
                let flip = self.pupils[pupil].mirror == Mirror::Symmetric && finds.neighbours.len() % 2 == 1;
                finds.neighbours.push(if flip {
                    example.mirrored(&self.pupils[pupil].shape, self.mirror)
                } else {
                    example
                });
            }
        }
    }
}
