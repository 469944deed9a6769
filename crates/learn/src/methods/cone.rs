//! The default method: a class as a union of oriented, compact cones.
//!
//! k-means splits the class. Each group gets a cone along its own axes, trained against every row of the other
//! classes. The weights are drawn towards, and kept above part of, those of a plain ball: where the negatives say
//! nothing, the cone stays closed.

use super::AnyLift;
use super::binary::{Binary, DEFAULT_NU, Fitted, Path};
use super::data::Data;
use super::definition::{CRange, Definition, JointPart, Setting};
use super::params::{ClassifierParams, Vertex};
use super::refine::{Placed, Slopes};
use super::scorer::{OrientedCone, Scorer};
use crate::group_means::MIN_GROUP_ROWS;
use crate::lift::Linear;
use crate::lift::oriented::{Frame, MAX_DIM, RANK};
use crate::rows::{Subset, gather, squared_distances};
use crate::solver::one_class::{self, OneClass};
use crate::solver::{Loss, Problem, Report, Solution, solve_bounded};
use crate::{Result, Rows, cluster, stats};
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::sync::Arc;

/// A class is not split into groups smaller than this, on average.
const ROWS_PER_CONE: usize = 12;
/// The most cones a class that the search tries.
const MAX_CONES: usize = 32;
/// Where neighbours give the fine detail it tries only these. A lone class has nothing to try them against.
const CONES_BESIDE_NEIGHBOURS: [usize; 3] = [1, 4, 16];
const ONE_CLASS_CONES: usize = 4;
/// Cones that only reject get one for each so many rows of the largest class, and at most so many.
const ROWS_PER_REJECTING_CONE: usize = 100;
const MAX_REJECTING_CONES: usize = 2;
/// A class of so many rows is also tried with this many cones.
const LARGE_CLASS: usize = 10_000;
const LARGE_CLASS_CONES: usize = 64;
/// More rows than this hardly change which settings are best.
const MAX_SEARCH_ROWS: usize = 60_000;
/// Up to this many columns, a class's rows lie close enough for the nearest to say much. In more, a few cones fit a
/// class no better than one, and only the most are tried beside it.
pub(crate) const NARROW: usize = 128;
/// The most in joint training, where every cone slows every step.
const MAX_JOINT_CONES: usize = 8;
/// In joint training each cone keeps every row's lift. Together they may take this much memory.
const JOINT_BYTES: usize = 512 << 20;
/// A row joins every group whose mean is within this factor, in squared distance, of its nearest.
const OVERLAP: f32 = 1.5;
/// Beside neighbours, the cones of a class share out its negatives, but each sees at least so many.
const MIN_NEGATIVES: usize = 400;
/// A cone also sees every negative that is as near as this share of its own rows.
const SHARE_WITHIN_REACH: f64 = 0.9;
/// A cone round a whole class has many more rows pulling at it than one of a union has.
const OUTLINE_SHARE_OF_C: f64 = 0.1;
/// An axis is fitted for each this many rows.
const ROWS_PER_AXIS: usize = 2;
/// A few rows say little about their own radius, so that of all classes counts as this many rows more.
const SHARED_RADIUS_ROWS: f64 = 3.0;

// The plain ball. Most of its weight is on the residual, and has to stay there, since no negative may show that it is
// needed. The weights on the axes have a prior and a floor of zero.
const RESIDUAL_PRIOR: f32 = 1.5;
const RESIDUAL_FLOOR: f32 = 1.5;
const DISTANCE_PRIOR: f32 = 0.5;
const DISTANCE_FLOOR: f32 = 0.1;

pub(super) struct Cone;

/// The most cones a class that joint training can hold in memory.
pub(crate) fn affordable_cones(rows: usize, classes: usize) -> usize {
    JOINT_BYTES / (size_of::<[f32; MAX_DIM]>() * rows * classes).max(1)
}

/// Whether a discriminant is likely to name the class. Folds hold no strangers, so they cannot choose the cones' settings
/// for what is then their only job.
pub(crate) fn only_reject(params: &ClassifierParams, data: &Data<'_>) -> bool {
    params.discriminant == Some(true) && data.rows.width() <= NARROW
}

impl Definition for Cone {
    fn fit(&self, binary: &Binary<'_>, cs: &[f64]) -> Result<Path> {
        let is_alone = !binary.positive.contains(&false);
        if !is_alone || !binary.params.uses_neighbours() || binary.rows.len() < 2 * ROWS_PER_CONE {
            return fit_union(binary, cs);
        }
        let fit_half = |half: &Vec<usize>| {
            let rows = Subset::new(binary.rows, half);
            let positive = vec![true; half.len()];
            fit_union(
                &Binary { rows: &rows, positive: &positive, weights: &gather(binary.weights, half), ..*binary },
                cs,
            )
        };
        let [first, second] = halves(&binary.members(), binary.weights);
        let (first, second) = rayon::join(|| fit_half(&first), || fit_half(&second));
        let lesser = |(first, second): (Fitted, Fitted)| {
            let scorer = Scorer::Lesser(Box::new([first.scorer, second.scorer]));
            Some(Fitted { scorer, report: Report::sum([first.report, second.report])? })
        };
        Ok(first?.into_iter().zip(second?).filter_map(lesser).collect())
    }

