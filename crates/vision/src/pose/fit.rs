//! Training the parts and their springs together.

use super::PoseParams;
use super::sample::{self, FittedParts, REACH, Sample, distance, nearest};
use super::tree::{self, Spot, Spring};
use crate::Result;
use crate::joint_template::{self, JointTemplate};
use crate::scan::Filter;
use crate::template::Weights;
use crate::windows::Windows;
use polycone_learn::rows::gather;
use polycone_learn::solver::Report;
use polycone_learn::structured::Psi;
use polycone_learn::structured::solver::{Effort, Grouped, Oracle, Solver};
use polycone_learn::{Monitor, Stage};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

/// A spring's weights are its stiffness across and down, and then its lean.
const WEIGHTS_PER_SPRING: usize = 4;
/// The springs' features are scaled by this, to be of a size with the windows'.
const SPRING_SCALE: f32 = 0.5;
/// The distance transform needs a stiffness above zero.
const MIN_STIFFNESS: f32 = 1e-3;

/// A tree of more parts is trained in pieces. With one slack for them all, the solver would need hundreds of passes.
const MAX_TOGETHER: usize = 10;

/// The constraints kept for each run of crops, and the memory for all of them.
const ROOM: usize = 6;
const CONSTRAINT_BYTES: usize = 128 << 20;
const SWEEPS: usize = 10;
const BATCH: usize = 4;
/// Values of C are told apart long before the solver converges.
const QUICK_TOLERANCE: f64 = 0.1;
const QUICK_PASSES: usize = 4;

/// How much further from the point a spot is than the nearest one. Scores then fall with the true distance, which is
/// what placing a part between spots relies on.
fn loss_from(point: [f32; 2]) -> impl Fn(Spot) -> f32 {
    let distance_of = move |spot: Spot| distance(spot.map(|at| at as i32 as f32), point);
    let least = distance_of(nearest(point));
    move |spot| ((distance_of(spot) - least) / REACH).clamp(0.0, 1.0)
}

/// The weights last seen, and their filters: a whole batch is asked about the same ones.
#[derive(Default)]
struct Recent {
    weights: Vec<f32>,
    filters: Arc<Vec<Filter>>,
}

/// The structured problem whose outputs are layouts of the parts. The springs' weights follow the templates'.
struct Layouts<'a> {
    samples: &'a [Sample],
    templates: Vec<JointTemplate>,
    /// Without stiffness or lean.
    springs: Vec<Spring>,
    recent: Mutex<Recent>,
}

impl<'a> Layouts<'a> {
    fn new(samples: &'a [Sample], parents: &[Option<usize>], params: &PoseParams) -> Self {
        let mut templates = Vec::new();
        let mut springs = Vec::new();
        for (part, &parent) in parents.iter().enumerate() {
            let positives = sample::positives(samples, part);
            let positives = Windows::new(positives.iter().map(Vec::as_slice));
            templates.push(JointTemplate::after(&templates, params.method, &positives, &Windows::new([])));
            let rest = sample::offset(samples, part, parent).mean;
            springs.push(Spring { parent, rest, stiffness: [0.0; 2], lean: [0.0; 2] });
        }
        Self { samples, templates, springs, recent: Mutex::default() }
    }

    fn spring_at(&self, part: usize) -> usize {
        joint_template::weight_count(&self.templates) + WEIGHTS_PER_SPRING * part
    }

    fn templates(&self, w: &[f32]) -> Vec<Weights> {
        self.templates.iter().map(|template| template.weights(w)).collect()
    }

    fn springs(&self, w: &[f32]) -> Vec<Spring> {
        let spring = |(spring, w): (&Spring, &[f32])| Spring {
            stiffness: [w[0], w[1]].map(|w| SPRING_SCALE * w.max(MIN_STIFFNESS)),
            lean: [w[2], w[3]].map(|w| SPRING_SCALE * w),
            ..*spring
        };
        self.springs.iter().zip(w[self.spring_at(0)..].chunks(WEIGHTS_PER_SPRING)).map(spring).collect()
    }

    fn filters(&self, w: &[f32]) -> Arc<Vec<Filter>> {
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        if recent.weights != w {
            *recent = Recent { weights: w.to_vec(), filters: Arc::new(sample::filters(&self.templates(w))) };
        }
        Arc::clone(&recent.filters)
    }

    /// A part without a label is taken to lie at rest.
    fn true_layout(&self, sample: &Sample) -> Vec<Spot> {
        let size = sample.crop.size();
        let mut layout: Vec<Spot> = Vec::new();
        for (point, spring) in sample.points.iter().zip(&self.springs) {
            let anchor = spring.parent.map_or([0, 0], |parent| layout[parent]);
            let at_rest = [0, 1].map(|axis| (anchor[axis] as f32 + spring.rest[axis]).min(size[axis] as f32 - 1.0));
            layout.push(nearest(point.unwrap_or(at_rest)));
        }
        layout
    }

