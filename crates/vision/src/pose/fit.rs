//! Training the parts and their springs together, or each part alone as a baseline.

use super::PoseParams;
use super::crop::{Crop, SHAPE};
use super::tree::{self, Spot, Spring};
use crate::Result;
use crate::detector::examples::{Example, Windows};
use crate::detector::slot::{self, Slot};
use crate::detector::template::Weights;
use crate::scan::Filter;
use polycone_learn::Stage;
use polycone_learn::solver::{Problem, Report};
use polycone_learn::structured::Psi;
use polycone_learn::structured::solver::{Effort, Grouped, Oracle, Solver};
use polycone_learn::{Monitor, Rows};
use rayon::prelude::*;
use std::sync::{Arc, Mutex, PoisonError};

/// A part this many cells from its true place costs 1, the most that it can.
const REACH: f32 = 4.0;
/// The springs' features are scaled by this, to be of a size with the windows'. Their stiffness stays above the floor.
const SPRING: f32 = 0.5;
const FLOOR: f32 = 1e-3;
const ROOM: usize = 6;

/// A crop, and where each part is on its grid, if it is labelled.
pub struct Sample {
    pub crop: Crop,
    pub points: Vec<Option<[f32; 2]>>,
}

pub struct Fitted {
    pub templates: Vec<Weights>,
    pub springs: Vec<Spring>,
    pub c: f64,
    pub report: Report,
}

fn nearest(point: [f32; 2]) -> Spot {
    point.map(|at| at.round() as usize)
}

pub fn distance(a: [f32; 2], b: [f32; 2]) -> f32 {
    ((a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2)).sqrt()
}

/// How much further from the point a spot is than the nearest one. Scores then fall with the true distance, which is what
/// placing a part between spots relies on.
fn loss(spot: Spot, point: [f32; 2]) -> f32 {
    let [this, least] = [spot, nearest(point)].map(|spot| distance(spot.map(|at| at as f32), point));
    ((this - least) / REACH).clamp(0.0, 1.0)
}

fn example(crop: &Crop, spot: Spot) -> Example {
    Example::alone(crop.window(spot))
}

fn positives(samples: &[Sample], part: usize) -> Vec<Example> {
    samples.iter().filter_map(|sample| Some(example(&sample.crop, nearest(sample.points[part]?)))).collect()
}

/// The mean of a part's offsets from another, or from the corner, and their mean squared deviation.
pub fn offsets(samples: &[Sample], part: usize, from: Option<usize>) -> ([f32; 2], f64) {
    let offset = |sample: &Sample| {
        let (to, from) = (sample.points[part]?, from.map_or(Some([0.0; 2]), |from| sample.points[from])?);
        Some([to[0] - from[0], to[1] - from[1]])
    };
    let all: Vec<[f32; 2]> = samples.iter().filter_map(offset).collect();
    let mean = [0, 1].map(|axis| all.iter().map(|offset| offset[axis]).sum::<f32>() / all.len().max(1) as f32);
    (
        mean,
        (1e3 + all.iter().map(|&offset| f64::from(distance(offset, mean)).powi(2)).sum::<f64>())
            / (1e-3 + all.len() as f64),
    )
}

/// The mean loss of the labelled parts, taken between exact points.
fn error(samples: &[Sample], templates: &[Weights], springs: &[Spring]) -> f64 {
    let filters: Vec<Filter> = templates.iter().map(|weights| weights.filter(&SHAPE)).collect();
    let losses = |sample: &Sample| {
        let found = super::locate(&sample.crop, &filters, springs);
        found
            .into_iter()
            .zip(&sample.points)
            .filter_map(|(found, point)| Some(f64::from(distance(found, (*point)?).min(REACH))))
            .collect::<Vec<_>>()
    };
    let all: Vec<f64> = samples.par_iter().flat_map_iter(losses).collect();
    all.iter().sum::<f64>() / all.len().max(1) as f64
}

/// Each spring's four weights follow the templates.
struct Layouts<'a> {
    samples: &'a [Sample],
    slots: Vec<Slot>,
    springs: Vec<Spring>,
    /// The weights last seen, and their filters: a whole batch is asked about the same ones.
    recent: Mutex<(Vec<f32>, Arc<Vec<Filter>>)>,
}

