//! Picking an image's training windows: the positives that frame its objects, and the negatives that score too well.

use super::context::Context;
use super::examples::{Example, MinedExamples, Place, TemplateInTraining};
use super::images::TrainingImage;
use super::plan::ClassPlan;
use super::scanner::{CompiledTemplate, Scanner, ScoreMap};
use super::strays::MIN_OVERLAP;
use crate::boxes::regression::{mirrored_move, move_between};
use crate::detect::Mirror;
use crate::pyramid::Level;
use crate::scan::Care;
use crate::{Object, Rect, Result};
use polycone_learn::SortByFloat;
use std::ops::Range;

/// Images are read in batches of a fixed size, so that what is kept does not depend on the number of threads.
pub const BATCH: usize = 16;
/// A positive may move to any window that overlaps its box by this much.
const LATENT_OVERLAP: f64 = 0.6;
/// A positive may also move to a window whose overlap is within this of the best one's.
const NEARLY_AS_WELL: f64 = 0.05;
/// A window that overlaps every box by less is a negative, so templates also learn to frame their objects.
pub const BACKGROUND_OVERLAP: f64 = 0.35;
/// Many windows are alike once cut to the image. The overlap before cutting has a small say, so that the one which
/// needs the least cutting wins.
const WEIGHT_AFTER_CUTTING: f64 = 0.8;
const WEIGHT_BEFORE_CUTTING: f64 = 0.2;
/// Cutting takes at most half of a window, so a larger one than this allows cannot overlap enough.
const MAX_CUT: f64 = 2.0;
/// A window's centre is within this share of its object's side, and half a cell, of the box's centre.
const CENTRE_REACH: f64 = 0.4;
/// The windows that each object gives each template's box regression.
const NEIGHBOURS: usize = 6;
/// Random windows are drawn this many times for each that is wanted, since some fall on objects.
const DRAWS_PER_NEGATIVE: usize = 4;
/// An image's number is shifted by this many bits into the seed, so that nearby seeds give other draws.
const SEED_SHIFT: u32 = 20;

/// What `pick` finds in these images, for each of the `templates`. Each image gives each at most `quota` negatives.
pub fn visit(
    context: Context<'_>,
    templates: &[TemplateInTraining],
    images: &[usize],
    quota: usize,
    pick: impl Fn(&Miner<'_>) -> Result<Vec<MinedExamples>> + Sync,
) -> Result<Vec<MinedExamples>> {
    // A batch is held whole before any of it is dropped, so it must not be larger than what can be kept.
    let quota_of = |template: &TemplateInTraining| quota.min(template.room_for_negatives().div_ceil(images.len()));
    let quotas: Vec<usize> = templates.iter().map(quota_of).collect();
    let by_image = context.pyramids.each(images, |index| {
        let levels = context.pyramids.get(index, context.monitor)?;
        let image = &context.pyramids.images[index];
        pick(&Miner { context, templates, index, image, levels: &levels, quotas: &quotas })
    })?;
    let mut all = nothing_for(templates);
    for by_template in by_image {
        for (all, mined) in all.iter_mut().zip(by_template) {
            all.append(mined);
        }
    }
    Ok(all)
}

fn nothing_for(templates: &[TemplateInTraining]) -> Vec<MinedExamples> {
    templates.iter().map(|_| MinedExamples::default()).collect()
}

/// A window of a template on a level.
#[derive(Clone, Copy)]
struct Window {
    template: usize,
    place: Place,
    score: f32,
    /// Its IoU with the object in question.
    overlap: f64,
}

/// The scores of a template, or of its mirror image, on a level.
struct Scores {
    template: usize,
    flipped: bool,
    map: ScoreMap,
}

/// Picks windows from one image.
pub struct Miner<'a> {
    context: Context<'a>,
    templates: &'a [TemplateInTraining],
    index: usize,
    image: &'a TrainingImage,
    levels: &'a [Level],
    /// The most negatives for each template.
    quotas: &'a [usize],
}

