//! `polycone compat`: other programs' command lines, for scripts that were written for them.

mod liblinear_flags;
mod liblinear_predict;
mod liblinear_train;
mod svm_rank;

use super::console::Console;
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
    pub fn run(self, console: &Console) -> anyhow::Result<()> {
        let (mut words, trains) = match self {
            Command::SvmRankLearn(command) => return command.run(console.monitor()),
            Command::SvmRankClassify(command) => return command.run(console.monitor()),
            Command::LiblinearTrain(Words { words }) => (words, true),
            Command::LiblinearPredict(Words { words }) => (words, false),
        };
        let mut quiet = false;
        // Our own flags may stand anywhere among the other program's.
        words.retain(|word| {
            quiet |= word == "--quiet";
            word != "--quiet"
        });
        let threads = words
            .iter()
            .position(|word| word == "--threads")
            .map(|at| words.drain(at..(at + 2).min(words.len())).nth(1).unwrap_or_default());
        let threads = threads.map(|count| {
            count
                .parse()
                .ok()
                .filter(|count| (1..=1024).contains(count))
                .ok_or_else(|| super::usage("--threads needs a number from 1 to 1024"))
        });
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads.transpose()?.unwrap_or_else(rayon::current_num_threads))
            .build()?;
        let monitor =
            if quiet || words.iter().any(|word| word == "-q") { console.monitor().muted() } else { console.monitor() };
        pool.install(|| match trains {
            true => liblinear_train::run(liblinear_flags::Flags::parse(&words)?, monitor),
            false => liblinear_predict::run(&words, monitor),
        })
    }
}

/// A number as C's `%g` prints it.
fn general(value: f64) -> String {
    let trim = |digits: &str| {
        if digits.contains('.') {
            digits.trim_end_matches('0').trim_end_matches('.').to_string()
        } else {
            digits.into()
        }
    };
    let long = scientific(value, 5);
    match long.split_once('e').and_then(|(digits, power)| Some((digits, power, power.parse::<i32>().ok()?))) {
        Some((_, _, power @ -4..6)) => trim(&format!("{value:.*}", (5 - power) as usize)),
        Some((digits, power, _)) => format!("{}e{power}", trim(digits)),
        None => long,
    }
}

/// A number as C's `%.Ne` prints it.
fn scientific(value: f64, digits: usize) -> String {
    let text = format!("{value:.digits$e}");
    text.split_once('e')
        .and_then(|(digits, power)| Some(format!("{digits}e{:+03}", power.parse::<i32>().ok()?)))
        .unwrap_or(text)
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_print_as_in_c() {
        let printed = [75.0, 200.0 / 3.0, 0.0, 0.000_123_456_78, 1.5e-7, 1_048_576.0, 99.999_999].map(super::general);
        assert_eq!(printed, ["75", "66.6667", "0", "0.000123457", "1.5e-07", "1.04858e+06", "100"]);
        assert_eq!(super::scientific(270.0, 3), "2.700e+02");
    }
}
