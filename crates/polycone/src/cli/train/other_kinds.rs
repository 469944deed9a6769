//! `polycone train` for each kind of model that has no flags of its own: its settings are given by name.

use super::{LabelledPhotos, Output};
use crate::Monitor;
use crate::cli::inputs::TableFlags;
use crate::tasks::RecipeKind;
use clap::error::ErrorKind;
use clap::{ArgMatches, Args, FromArgMatches, Subcommand};
use serde_json::Value;

/// It is trained by `polycone compat`.
const TRAINED_ELSEWHERE: &str = "liblinear";

pub struct Command {
    kind: String,
    flags: Box<Flags>,
}

#[derive(Args)]
struct Flags {
    #[command(flatten)]
    output: Output,
    /// A setting, as in --set seed=3; may be repeated
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = setting)]
    settings: Vec<(String, Value)>,
    #[command(flatten)]
    data: LabelledPhotos,
    #[command(flatten)]
    table: TableFlags,
}

/// A value that is not JSON is taken as text.
fn setting(text: &str) -> Result<(String, Value), &'static str> {
    let (name, value) = text.split_once('=').ok_or("give NAME=VALUE")?;
    Ok((name.into(), serde_json::from_str(value).unwrap_or_else(|_| value.into())))
}

impl Command {
    pub fn run(self, monitor: Monitor<'_>) -> anyhow::Result<()> {
        let Flags { output, settings, data, table } = *self.flags;
        let recipe = RecipeKind::named(&self.kind)?.recipe(settings.into_iter().collect())?;
        let mut job = data.job();
        table.apply(&mut job.reading);
        output.train(job, &*recipe, monitor)
    }
}

impl Subcommand for Command {
    fn augment_subcommands(mut train: clap::Command) -> clap::Command {
        for kind in RecipeKind::all() {
            if kind.name != TRAINED_ELSEWHERE && train.find_subcommand(kind.name).is_none() {
                train = train.subcommand(Flags::augment_args(clap::Command::new(kind.name)).about(kind.about));
            }
        }
        train
    }

    fn augment_subcommands_for_update(train: clap::Command) -> clap::Command {
        Self::augment_subcommands(train)
    }

    fn has_subcommand(name: &str) -> bool {
        RecipeKind::named(name).is_ok()
    }
}

impl FromArgMatches for Command {
    fn from_arg_matches(train: &ArgMatches) -> Result<Self, clap::Error> {
        let (kind, flags) = train.subcommand().ok_or_else(|| clap::Error::new(ErrorKind::MissingSubcommand))?;
        Ok(Self { kind: kind.into(), flags: Box::new(Flags::from_arg_matches(flags)?) })
    }

    fn update_from_arg_matches(&mut self, train: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(train)?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::io::Model;

    #[test]
    fn a_kind_without_flags_trains_by_named_settings() {
        let folder = tempfile::tempdir().unwrap();
        let [data, saved] = ["rows.svm", "model"].map(|name| folder.path().join(name).display().to_string());
        std::fs::write(&data, "2 qid:1 1:3\n1 qid:1 1:1\n").unwrap();
        let words = ["train", "ranker", &data, "-o", &saved, "--set", "c=0.5", "--set", "method=svm"];
        let matches = Command::augment_subcommands(clap::Command::new("train")).get_matches_from(words);
        Command::from_arg_matches(&matches).unwrap().run(Monitor::default()).unwrap();
        let summary = Model::load(&saved).unwrap().summary();
        assert_eq!(summary.facts()["settings"]["c"], 0.5);
        assert_eq!(summary.facts()["settings"]["method"], "svm");
    }
}