impl Layouts<'_> {
    fn first_spring(&self) -> usize {
        self.slots.last().map_or(0, Slot::end)
    }

    fn templates(&self, w: &[f32]) -> Vec<Weights> {
        self.slots.iter().map(|slot| slot.weights(w)).collect()
    }

    fn springs(&self, w: &[f32]) -> Vec<Spring> {
        let spring = |(spring, w): (&Spring, &[f32])| Spring {
            stiffness: [0, 1].map(|k| SPRING * w[k].max(FLOOR)),
            lean: [SPRING * w[2], SPRING * w[3]],
            ..*spring
        };
        self.springs.iter().zip(w[self.first_spring()..].chunks(4)).map(spring).collect()
    }

    fn filters(&self, w: &[f32]) -> Arc<Vec<Filter>> {
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        if recent.0 != w {
            *recent = (w.to_vec(), Arc::new(self.templates(w).iter().map(|weights| weights.filter(&SHAPE)).collect()));
        }
        Arc::clone(&recent.1)
    }
}

impl Oracle for Layouts<'_> {
    fn samples(&self) -> usize {
        self.samples.len()
    }

    fn dim(&self) -> usize {
        self.first_spring() + 4 * self.springs.len()
    }

    /// A part without a label has no appearance and no loss, and is taken to lie at rest.
    fn cut(&self, i: usize, w: &[f32], psi: &mut Psi) -> Result<f64> {
        let Sample { crop, points } = &self.samples[i];
        let (size, mut maps, mut truth) = (crop.size(), crop.maps(self.filters(w).iter()), Vec::<Spot>::new());
        for ((map, point), spring) in maps.iter_mut().zip(points).zip(&self.springs) {
            map.iter_mut().enumerate().for_each(|(at, score)| {
                *score = point.map_or(0.0, |point| *score + loss([at % size[0], at / size[0]], point))
            });
            let at_rest = [0, 1].map(|axis| {
                (spring.parent.map_or(0, |parent| truth[parent][axis]) as f32 + spring.rest[axis])
                    .min(size[axis] as f32 - 1.0)
            });
            truth.push(nearest(point.unwrap_or(at_rest)));
        }
        let (spots, mut total) = (tree::place(&self.springs(w), maps, size), 0.0);
        for (part, (slot, spring)) in self.slots.iter().zip(&self.springs).enumerate() {
            for (layout, sign) in [(&truth, 1.0), (&spots, -1.0)] {
                let [dx, dy] = spring.stretch(part, layout);
                psi.add_slice(
                    self.first_spring() + 4 * part,
                    &[dx * dx, dy * dy, dx, dy].map(|value| -sign * SPRING * value),
                );
                if points[part].is_some() && spots[part] != truth[part] {
                    slot.add(&crop.window(layout[part]), sign, psi);
                }
            }
            total += points[part].map_or(0.0, |point| loss(spots[part], point));
        }
        Ok(total.into())
    }

    fn is_constrained(&self) -> bool {
        true
    }

    fn project(&self, w: &mut [f32]) {
        w[self.first_spring()..].chunks_mut(4).flat_map(|w| &mut w[..2]).for_each(|w| *w = w.max(FLOOR));
    }
}

/// The values of C to try: the fewer the samples, the more each counts.
fn path(params: &PoseParams, samples: usize) -> Vec<f64> {
    polycone_learn::select::c_path(params.c, [3.0, 10.0, 30.0, 100.0].map(|step| step / samples as f64))
}