impl Miner<'_> {
    /// Before there is a model: the window that overlaps each object best, and negatives at random.
    pub fn first_examples(&self) -> Vec<MinedExamples> {
        let mut mined = nothing_for(self.templates);
        let mut rng = fastrand::Rng::with_seed(self.context.params.seed ^ ((self.index as u64) << SEED_SHIFT));
        for (k, template) in self.templates.iter().enumerate() {
            for (object, rect) in self.objects(template.id.class) {
                if self.class(k).component_for(rect) == template.id.component {
                    let best = self.near(k, rect).into_iter().max_by(|a, b| a.overlap.total_cmp(&b.overlap));
                    mined[k].positives.extend(best.map(|window| Example { object, ..self.example(&window) }));
                }
            }
            mined[k].negatives = self.random_negatives(k, &mut rng);
        }
        mined
    }

    fn random_negatives(&self, template: usize, rng: &mut fastrand::Rng) -> Vec<Example> {
        let shape = &self.templates[template].shape;
        let levels: Vec<usize> = (0..self.levels.len()).filter(|&level| self.is_searched(template, level)).collect();
        let draw = |_| {
            let level = *rng.choice(&levels)?;
            let positions = shape.positions(self.levels[level].grid.cells());
            let corner = [0, 1].map(|axis| shape.first_corner()[axis] + rng.usize(..positions[axis]) as isize);
            Some(self.window(template, level, corner))
        };
        let drawn = (0..DRAWS_PER_NEGATIVE * self.quotas[template]).filter_map(draw);
        let background = drawn.filter(|window| self.is_background(window));
        background.take(self.quotas[template]).map(|window| self.example(&window)).collect()
    }

    /// With a model: the best-scoring window on each object, of any component, and the background that scores above
    /// `least`.
    pub fn hard_examples(&self, scanner: &Scanner, least: f32) -> Vec<MinedExamples> {
        let scores: Vec<Vec<Scores>> = (0..self.levels.len()).map(|level| self.scan(scanner, level, least)).collect();
        let mut mined = nothing_for(self.templates);
        for (template, mined) in mined.iter_mut().enumerate() {
            mined.negatives = self.hard_negatives(template, &scores, least);
        }
        for class in 0..self.context.plan.classes.len() {
            for (object, rect) in self.objects(class) {
                let windows = self.scored_windows_on(rect, class, &scores);
                self.add_neighbours(&mut mined, rect, &windows);
                if let Some(window) = latent_positive(&windows) {
                    mined[window.template].positives.push(Example { object, ..self.example(window) });
                }
            }
        }
        mined
    }

    fn scan(&self, scanner: &Scanner, level: usize, least: f32) -> Vec<Scores> {
        let position =
            |compiled: &CompiledTemplate| self.templates.iter().position(|template| template.id == compiled.id);
        let wanted = |compiled: &CompiledTemplate| position(compiled).is_some_and(|k| self.is_searched(k, level));
        let maps = scanner.scan(&self.levels[level], wanted, |_| Care::Above(least));
        let scores = |(compiled, map)| Some(Scores { template: position(compiled)?, flipped: compiled.flipped, map });
        maps.into_iter().filter_map(scores).collect()
    }

    /// The highest peaks on the background that the template does not hold yet.
    fn hard_negatives(&self, template: usize, scores: &[Vec<Scores>], least: f32) -> Vec<Example> {
        let mut hard = Vec::new();
        for (level, scores) in scores.iter().enumerate() {
            for scores in scores.iter().filter(|scores| scores.template == template) {
                for (corner, score) in scores.map.peaks(least) {
                    let window = self.window(template, level, corner).scored(score, scores.flipped);
                    if self.is_background(&window) && !self.templates[template].holds(window.place) {
                        hard.push(window);
                    }
                }
            }
        }
        hard.sort_falling(|window| window.score);
        hard.iter().take(self.quotas[template]).map(|window| self.example(window)).collect()
    }

    /// The windows of a class's templates that overlap `rect`, by falling score.
    fn scored_windows_on(&self, rect: Rect, class: usize, scores: &[Vec<Scores>]) -> Vec<Window> {
        let mut windows = Vec::new();
        for template in (0..self.templates.len()).filter(|&k| self.templates[k].id.class == class) {
            for window in self.near(template, rect) {
                for scores in scores[window.place.level].iter().filter(|scores| scores.template == template) {
                    windows
                        .extend(scores.map.get(window.place.corner).map(|score| window.scored(score, scores.flipped)));
                }
            }
        }
        windows.sort_falling(|window| window.score);
        windows
    }

    /// Each template's best windows round an object, whose boxes regression has to correct.
    fn add_neighbours(&self, mined: &mut [MinedExamples], rect: Rect, by_falling_score: &[Window]) {
        for (k, (template, mined)) in self.templates.iter().zip(mined).enumerate() {
            for window in by_falling_score.iter().filter(|window| window.template == k).take(NEIGHBOURS) {
                let step = move_between(self.uncut(window), rect);
                let target = if window.place.flipped { mirrored_move(step) } else { step };
                let mut example = Example { target, ..self.example(window) };
                // Every other one is mirrored, so that a symmetric template's regressor sees both sides equally.
                if template.mirror == Mirror::Symmetric && mined.neighbours.len() % 2 == 1 {
                    example = example.mirrored(&template.shape, self.context.mirror);
                }
                mined.neighbours.push(example);
            }
        }
    }

    fn class(&self, template: usize) -> &ClassPlan {
        &self.context.plan.classes[self.templates[template].id.class]
    }

    fn is_searched(&self, template: usize, level: usize) -> bool {
        let TemplateInTraining { id, shape, .. } = &self.templates[template];
        self.context.plan.scales.covers(&self.levels[level].grid, shape, self.image.smallest[id.class])
    }

    fn window(&self, template: usize, level: usize, corner: [isize; 2]) -> Window {
        Window { template, place: Place { image: self.index, level, corner, flipped: false }, score: 0.0, overlap: 0.0 }
    }

    /// A window's box, which may overhang the image.
    fn uncut(&self, window: &Window) -> Rect {
        self.templates[window.template].shape.rect(&self.levels[window.place.level].grid, window.place.corner)
    }

    /// A window's box as the labels would have it.
    fn framed(&self, window: &Window) -> Rect {
        self.class(window.template).extent.framed(self.uncut(window), self.image.photo.size)
    }

    fn example(&self, window: &Window) -> Example {
        let Place { level, corner, flipped, .. } = window.place;
        let mirror = flipped.then_some(self.context.mirror);
        Example::new(
            window.place,
            self.templates[window.template].shape.cells(&self.levels[level], corner, mirror),
            window.score,
        )
    }

    /// The objects that `class` learns from here, with their positions.
    fn objects(&self, class: usize) -> Vec<(usize, Rect)> {
        if self.index >= self.context.intake[class] {
            return Vec::new();
        }
        let usable = self.image.photo.usable(&self.context.plan.classes[class].name);
        usable.map(|(position, object)| (position, object.rect)).collect()
    }

    /// Whether a window is far enough from every box of its class, and from every ignored one, to be a negative.
    fn is_background(&self, window: &Window) -> bool {
        let rect = self.framed(window);
        let class = &self.class(window.template).name;
        let is_clear_of = |object: &Object| rect.iou(object.rect) < BACKGROUND_OVERLAP && !object.hides(rect);
        let photo = &self.image.photo;
        photo.can_judge(class, rect) && photo.objects.iter().filter(|object| object.concerns(class)).all(is_clear_of)
    }

    /// The windows of `template` that overlap `rect` enough to be trained on, unscored.
    fn near(&self, template: usize, rect: Rect) -> Vec<Window> {
        let shape = &self.templates[template].shape;
        let mut found = Vec::new();
        for (level, Level { grid, .. }) in self.levels.iter().enumerate() {
            let area_ratio = shape.rect(grid, [0, 0]).area() / rect.area();
            if area_ratio < MIN_OVERLAP || area_ratio * MIN_OVERLAP > MAX_CUT {
                continue;
            }
            let centre = grid.to_cells(rect.centre());
            let corners_along = |axis: usize| -> Range<isize> {
                let centred = centre[axis] - shape.window[axis] as f64 / 2.0;
                let reach = CENTRE_REACH * shape.object[axis] + 0.5;
                let first = shape.first_corner()[axis];
                let end = first + shape.positions(grid.cells())[axis] as isize;
                ((centred - reach).ceil() as isize).max(first)..((centred + reach).floor() as isize + 1).min(end)
            };
            for y in corners_along(1) {
                for x in corners_along(0) {
                    let window = self.window(template, level, [x, y]);
                    let overlap = WEIGHT_AFTER_CUTTING * self.framed(&window).iou(rect)
                        + WEIGHT_BEFORE_CUTTING * self.uncut(&window).iou(rect);
                    if overlap >= MIN_OVERLAP {
                        found.push(Window { overlap, ..window });
                    }
                }
            }
        }
        found
    }
}

impl Window {
    fn scored(self, score: f32, flipped: bool) -> Self {
        Self { score, place: Place { flipped, ..self.place }, ..self }
    }
}

/// Among the windows that frame an object well, the one with the best score and overlap together.
fn latent_positive(windows: &[Window]) -> Option<&Window> {
    let best_overlap = windows.iter().map(|window| window.overlap).fold(0.0, f64::max);
    let needed = LATENT_OVERLAP.min(best_overlap - NEARLY_AS_WELL);
    let merit = |window: &Window| f64::from(window.score) + window.overlap;
    windows.iter().filter(|window| window.overlap >= needed).max_by(|a, b| merit(a).total_cmp(&merit(b)))
}
