//! LIBLINEAR's `train`, with its messages.

use super::c_numbers::{general, scientific};
use super::liblinear_flags::Flags;
use crate::cli::output::outln;
use crate::liblinear::{NewtonStep, Solve};
use crate::tasks::{self, LiblinearRecipe, check_output};
use crate::{Labels, Monitor, Rows};
use anyhow::{Context, Result};

const OUT_OF_PASSES: &str = "\nWARNING: reaching max number of iterations\n";

pub fn run(words: &[String], monitor: Monitor<'_>) -> Result<()> {
    let flags = Flags::parse(words)?;
    let recipe = LiblinearRecipe { params: flags.params.clone() };
    let table = recipe.read(&flags.data, monitor)?;
    let labels = table.labels.as_ref().context("the rows have no labels")?;
    for (label, _) in &flags.params.class_weights {
        if !labels.classes().contains(label) {
            eprintln!("WARNING: class label {label} specified in weight is not found");
        }
    }
    let monitor = monitor.muted();
    let data_name = || flags.data.display().to_string();
    if flags.params.search {
        return search(&flags, &table.rows, labels, monitor).with_context(data_name);
    }
    if let Some(folds) = flags.params.cv {
        return cross_validate(&flags, &table.rows, labels, folds, monitor).with_context(data_name);
    }
    check_output(&flags.model, [flags.data.as_path()])?;
    let (model, solves) = recipe.fit(&table, monitor).with_context(data_name)?;
    monitor.check()?;
    model.save(&flags.model)?;
    Ok(print_solves(&solves, &flags)?)
}

fn search(flags: &Flags, rows: &dyn Rows, labels: &Labels, monitor: Monitor<'_>) -> tasks::Result<()> {
    outln!("Doing parameter search with {}-fold cross validation.", flags.params.search_folds())?;
    let print_step = |c: f64, accuracy: f64| {
        if !flags.quiet {
            outln!("log2c={:7.2}\trate={}", c.log2(), general(100.0 * accuracy))?;
        }
        Ok::<_, tasks::Error>(())
    };
    let (c, accuracy) = flags.params.search_for_c(rows, labels, monitor, print_step)?;
    Ok(outln!("Best C = {}  CV accuracy = {}%", general(c), general(100.0 * accuracy))?)
}

fn cross_validate(
    flags: &Flags,
    rows: &dyn Rows,
    labels: &Labels,
    folds: usize,
    monitor: Monitor<'_>,
) -> tasks::Result<()> {
    let mut right = 0;
    for fold in flags.params.cross_validate(rows, labels, folds, monitor)? {
        print_solves(&fold.solves, flags)?;
        right += fold.right;
    }
    let accuracy = right as f64 / rows.len() as f64;
    Ok(outln!("Cross Validation Accuracy = {}%", general(100.0 * accuracy))?)
}

fn print_solves(solves: &[Solve], flags: &Flags) -> std::io::Result<()> {
    if flags.quiet { Ok(()) } else { solves.iter().try_for_each(print_solve) }
}

fn print_solve(solve: &Solve) -> std::io::Result<()> {
    match solve {
        Solve::Dual { passes, objective, converged, support_vectors } => {
            outln!("\noptimization finished, #iter = {}", passes.ceil())?;
            if !converged {
                outln!("{OUT_OF_PASSES}")?;
            }
            outln!("Objective value = {objective:.6}")?;
            support_vectors.map_or(Ok(()), |count| outln!("nSV = {count}"))
        }
        Solve::Primal { steps, switched } => {
            if *switched {
                outln!("{OUT_OF_PASSES}Switching to use -s 2\n")?;
            }
            steps.iter().enumerate().try_for_each(|(number, step)| print_step(number, step))
        }
    }
}

fn print_step(number: usize, step: &NewtonStep) -> std::io::Result<()> {
    let state = format!("f {} |g| {}", scientific(step.objective, 3), scientific(step.gradient, 3));
    if number == 0 {
        outln!("init {state}")
    } else {
        outln!("iter {number:2} {state} CG {:3} step_size {} ", step.inner, scientific(step.size, 2))
    }
}
