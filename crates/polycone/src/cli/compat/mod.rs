//! `polycone compat`: other programs' command lines, for scripts that were written for them.

mod c_numbers;
mod liblinear_flags;
mod liblinear_predict;
mod liblinear_train;
mod svm_rank;

use super::console::Console;
use super::{MAX_THREADS, on_threads, usage};
use crate::Monitor;
use anyhow::Result;
use clap::{Args, Subcommand};

#[derive(Subcommand)]
pub enum Command {
    /// LIBLINEAR's `train`, for classification
    #[command(after_help = liblinear_flags::HELP)]
    LiblinearTrain(Words),
    /// LIBLINEAR's `predict`
    #[command(after_help = liblinear_predict::HELP)]
    LiblinearPredict(Words),
    SvmRankLearn(svm_rank::Learn),
    SvmRankClassify(svm_rank::Classify),
}

#[derive(Args)]
pub struct Words {
    /// The original program's options and files
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    words: Vec<String>,
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        let monitor = console.monitor();
        match self {
            Command::LiblinearTrain(words) => words.run(liblinear_train::run, monitor),
            Command::LiblinearPredict(words) => words.run(liblinear_predict::run, monitor),
            Command::SvmRankLearn(command) => command.run(monitor),
            Command::SvmRankClassify(command) => command.run(monitor),
        }
    }
}

impl Words {
    /// Takes out our own flags, which may stand anywhere among the other program's, and gives it the rest.
    fn run(self, program: fn(&[String], Monitor<'_>) -> Result<()>, mut monitor: Monitor<'_>) -> Result<()> {
        let mut threads = rayon::current_num_threads();
        let mut rest = Vec::new();
        let mut words = self.words.into_iter();
        while let Some(word) = words.next() {
            if word == "--quiet" || word == "-q" {
                monitor = monitor.muted();
            }
            match &word[..] {
                "--quiet" => {}
                "--threads" => threads = thread_count(&words.next().unwrap_or_default())?,
                _ => rest.push(word),
            }
        }
        on_threads(threads, || program(&rest, monitor))
    }
}

fn thread_count(word: &str) -> Result<usize> {
    match word.parse() {
        Ok(count @ 1..=MAX_THREADS) => Ok(count as usize),
        _ => Err(usage(format!("--threads needs a number from 1 to {MAX_THREADS}"))),
    }
}
