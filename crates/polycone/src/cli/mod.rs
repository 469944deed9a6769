//! The command line: one file a command. It only translates; defaults and checks live in the libraries.

mod adjust;
mod class_map;
mod compat;
mod console;
mod convert;
mod demo;
mod detect;
mod embed;
mod eval;
mod export;
mod hints;
mod inputs;
mod inspect;
mod label;
mod output;
mod pace;
mod predict;
mod score;
mod signals;
mod train;
mod wording;

use crate::tasks;
use clap::{CommandFactory, Parser, Subcommand};
use console::Console;
use std::ffi::OsString;

const MAX_THREADS: i64 = 1024;

/// Exit statuses.
const SUCCESS: u8 = 0;
const FAILURE: u8 = 1;
const MISUSE: u8 = 2;

/// Open-set classifiers and fast object detectors, on an ordinary CPU.
#[derive(Parser)]
#[command(name = "polycone", bin_name = "polycone", version, after_help = "Try `polycone demo` first.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Threads to use [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_THREADS), display_order = 900)]
    threads: Option<u16>,
    /// Print no progress and no notes
    #[arg(long, global = true, display_order = 900)]
    quiet: bool,
}

#[derive(Subcommand)]
enum Command {
    Label(label::Command),
    /// Train a model
    #[command(subcommand, after_help = "Example:\n  polycone train detector photos/ -o model.polycone")]
    Train(train::Command),
    Predict(predict::Command),
    Detect(detect::Command),
    Eval(eval::Command),
    Adjust(adjust::Command),
    Score(score::Command),
    Inspect(inspect::Command),
    Convert(convert::Command),
    Embed(embed::Command),
    Export(export::Command),
    /// Stand in for another program
    #[command(subcommand, after_help = "Example:\n  polycone compat liblinear-train -s 2 heart_scale")]
    Compat(compat::Command),
    /// Train and run a classifier and a detector, in a new folder under this one
    #[command(after_help = "Example:\n  polycone demo")]
    Demo,
    /// Print a script that makes a shell complete polycone's commands and flags
    #[command(after_help = "Example:\n  source <(polycone completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    fn run(self, console: &Console) -> anyhow::Result<()> {
        match self {
            Command::Label(command) => command.run(console),
            Command::Train(command) => command.run(console),
            Command::Embed(command) => command.run(console),
            Command::Export(command) => command.run(console),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Arguments::command(), "polycone", &mut script);
                Ok(std::io::Write::write_all(&mut std::io::stdout(), &script)?)
            }
            Command::Predict(command) => command.run(console),
            Command::Detect(command) => command.run(console),
            Command::Eval(command) => command.run(console),
            Command::Adjust(command) => command.run(console),
            Command::Score(command) => command.run(console),
            Command::Inspect(command) => command.run(console),
            Command::Convert(command) => command.run(console),
            Command::Compat(command) => command.run(console),
            Command::Demo => demo::run(console),
        }
    }
}

/// An error that is the fault of the command line, and exits with 2.
fn usage(message: impl Into<String>) -> anyhow::Error {
    crate::Error::Setting(message.into()).into()
}

/// Runs a command line, the program's name first, and returns the exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let words = Vec::from_iter(arguments);
    let arguments = match Arguments::try_parse_from(&words) {
        Ok(arguments) => arguments,
        Err(error) => {
            let _ = match without_passwords(&error.to_string(), &words) {
                Some(message) => std::io::Write::write_all(&mut std::io::stderr(), message.as_bytes()),
                None => error.print(),
            };
            return if error.use_stderr() { MISUSE } else { SUCCESS };
        }
    };
    let console = Console::new(arguments.quiet);
    let threads = arguments.threads.map_or(0, usize::from);
    match on_threads(threads, || arguments.command.run(&console)) {
        Ok(()) => SUCCESS,
        Err(error) => report_failure(error, &words, &console),
    }
}

/// With 0, on every core.
fn on_threads(threads: usize, work: impl FnOnce() -> anyhow::Result<()> + Send) -> anyhow::Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.install(work)
}

/// A message without the passwords of any addresses among the command's `words`; `None` if it names none. An address may
/// have been given in the place of a model, say.
fn without_passwords(message: &str, words: &[OsString]) -> Option<String> {
    let words = words.iter().filter_map(|word| word.to_str());
    // A flag's value may be named without the flag.
    let words =
        words.map(|word| word.split_once('=').filter(|_| word.starts_with('-')).map_or(word, |(_, value)| value));
    let addresses = words.filter_map(|word| Some((word, tasks::shown_address(word)?)));
    Some(addresses.fold(message.to_string(), |message, (word, shown)| message.replace(word, &shown)))
        .filter(|own| own != message)
}

/// Returns the exit status.
fn report_failure(error: anyhow::Error, words: &[OsString], console: &Console) -> u8 {
    let message = format!("{error:#}");
    let message = without_passwords(&message, words).unwrap_or(message);
    let Ok(error) = as_task_error(error) else {
        console.error(&message);
        return FAILURE;
    };
    if matches!(&error, tasks::Error::Output(cause) if cause.kind() == std::io::ErrorKind::BrokenPipe) {
        return SUCCESS;
    }
    if error.is_cancelled() {
        console.error("interrupted");
        return console.signals.exit_status().unwrap_or(FAILURE);
    }
    console.error(&hints::with_hint(message, error.remedy()));
    if error.is_misuse() { MISUSE } else { FAILURE }
}

fn as_task_error(error: anyhow::Error) -> anyhow::Result<tasks::Error> {
    error
        .downcast::<tasks::Error>()
        .or_else(|error| error.downcast::<crate::io::Error>().map(Into::into))
        .or_else(|error| error.downcast::<crate::Error>().map(Into::into))
        .or_else(|error| error.downcast::<std::io::Error>().map(Into::into))
}
