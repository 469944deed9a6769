//! The command line: one file a command. It only translates; defaults and checks live in the libraries.

mod batches;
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
mod predict;
mod score;
mod train;

pub use inspect::model_json;

use clap::{CommandFactory, Parser, Subcommand};
use console::Console;
use std::ffi::OsString;

/// Open-set classifiers and fast object detectors, on an ordinary CPU.
#[derive(Parser)]
#[command(name = "polycone", bin_name = "polycone", version, after_help = "Try `polycone demo` first.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Threads to use [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024), display_order = 900)]
    threads: Option<u16>,
    /// Print no progress and no notes
    #[arg(long, global = true, display_order = 900)]
    quiet: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Train a model
    #[command(subcommand, after_help = "Example:\n  polycone train detector photos/ -o model.polycone")]
    Train(train::Command),
    Predict(predict::Command),
    Detect(detect::Command),
    Eval(eval::Command),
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
            Command::Train(command) => command.run(console),
            Command::Embed(command) => command.run(console),
            Command::Export(command) => command.run(console.monitor()),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Arguments::command(), "polycone", &mut script);
                Ok(std::io::Write::write_all(&mut std::io::stdout(), &script)?)
            }
            Command::Predict(command) => command.run(console),
            Command::Detect(command) => command.run(console),
            Command::Eval(command) => command.run(console),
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
    let arguments = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { 2 } else { 0 };
        }
    };
    let console = Console::new(arguments.quiet);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(arguments.threads.map_or(0, usize::from)).build();
    let Err(error) = pool.map_err(Into::into).and_then(|pool| pool.install(|| arguments.command.run(&console))) else {
        return 0;
    };
    if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
        return 0;
    }
    let inner = match error.downcast_ref() {
        Some(crate::io::Error::Learn(inner)) => Some(inner),
        _ => error.downcast_ref(),
    };
    let (message, status) = match inner {
        Some(crate::Error::Cancelled) => ("interrupted".into(), console::INTERRUPTED),
        Some(crate::Error::Setting(_)) => (format!("{error:#}"), 2),
        _ => (format!("{error:#}"), 1),
    };
    let remedy = error.downcast_ref::<crate::io::Error>().and_then(crate::io::Error::remedy);
    console.error(&hints::with_hint(message, remedy));
    status
}