/// `parents` has each part's parent, which comes before it.
pub fn jointly(
    samples: &[Sample],
    parents: &[Option<usize>],
    params: &PoseParams,
    monitor: Monitor<'_>,
) -> Result<Fitted> {
    let mut slots = Vec::<Slot>::new();
    for part in 0..parents.len() {
        slots.push(Slot::new(
            slots.last().map_or(0, Slot::end),
            params.method,
            &Windows::of(&positives(samples, part)),
            &Windows::of([]),
        ));
    }
    let spring = |(part, &parent): (usize, &Option<usize>)| Spring {
        parent,
        rest: offsets(samples, part, parent).0,
        stiffness: [0.0; 2],
        lean: [0.0; 2],
    };
    let layouts =
        Layouts { samples, slots, springs: parents.iter().enumerate().map(spring).collect(), recent: Mutex::default() };
    let runs = Grouped::new(&layouts, ROOM, 128 << 20);
    let (mut solver, cs, held) = (Solver::new(&runs, params.seed), path(params, samples.len()), runs.samples() * 4 / 5);
    let effort =
        Effort { tolerance: params.tolerance, max_passes: params.max_passes, sweeps: 10, batch: 4, room: ROOM };
    let quick = Effort { tolerance: params.tolerance.max(0.1), max_passes: params.max_passes.min(4), ..effort };
    let error = |w: &[f32]| error(&samples[runs.members(held).start..], &layouts.templates(w), &layouts.springs(w));
    let c = if cs.len() > 1 { solver.choose_c(&cs, held, quick, error, monitor)?.candidate } else { cs[0] };
    let outcome = solver.solve(|_| c, effort, Stage::training("the parts"), monitor)?;
    Ok(Fitted {
        templates: layouts.templates(&outcome.weights),
        springs: layouts.springs(&outcome.weights),
        c,
        report: outcome.report,
    })
}

/// One part's binary SVM: its windows against the rest of the crop, first at random and then twice the hardest.
fn alone(
    samples: &[Sample],
    part: usize,
    c: f64,
    params: &PoseParams,
    monitor: Monitor<'_>,
) -> Result<(Weights, Report)> {
    let (own, mut negatives, mut rng) = (positives(samples, part), Vec::new(), fastrand::Rng::with_seed(params.seed));
    let (vertex, lift) = slot::lift(params.method, &Windows::of(&own), &vec![1.0; own.len()], super::crop::VALUES);
    let mut filter = None;
    for round in 0.. {
        for (crop, point) in samples.iter().filter_map(|sample| Some((&sample.crop, sample.points[part]?))) {
            let [cols, rows] = crop.size();
            let mut map =
                crop.maps(filter.iter()).pop().unwrap_or_else(|| (0..cols * rows).map(|_| rng.f32()).collect());
            for _ in 0..2 {
                let far = (0..map.len()).filter(|at| {
                    distance([at % cols, at / cols].map(|at| at as f32), point.map(f32::round)) >= 0.5 * REACH
                });
                let at = far.max_by(|&a, &b| map[a].total_cmp(&map[b])).unwrap_or(0);
                map[at] = f32::MIN;
                negatives.push(example(crop, [at % cols, at / cols]));
            }
        }
        let rows = Windows::of(own.iter().chain(&negatives));
        let (positive, costs): (Vec<bool>, _) =
            ((0..rows.len()).map(|i| i < own.len()).collect(), vec![c as f32; rows.len()]);
        let mut problem = Problem::new(&rows, &*lift, &positive, &costs);
        problem.tolerance = params.tolerance;
        let solution = problem.solve(monitor)?;
        let weights = Weights::new(vertex.clone(), &solution.weights, solution.bias);
        if round == 2 {
            return Ok((weights, solution.report));
        }
        filter = Some(weights.filter(&SHAPE));
    }
    unreachable!("the third round returns")
}

/// No springs: each part is found by its own classifier.
pub fn independently(samples: &[Sample], params: &PoseParams, monitor: Monitor<'_>) -> Result<Fitted> {
    let fit = |samples: &[Sample], c: f64| -> Result<(Vec<Weights>, Vec<Report>)> {
        (0..samples[0].points.len()).into_par_iter().map(|part| alone(samples, part, c, params, monitor)).collect()
    };
    let (train, test) = samples.split_at(samples.len() * 4 / 5);
    let covered = (0..samples[0].points.len()).all(|part| train.iter().any(|sample| sample.points[part].is_some()));
    let cs: Vec<f64> =
        path(params, samples.len()).iter().map(|c| if params.c.is_some() { *c } else { 10.0 * c }).collect();
    let tried = |&c: &f64| Ok((if covered && cs.len() > 1 { error(test, &fit(train, c)?.0, &[]) } else { 0.0 }, c));
    let c = cs
        .iter()
        .map(tried)
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map_or(cs[0], |best| best.1);
    let (templates, reports) = fit(samples, c)?;
    Ok(Fitted { templates, springs: Vec::new(), c, report: Report::sum(reports).expect("there is a part") })
}
