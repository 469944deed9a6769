//! LIBLINEAR's `train`, with its messages.

use super::c_numbers::{general, scientific};
use super::liblinear_flags::Flags;
use crate::cli::output::say;
use crate::io::Table;
use crate::tasks::{self, LiblinearSolve, NewtonStep, check_output};
use crate::{Monitor, Rows};
use anyhow::{Context, Result};

const OUT_OF_PASSES: &str = "\nWARNING: reaching max number of iterations\n";

pub fn run(words: &[String], monitor: Monitor<'_>) -> Result<()> {
    let flags = Flags::parse(words)?;
    let table = flags.recipe.read(&flags.data, monitor)?;
    for (label, _) in &flags.recipe.class_weights {
        if table.labels.as_ref().is_some_and(|labels| !labels.classes().contains(label)) {
            eprintln!("WARNING: class label {label} specified in weight is not found");
        }
    }
    let monitor = monitor.muted();
    let data_name = || flags.data.display().to_string();
    if flags.recipe.search {
        return search(&flags, &table, monitor).with_context(data_name);
    }
    if let Some(folds) = flags.recipe.cv {
        return cross_validate(&flags, &table, folds, monitor).with_context(data_name);
    }
    check_output(&flags.model, [flags.data.as_path()])?;
    let (model, solves) = flags.recipe.fit(&table, monitor).with_context(data_name)?;
    monitor.check()?;
    model.save(&flags.model)?;
    Ok(print_solves(&solves, &flags)?)
}

fn search(flags: &Flags, table: &Table, monitor: Monitor<'_>) -> tasks::Result<()> {
    say!("Doing parameter search with {}-fold cross validation.", flags.recipe.search_folds())?;
    let print_step = |c: f64, accuracy: f64| {
        if flags.quiet { Ok(()) } else { say!("log2c={:7.2}\trate={}", c.log2(), general(100.0 * accuracy)) }
    };
    let (c, accuracy) = flags.recipe.search_for_c(table, monitor, print_step)?;
    Ok(say!("Best C = {}  CV accuracy = {}%", general(c), general(100.0 * accuracy))?)
}

fn cross_validate(flags: &Flags, table: &Table, folds: usize, monitor: Monitor<'_>) -> tasks::Result<()> {
    let mut right = 0;
    for fold in flags.recipe.cross_validate(table, folds, monitor)? {
        print_solves(&fold.solves, flags)?;
        right += fold.right;
    }
    let accuracy = right as f64 / table.rows.len() as f64;
    Ok(say!("Cross Validation Accuracy = {}%", general(100.0 * accuracy))?)
}

fn print_solves(solves: &[LiblinearSolve], flags: &Flags) -> std::io::Result<()> {
    if flags.quiet { Ok(()) } else { solves.iter().try_for_each(print_solve) }
}

fn print_solve(solve: &LiblinearSolve) -> std::io::Result<()> {
    match solve {
        LiblinearSolve::Dual { passes, objective, converged, support_vectors } => {
            say!("\noptimization finished, #iter = {}", passes.ceil())?;
            if !converged {
                say!("{OUT_OF_PASSES}")?;
            }
            say!("Objective value = {objective:.6}")?;
            support_vectors.map_or(Ok(()), |count| say!("nSV = {count}"))
        }
        LiblinearSolve::Primal { steps, switched } => {
            if *switched {
                say!("{OUT_OF_PASSES}Switching to use -s 2\n")?;
            }
            steps.iter().enumerate().try_for_each(|(number, step)| print_step(number, step))
        }
    }
}

fn print_step(number: usize, step: &NewtonStep) -> std::io::Result<()> {
    let state = format!("f {} |g| {}", scientific(step.objective, 3), scientific(step.gradient, 3));
    if number == 0 {
        say!("init {state}")
    } else {
        say!("iter {number:2} {state} CG {:3} step_size {} ", step.inner, scientific(step.size, 2))
    }
}
