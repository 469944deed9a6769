//! SVM-rank's `svm_rank_learn` and `svm_rank_classify`. The model file is polycone's own.

use crate::cli::output::outln;
use crate::cli::usage;
use crate::io::{Model, TableFormat, TableOptions};
use crate::ranking::RankingScores;
use crate::tasks::{NamedModel, RankerRecipe, Train, check_output, write_file};
use crate::{Method, Monitor, Rows, Scale};
use anyhow::{Result, bail};
use clap::Args;
use std::path::PathBuf;
use std::time::Instant;

/// SVM-rank's `svm_rank_learn`
#[derive(Args)]
#[command(after_help = "Example:\n  polycone compat svm-rank-learn -c 3 train.dat model.dat")]
pub struct Learn {
    /// C, which is divided by the number of queries
    #[arg(short, default_value_t = 0.01)]
    c: f64,
    /// 1 counts swapped pairs; 2 takes their share in each query
    #[arg(short, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=2))]
    l: u8,
    /// The tolerance, taken as the relative duality gap
    #[arg(short, default_value_t = 0.001)]
    e: f64,
    /// Verbosity; 0 prints nothing
    #[arg(short, default_value_t = 1)]
    v: u8,
    /// The slacks' norm; only 1
    #[arg(short, default_value_t = 1)]
    p: u8,
    /// Rescaling; only 2, of the margin
    #[arg(short, default_value_t = 2)]
    o: u8,
    /// The kernel; only 0, linear
    #[arg(short, default_value_t = 0)]
    t: u8,
    /// Train this lift, such as epcc, in place of a linear score
    #[arg(long)]
    method: Option<Method>,
    #[command(flatten)]
    _tuning: Tuning,
    data: PathBuf,
    #[arg(default_value = "svm_struct_model")]
    model: PathBuf,
}

/// These choose and tune the original's algorithms, which all solve the same program; they are accepted and ignored.
#[derive(Args)]
struct Tuning {
    /// The algorithm; like -y, -k, -f, -b, -n, -m and -#, it is ignored
    #[arg(short, short_aliases = ['y', 'k', 'f', 'b', 'n', 'm', '#'], action = clap::ArgAction::Append)]
    w: Vec<f64>,
}

/// SVM-rank's `svm_rank_classify`
#[derive(Args)]
#[command(after_help = "Example:\n  polycone compat svm-rank-classify test.dat model.dat predictions")]
pub struct Classify {
    /// Verbosity; 0 prints nothing
    #[arg(short, default_value_t = 1)]
    v: u8,
    data: PathBuf,
    model: PathBuf,
    #[arg(default_value = "svm_predictions")]
    predictions: PathBuf,
}

impl Learn {
    pub fn run(self, monitor: Monitor<'_>) -> Result<()> {
        if self.p != 1 || self.o != 2 || self.t != 0 {
            return Err(usage(
                "only -p 1, -o 2 and -t 0 are supported; for a score that is not linear, try --method epcc",
            ));
        }
        let mut recipe = RankerRecipe::default();
        recipe.params.method = self.method.or(Some(Method::Svm));
        recipe.params.c = Some(self.c);
        recipe.params.normalise = self.l == 2;
        recipe.params.scale = Scale::None;
        recipe.params.tolerance = self.e;
        let mut job = Train::new(self.data);
        job.reading.format = Some("libsvm".into());
        job.output = Some(self.model);
        let start = Instant::now();
        let trained = job.run(&recipe, if self.v == 0 { monitor.muted() } else { monitor })?;
        if self.v > 0
            && let Some(Model::Ranker { ranker, .. }) = trained.model
        {
            outln!("Primal objective value: pval={:.5}", ranker.report().objective)?;
            outln!("Number of iterations: {}", ranker.report().passes)?;
            outln!("Runtime in cpu-seconds: {:.2}", start.elapsed().as_secs_f64())?;
        }
        Ok(())
    }
}

impl Classify {
    pub fn run(self, monitor: Monitor<'_>) -> Result<()> {
        check_output(&self.predictions, [self.data.as_path(), &self.model])?;
        let model = NamedModel::open(&self.model, None)?;
        let Model::Ranker { ranker, schema, .. } = model.model() else {
            bail!("{}: it is not a ranker", self.model.display())
        };
        // The scores and the figures come from one reading, since the data may be standard input.
        let mut options = TableOptions::default();
        options.format = Some(TableFormat::Libsvm);
        options.schema = Some(schema.clone());
        let table = options.read(&self.data, monitor)?;
        let start = Instant::now();
        let scores = ranker.predict(&table.rows, monitor)?;
        let seconds = start.elapsed().as_secs_f64();
        let lines: String = scores.iter().map(|score| format!("{score:.8}\n")).collect();
        write_file(&self.predictions, lines.as_bytes())?;
        if self.v > 0 && table.queries.is_some() && !table.rows.is_empty() {
            print_figures(&table.preferences()?.evaluate(&scores)?, seconds)?;
        }
        Ok(())
    }
}

/// In the lines that scripts look for. SVM-rank's mean also counts the queries without a pair, as right.
fn print_figures(figures: &RankingScores, seconds: f64) -> Result<()> {
    let total = figures.queries;
    let share_with_pairs = (total - figures.pairless_queries) as f64 / total as f64;
    let loss = figures.swapped_share.unwrap_or(0.0) * share_with_pairs;
    let wrong = figures.imperfect_queries;
    let right = total - wrong;
    let error = 100.0 * wrong as f64 / total as f64;
    outln!("Runtime (without IO) in cpu-seconds: {seconds:.2}")?;
    outln!("Average loss on test set: {loss:.4}")?;
    outln!("Zero/one-error on test set: {error:.2}% ({right} correct, {wrong} incorrect, {total} total)")?;
    outln!("Total Num Swappedpairs  : {:6}", figures.swapped_pairs)?;
    Ok(outln!("Avg Swappedpairs Percent: {:6.2}", 100.0 * loss)?)
}