    fn settings(&self) -> &'static [Setting] {
        use Setting::*;
        &[Cones, Neighbours, Discriminant, Compact, Vertex, Costs, Nu, SquaredHinge, CForEachSide]
    }

    fn default_loss(&self) -> Loss {
        Loss::SquaredHinge
    }

    fn learns_from_one_class(&self) -> bool {
        true
    }

    fn sees_only_distances(&self, params: &ClassifierParams) -> bool {
        params.vertex != Vertex::Median
    }

    fn uses_spread(&self, _: &ClassifierParams) -> bool {
        true
    }

    fn clusters_rows(&self) -> bool {
        true
    }

    /// The lift is divided by the cone's radius, so the data's scale does not enter.
    fn c_range(&self, params: &ClassifierParams, data: &Data<'_>) -> CRange {
        let unit = 1.0 / data.mean_row_weight();
        if !data.has_negatives() {
            CRange { steps: &[10.0], unit: 1.0, preferred: 0 }
        } else if only_reject(params, data) {
            CRange { steps: &[5.0], unit, preferred: 0 }
        } else if data.costs.is_some() {
            CRange { steps: &[0.3, 1.0, 3.0], unit, preferred: 1 }
        } else if params.uses_neighbours() && data.rows.width() > NARROW && params.cones > Some(1) {
            // Each cone has only a share of the rows to draw it away from a plain ball, which fits wide rows badly.
            CRange { steps: &[1.0, 10.0], unit, preferred: 1 }
        } else if params.uses_neighbours() {
            CRange { steps: &[0.1, 1.0, 10.0], unit, preferred: 1 }
        } else {
            CRange { steps: &[0.1, 1.0, 10.0, 100.0], unit, preferred: 1 }
        }
    }

    fn c_depends_on_negatives(&self) -> bool {
        true
    }

    fn has_open_setting(&self, params: &ClassifierParams) -> bool {
        params.cones.is_none()
    }

    fn candidates(&self, params: &ClassifierParams, data: &Data<'_>) -> Vec<ClassifierParams> {
        let largest_class = data.class_rows().into_iter().max().unwrap_or(0);
        let allowed = if data.costs.is_some() {
            affordable_cones(data.ids.len() * data.rows.copies(), data.classes.len()).clamp(1, MAX_JOINT_CONES)
        } else {
            MAX_CONES
        };
        let most = (largest_class / ROWS_PER_CONE).clamp(1, allowed);
        let counts: Vec<usize> = if !data.has_negatives() {
            vec![ONE_CLASS_CONES.min(most)]
        } else if only_reject(params, data) {
            vec![(largest_class / ROWS_PER_REJECTING_CONE).clamp(1, MAX_REJECTING_CONES)]
        } else if params.uses_neighbours() && data.rows.width() > NARROW {
            let [one, .., many] = CONES_BESIDE_NEIGHBOURS;
            BTreeSet::from([one, many.min(most)]).into_iter().collect()
        } else if params.uses_neighbours() {
            let usual = CONES_BESIDE_NEIGHBOURS.into_iter().filter(|&count| count <= most);
            usual.chain((largest_class >= LARGE_CLASS).then_some(LARGE_CLASS_CONES)).collect()
        } else {
            (0..=most.ilog2()).map(|step| 1 << step).collect()
        };
        counts.into_iter().map(|count| ClassifierParams { cones: Some(count), ..params.clone() }).collect()
    }

    fn patience(&self, params: &ClassifierParams) -> usize {
        if params.uses_neighbours() { 1 } else { 2 }
    }

    fn max_search_rows(&self) -> usize {
        MAX_SEARCH_ROWS
    }

    fn closes_by_itself(&self) -> bool {
        true
    }

    fn joint_parts(&self, binary: &Binary<'_>) -> Result<Vec<JointPart>> {
        let part = |Group { members, nearby }| {
            let frame = frame(binary, &nearby)?;
            let lift = AnyLift::Linear(Linear::bounded(floors(&frame)));
            Ok(JointPart { lift, prior: prior(&frame), frame: Some(frame), members, nearby })
        };
        groups(binary)?.into_iter().map(part).collect()
    }
}