    /// A part without a label has no appearance and no loss.
    fn most_violated(&self, sample: &Sample, w: &[f32]) -> Vec<Spot> {
        let [cols, rows] = sample.crop.size();
        let mut maps = sample.crop.maps(self.filters(w).iter());
        for (map, point) in maps.iter_mut().zip(&sample.points) {
            let Some(loss) = point.map(loss_from) else {
                map.fill(0.0);
                continue;
            };
            for (y, row) in map.chunks_mut(cols).enumerate() {
                row.iter_mut().enumerate().for_each(|(x, score)| *score += loss([x, y]));
            }
        }
        tree::place(&self.springs(w), maps, [cols, rows])
    }
}

impl Oracle for Layouts<'_> {
    fn samples(&self) -> usize {
        self.samples.len()
    }

    fn dim(&self) -> usize {
        self.spring_at(self.springs.len())
    }

    fn cut(&self, i: usize, w: &[f32], psi: &mut Psi) -> Result<f64> {
        let sample = &self.samples[i];
        let truth = self.true_layout(sample);
        let found = self.most_violated(sample, w);
        let mut total = 0.0;
        for (part, point) in sample.points.iter().enumerate() {
            for (layout, sign) in [(&truth, 1.0), (&found, -1.0)] {
                let [dx, dy] = self.springs[part].stretch(part, layout);
                let features = [dx * dx, dy * dy, dx, dy].map(|value| -sign * SPRING_SCALE * value);
                psi.add_slice(self.spring_at(part), &features);
                if point.is_some() && found[part] != truth[part] {
                    self.templates[part].add(&sample.crop.window(layout[part]), sign, psi);
                }
            }
            total += point.map_or(0.0, |point| loss_from(point)(found[part]));
        }
        Ok(total.into())
    }

    fn is_constrained(&self) -> bool {
        true
    }

    fn project(&self, w: &mut [f32]) {
        for spring in w[self.spring_at(0)..].chunks_mut(WEIGHTS_PER_SPRING) {
            for stiffness in &mut spring[..2] {
                *stiffness = stiffness.max(MIN_STIFFNESS);
            }
        }
    }
}

/// `parents` has each part's parent, which comes before it. C is chosen on the first piece of the tree.
pub fn fit(
    samples: &[Sample],
    parents: &[Option<usize>],
    params: &PoseParams,
    monitor: Monitor<'_>,
) -> Result<FittedParts> {
    let pieces = tree::pieces(parents, MAX_TOGETHER);
    let mut params = params.clone();
    let mut parts = BTreeMap::new();
    let mut reports = Vec::new();
    for (k, piece) in pieces.iter().enumerate() {
        let name =
            if pieces.len() == 1 { "the parts".into() } else { format!("parts, set {} of {}", k + 1, pieces.len()) };
        let own =
            |sample: &Sample| Sample { crop: Arc::clone(&sample.crop), points: gather(&sample.points, &piece.order) };
        let fitted = fit_piece(&Vec::from_iter(samples.iter().map(own)), &piece.parents, &params, name, monitor)?;
        params.c = Some(fitted.c);
        reports.push(fitted.report);
        // A later piece's root is an earlier one's part, and keeps what it learned there.
        for ((&part, template), spring) in piece.order.iter().zip(fitted.templates).zip(fitted.springs) {
            parts.entry(part).or_insert((template, Spring { parent: parents[part], ..spring }));
        }
    }
    let (templates, springs) = parts.into_values().unzip();
    let report = Report::sum(reports).expect("a class has at least one part");
    Ok(FittedParts { templates, springs, c: params.c.unwrap_or_default(), report })
}

fn fit_piece(
    samples: &[Sample],
    parents: &[Option<usize>],
    params: &PoseParams,
    name: String,
    monitor: Monitor<'_>,
) -> Result<FittedParts> {
    let layouts = Layouts::new(samples, parents, params);
    let runs = Grouped::new(&layouts, ROOM, CONSTRAINT_BYTES);
    let mut solver = Solver::new(&runs, params.seed);
    let PoseParams { tolerance, max_passes, .. } = *params;
    let effort = Effort { tolerance, max_passes, sweeps: SWEEPS, batch: BATCH, room: ROOM };
    let c = match params.c {
        Some(c) => c,
        None => {
            let first_run = sample::first_held_out(runs.samples());
            let held_out = &samples[runs.members(first_run).start..];
            let error = |w: &[f32]| sample::error(held_out, &layouts.templates(w), &layouts.springs(w));
            let quick = Effort {
                tolerance: tolerance.max(QUICK_TOLERANCE),
                max_passes: max_passes.min(QUICK_PASSES),
                ..effort
            };
            solver.choose_c(&sample::c_path(None, samples.len()), first_run, quick, error, monitor)?.candidate
        }
    };
    let outcome = solver.solve(|_| c, effort, Stage::training(name), monitor)?;
    let w = &outcome.weights;
    Ok(FittedParts { templates: layouts.templates(w), springs: layouts.springs(w), c, report: outcome.report })
}
