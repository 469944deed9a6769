//! LIBLINEAR's `train`: the same programs, solved by our solvers, with its messages and its model file.

use super::liblinear_flags::Flags;
use super::{general, scientific};
use crate::cli::console::say;
use crate::cli::inputs::check_output;
use crate::io::{LiblinearModel, Model, Schema, TableFormat, TableOptions};
use crate::solver::{Bias, Linear, Loss, Problem};
use crate::{ClassWeights, ClassifierParams, Labels, Monitor, Rows, Scale};
use anyhow::{Context, Result};
use polycone_learn::rows::{Subset, map_rows};
use polycone_learn::select::Folds;
use polycone_learn::solver::{Smooth, SmoothLoss};
use rayon::prelude::*;

pub fn run(flags: Flags, monitor: Monitor<'_>) -> Result<()> {
    let mut options = TableOptions::default();
    (options.format, options.keep_empty_columns) = (Some(TableFormat::Libsvm), flags.method.is_none());
    // LIBLINEAR's model file cannot record another base.
    options.zero_based = flags.method.is_none().then_some(false);
    let table = options.read(&flags.data, monitor)?;
    let labels = table.labels.context("the rows have no labels")?;
    for (label, _) in flags.weights.iter().filter(|weight| !labels.classes().contains(&weight.0)) {
        eprintln!("WARNING: class label {label} specified in weight is not found");
    }
    let job = Job { flags: &flags, schema: &table.schema, monitor: monitor.muted() };
    let name = || flags.data.display().to_string();
    if flags.search {
        return job.search(&table.rows, &labels).with_context(name);
    }
    let c = flags.c.unwrap_or(1.0);
    if let Some(folds) = flags.folds {
        let accuracy = job.cross_validate(&table.rows, &labels, c, folds, !flags.quiet).with_context(name)?;
        return Ok(say!("Cross Validation Accuracy = {}%", general(100.0 * accuracy))?);
    }
    check_output(&flags.model, [flags.data.as_path()])?;
    let (model, log) = job.train(&table.rows, &labels, c).with_context(name)?;
    monitor.check()?;
    model.save(&flags.model)?;
    Ok(log.iter().filter(|_| !flags.quiet).try_for_each(|text| say!("{text}"))?)
}

struct Job<'a> {
    flags: &'a Flags,
    schema: &'a Schema,
    monitor: Monitor<'a>,
}

/// What LIBLINEAR prints when a dual solver ends.
fn dual_summary(passes: f64, objective: f64, converged: bool) -> String {
    let warning = if converged { "" } else { "\nWARNING: reaching max number of iterations\n\n" };
    format!("\noptimization finished, #iter = {}\n{warning}Objective value = {objective:.6}", passes.ceil())
}