/// A lone class's rows are dealt to two halves, and a row must suit both. So a training row is judged by a half that
/// never saw it, and an outlier cannot vouch for itself. A row of twice the usual weight is in both.
pub(crate) fn halves(picks: &[usize], weights: &[f32]) -> [Vec<usize>; 2] {
    let usual = stats::plain_quantile(gather(weights, picks), 0.5);
    [0, 1].map(|half| {
        let is_in = |&(place, &i): &(usize, &usize)| place % 2 == half || weights[i] >= 2.0 * usual;
        picks.iter().enumerate().filter(is_in).map(|(_, &i)| i).collect()
    })
}

fn fit_union(binary: &Binary<'_>, cs: &[f64]) -> Result<Path> {
    let groups = groups(binary)?;
    let negatives: Vec<usize> = (0..binary.rows.len()).filter(|&i| !binary.positive[i]).collect();
    let fit_group = |Group { nearby, .. }: &Group| {
        let picks = if binary.params.uses_neighbours() {
            near_negatives(binary, nearby, &negatives, groups.len())
        } else {
            negatives.clone()
        };
        fit_cone(binary, nearby, &picks, cs)
    };
    let paths = groups.par_iter().map(fit_group).collect::<Result<Vec<_>>>()?;
    let is_outlined = binary.params.uses_neighbours() && binary.rows.width() > NARROW && groups.len() > 1;
    let outlines = if is_outlined { fit_outline(binary, &negatives, cs)? } else { Vec::new() };
    let union = |step: usize| {
        let (cones, mut reports): (Vec<_>, Vec<_>) = paths.iter().map(|path| path[step].clone()).unzip();
        let scorer = match outlines.get(step) {
            Some((outline, report)) => {
                reports.push(*report);
                Scorer::mean_of(outline.clone(), cones)
            }
            None => Scorer::Cones(cones),
        };
        Some(Fitted { scorer, report: Report::sum(reports)? })
    };
    Ok((0..cs.len()).filter_map(union).collect())
}

/// The rows of one cone.
struct Group {
    /// Those that k-means gives it.
    members: Vec<usize>,
    /// Those, and the ones nearly as close to its mean as to the nearest. Cones that overlap leave no seam between
    /// them, and each learns its axes from more rows.
    nearby: Vec<usize>,
}

fn groups(binary: &Binary<'_>) -> Result<Vec<Group>> {
    let members = binary.members();
    let rows = Subset::new(binary.rows, &members);
    let weights = gather(binary.weights, &members);
    let count = binary.params.cones.unwrap_or(1).min(members.len() / ROWS_PER_CONE);
    let mut clusters = cluster::k_means(&rows, &weights, count, binary.params.seed, binary.monitor)?;
    // A cone round one or two rows would hold them. Those join the largest group.
    let strays =
        Vec::from_iter(clusters.extract_if(.., |cluster| count > 1 && cluster.len() < MIN_GROUP_ROWS).flatten());
    if let Some(largest) = clusters.iter_mut().max_by_key(|cluster| cluster.len()) {
        largest.extend(strays);
        largest.sort_unstable();
    }

    let distances_to = |cluster: &Vec<usize>| {
        let mean = stats::mean(&Subset::new(&rows, cluster), &gather(&weights, cluster));
        squared_distances(&rows, &mean)
    };
    let distances: Vec<Vec<f32>> = clusters.iter().map(distances_to).collect();
    let nearest_of = |i: usize| distances.iter().map(|to_cluster| to_cluster[i]).fold(f32::INFINITY, f32::min);
    let nearest: Vec<f32> = (0..rows.len()).map(nearest_of).collect();
    let group = |(cluster, distances): (&Vec<usize>, &Vec<f32>)| {
        let is_near = |&i: &usize| distances[i] <= OVERLAP * nearest[i] || cluster.binary_search(&i).is_ok();
        let nearby = (0..rows.len()).filter(is_near).map(|i| members[i]).collect();
        Group { members: gather(&members, cluster), nearby }
    };
    Ok(clusters.iter().zip(&distances).map(group).collect())
}

fn frame(binary: &Binary<'_>, group: &[usize]) -> Result<Frame> {
    let rows = Subset::new(binary.rows, group);
    let weights = gather(binary.weights, group);
    let rank = (group.len() / ROWS_PER_AXIS).min(RANK);
    let count = group.len() as f64;
    let own_spread = stats::spread(&rows, &weights, &stats::mean(&rows, &weights));
    let spread = (count * own_spread + SHARED_RADIUS_ROWS * binary.spread) / (count - 1.0 + SHARED_RADIUS_ROWS);
    let vertex = |rows: &dyn Rows, weights: &[f32]| binary.vertex_of(rows, weights);
    Frame::fit(&rows, &weights, vertex, rank, spread.sqrt() as f32, binary.monitor)
}