impl Job<'_> {
    fn weight(&self, label: &str) -> f64 {
        self.flags.weights.iter().filter(|weight| weight.0 == label).map(|weight| weight.1).product()
    }

    fn loss(&self) -> Loss {
        if self.flags.solver == 3 { Loss::Hinge } else { Loss::SquaredHinge }
    }

    /// The model, and what each of its solves prints.
    fn train(&self, rows: &dyn Rows, labels: &Labels, c: f64) -> Result<(Model, Vec<String>)> {
        if let Some(method) = self.flags.method {
            let mut params = ClassifierParams::default();
            (params.method, params.c, params.scale, params.accept, params.loss) =
                (Some(method), Some(c), Scale::None, None, Some(self.loss()));
            params.tolerance = (self.flags.epsilon / 10.0).min(0.01);
            params.class_weights =
                ClassWeights::Given(labels.classes().iter().map(|class| (class.clone(), self.weight(class))).collect());
            // Methods without a squared hinge take the loss that they have.
            params.loss = params.loss.filter(|_| params.check().is_ok());
            let classifier = params.fit(rows, labels, None, self.monitor)?;
            let log = classifier
                .classes()
                .iter()
                .map(|class| class.report())
                .map(|report| dual_summary(report.passes, -report.objective, report.converged))
                .collect();
            return Ok((Model::classifier(self.schema.clone(), classifier), log));
        }
        let (mut order, mut seen) = (Vec::new(), vec![false; labels.classes().len()]);
        order.extend(labels.ids().iter().filter(|&&id| !std::mem::replace(&mut seen[id], true)));
        if labels.classes() == ["-1", "1"] {
            order = vec![1, 0];
        }
        let names: Vec<String> = order.iter().map(|&id: &usize| labels.classes()[id].clone()).collect();
        // With two classes each has its own weight; with more, only the class that stands against the rest does.
        let against = if order.len() == 2 { self.weight(&names[1]) } else { 1.0 };
        let solve = |k: usize| {
            let positive: Vec<bool> = labels.ids().iter().map(|&id| id == order[k]).collect();
            let sides = [c * against, c * self.weight(&names[k])];
            self.solve(rows, &positive, &positive.iter().map(|&y| sides[usize::from(y)] as f32).collect::<Vec<_>>())
        };
        let solved = (0..if order.len() == 2 { 1 } else { order.len() })
            .into_par_iter()
            .map(solve)
            .collect::<Result<Vec<_>>>()?;
        let (columns, log): (Vec<_>, Vec<_>) = solved.into_iter().unzip();
        Ok((Model::Liblinear(LiblinearModel::new(self.flags.solver, names, self.flags.bias, &columns)), log))
    }

    /// One column of weights, and what LIBLINEAR prints for it.
    fn solve(&self, rows: &dyn Rows, positive: &[bool], costs: &[f32]) -> Result<(Vec<f64>, String)> {
        let Flags { solver, epsilon, bias: size, free_bias, .. } = *self.flags;
        let rarer = positive.iter().filter(|&&y| y).count().min(positive.iter().filter(|&&y| !y).count());
        let bias = if free_bias && rarer > 0 { Bias::Free } else { Bias::Feature(size.max(0.0) as f32) };
        let with_bias = |mut w: Vec<f64>, b: f64| {
            w.extend((size >= 0.0).then(|| if size > 0.0 { b / size } else { 0.0 }));
            w
        };
        let mut log = String::new();
        if solver == 1 || solver == 3 {
            let lift = Linear::new(rows.width());
            let mut problem = Problem::new(rows, &lift, positive, costs);
            (problem.loss, problem.bias, problem.tolerance) = (self.loss(), bias, (epsilon / 100.0).max(1e-6));
            problem.max_passes = if solver == 1 { 300 } else { 2000 };
            let found = problem.solve(self.monitor)?;
            let (report, support) = (found.report, found.dual.iter().filter(|alpha| **alpha > 0.0).count());
            if report.converged || solver == 3 {
                let summary = dual_summary(
                    report.passes,
                    -report.objective * (1.0 - report.gap.unwrap_or(0.0)),
                    report.converged,
                );
                return Ok((
                    with_bias(found.weights.iter().map(|&w| w.into()).collect(), found.bias.into()),
                    format!("{summary}\nnSV = {support}"),
                ));
            }
            log += "\nWARNING: reaching max number of iterations\nSwitching to use -s 2\n\n";
        }
        let mut problem = Smooth::new(
            rows,
            positive,
            costs,
            if [0, 7].contains(&solver) { SmoothLoss::Logistic } else { SmoothLoss::SquaredHinge },
        );
        // The dual solvers' tolerance is on another scale, and stops nearer to the optimum.
        (problem.bias, problem.tolerance) = (
            bias,
            epsilon / if [0, 2].contains(&solver) { 1.0 } else { 100.0 } * rarer.max(1) as f64 / rows.len() as f64,
        );
        let (w, b, trace) = problem.solve(self.monitor)?;
        for (k, step) in trace.iter().enumerate() {
            let [f, g] = [step.objective, step.gradient].map(|value| scientific(value, 3));
            log += &if k == 0 {
                format!("init f {f} |g| {g}")
            } else {
                format!("\niter {k:2} f {f} |g| {g} CG {:3} step_size {} ", step.inner, scientific(step.size, 2))
            };
        }
        if let (7, Some(last)) = (solver, trace.last()) {
            // LIBLINEAR prints the dual's value, which is the primal's negated plus a constant.
            log = dual_summary(
                trace.len() as f64,
                costs.iter().map(|&c| f64::from(c) * f64::from(c).ln()).sum::<f64>() - last.objective,
                true,
            );
        }
        Ok((with_bias(w, b), log))
    }

    fn cross_validate(&self, rows: &dyn Rows, labels: &Labels, c: f64, folds: usize, verbose: bool) -> Result<f64> {
        anyhow::ensure!(rows.len() >= 2, "cross-validation needs at least two rows");
        let (fold_of, mut right) = (Folds::stratified(labels.ids(), folds.min(rows.len()), 0), 0);
        for fold in 0..folds.min(rows.len()) {
            let (test, train): (Vec<usize>, Vec<usize>) = (0..rows.len()).partition(|&i| fold_of.of(i) == fold);
            let (model, log) = self.train(&Subset::new(rows, &train), &labels.select(&train), c)?;
            log.iter().filter(|_| verbose).try_for_each(|text| say!("{text}"))?;
            let answers = match &model {
                Model::Classifier { classifier, .. } => classifier.predict(&Subset::new(rows, &test), self.monitor)?,
                Model::Liblinear(model) => model.predict(&Subset::new(rows, &test))?,
                _ => continue,
            };
            right += test.iter().enumerate().filter(|&(k, &i)| answers.label(k) == Some(labels.get(i))).count();
        }
        Ok(right as f64 / rows.len() as f64)
    }

    /// Doubles C, from a value small enough to leave every row inside the margin, until the accuracy has long stopped changing.
    fn search(&self, rows: &dyn Rows, labels: &Labels) -> Result<()> {
        let folds = self.flags.folds.unwrap_or(5);
        let largest = f64::from(map_rows(rows, |_, x| x.squared_norm()).into_iter().fold(1e-9, f32::max))
            + self.flags.bias.max(0.0).powi(2);
        let smallest = if self.flags.solver == 0 { 1.0 } else { 0.5 } / (rows.len() as f64 * largest);
        let first = self.flags.c.unwrap_or(smallest.log2().floor().exp2());
        let (mut best, mut history) = ((first, -1.0), Vec::new());
        say!("Doing parameter search with {folds}-fold cross validation.")?;
        for c in std::iter::successors(Some(first), |c| Some(2.0 * c)).take_while(|&c| c <= first.max(1024.0)) {
            let accuracy = self.cross_validate(rows, labels, c, folds, false)?;
            if !self.flags.quiet {
                say!("log2c={:7.2}\trate={}", c.log2(), general(100.0 * accuracy))?;
            }
            best = if accuracy > best.1 { (c, accuracy) } else { best };
            history.push(accuracy);
            if c * largest > 100.0
                && history.last_chunk::<5>().is_some_and(|last| last.iter().all(|&other| other == accuracy))
            {
                break;
            }
        }
        Ok(say!("Best C = {}  CV accuracy = {}%", general(best.0), general(100.0 * best.1))?)
    }
}