/// The weights that a cone's are drawn towards.
fn prior(frame: &Frame) -> Vec<f32> {
    frame.ball(RESIDUAL_PRIOR, DISTANCE_PRIOR)
}

/// The weights that a cone's stay above.
fn floors(frame: &Frame) -> Vec<f32> {
    frame.ball(RESIDUAL_FLOOR, DISTANCE_FLOOR)
}

/// Those of the `negatives` that one of so many `cones` has to keep out: all that lie among its `group`, and at least
/// its share of the nearest. The class's neighbours keep out the far ones.
fn near_negatives(binary: &Binary<'_>, group: &[usize], negatives: &[usize], cones: usize) -> Vec<usize> {
    let share = (negatives.len() / cones).max(MIN_NEGATIVES);
    if share >= negatives.len() {
        return negatives.to_vec();
    }
    let own_rows = Subset::new(binary.rows, group);
    let mean = stats::mean(&own_rows, &gather(binary.weights, group));
    let group_reach = stats::plain_quantile(squared_distances(&own_rows, &mean), SHARE_WITHIN_REACH);
    let distances = squared_distances(&Subset::new(binary.rows, negatives), &mean);
    let share_reach = *distances.clone().select_nth_unstable_by(share, f32::total_cmp).1;
    let reach = group_reach.max(share_reach);
    negatives.iter().zip(distances).filter(|&(_, distance)| distance <= reach).map(|(&i, _)| i).collect()
}

/// One cone round the whole class, for each of `cs`. Among wide rows, a small cone can by chance lie across a class
/// that nobody has seen; the outline is a second opinion.
fn fit_outline(binary: &Binary<'_>, negatives: &[usize], cs: &[f64]) -> Result<Vec<(OrientedCone, Report)>> {
    let share = if negatives.is_empty() { 1.0 } else { OUTLINE_SHARE_OF_C };
    fit_cone(binary, &binary.members(), negatives, &Vec::from_iter(cs.iter().map(|c| share * c)))
}

/// One cone round `group` for each of `cs`. The class's other rows count on neither side.
fn fit_cone(
    whole_class: &Binary<'_>,
    group: &[usize],
    negatives: &[usize],
    cs: &[f64],
) -> Result<Vec<(OrientedCone, Report)>> {
    let frame = Arc::new(frame(whole_class, group)?);
    let picks = [group, negatives].concat();
    let rows = Subset::new(whole_class.rows, &picks);
    let positive = gather(whole_class.positive, &picks);
    let weights = gather(whole_class.weights, &picks);
    let binary = Binary { rows: &rows, positive: &positive, weights: &weights, ..*whole_class };
    let lifted = frame.store(&rows);

    let mut path = Vec::new();
    let mut last: Option<Solution> = None;
    for &c in cs {
        let moved = |from: &Placed<Arc<Frame>>, reach: f32| {
            let vertex = from.place.vertex(rows.width());
            let step = binary.vertex_step(&vertex, &from.solution.dual, Slopes::Round(1.0), reach);
            let frame = from.place.moved(&step);
            let solution = solve(&Binary { rows: &frame.store(&rows), ..binary }, &frame, c, Some(&from.solution))?;
            Ok(Placed { place: Arc::new(frame), solution })
        };
        let solution = solve(&Binary { rows: &lifted, ..binary }, &frame, c, last.as_ref())?;
        let Placed { place, solution } = binary.refine(Placed { place: Arc::clone(&frame), solution }, moved)?;
        let cone = OrientedCone { frame: place, weights: solution.weights.clone(), bias: solution.bias };
        path.push((cone, solution.report));
        last = Some(solution);
    }
    Ok(path)
}

/// A cone's weights, from rows that `frame` has `lifted`.
fn solve(lifted: &Binary<'_>, frame: &Frame, c: f64, last: Option<&Solution>) -> Result<Solution> {
    let prior = prior(frame);
    let floors = floors(frame);
    let lift = Linear::bounded(floors.clone());
    if !lifted.positive.contains(&false) {
        let base = Problem { loss: Loss::Hinge, ..lifted.problem(&lift, lifted.weights) };
        let rewards = one_class::rewards(&base, prior.len(), lifted.params.nu.unwrap_or(DEFAULT_NU));
        return OneClass::new(base, 1.0 / c, &rewards).solve(lifted.monitor);
    }

    let costs = lifted.costs(c);
    let problem = Problem { prior: Some(&prior), ..lifted.problem(&lift, &costs) };
    if problem.loss == Loss::SquaredHinge {
        let start = last.map_or((&prior[..], 1.0), |last| (&last.weights, last.bias));
        solve_bounded(&problem, &floors, start, lifted.monitor)
    } else {
        Problem { start: last.map(|last| &last.dual[..]), ..problem }.solve(lifted.monitor)
    }
}
