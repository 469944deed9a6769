//! The options of LIBLINEAR's `train`.

use crate::Method;
use crate::cli::usage;
use anyhow::Result;
use polycone_io::liblinear::SOLVERS;
use polycone_learn::error::positive;
use std::path::{Path, PathBuf};

pub const HELP: &str = "polycone compat liblinear-train [options] training_set_file [model_file]
  -s TYPE      0, 7: logistic regression; 1 (the default), 2: squared hinge; 3: hinge
  -c COST      C (default 1)
  -e EPSILON   the tolerance (default 0.01 for -s 0 and 2, else 0.1)
  -B BIAS      append a constant feature of this value, if it is not negative (default -1)
  -R           do not penalise the bias; needs -B 1
  -wLABEL X    multiply that class's C by X
  -v N         report N-fold cross-validation, and write no model
  -C           search for C (-s 0 and 2), and write no model
  -q           print nothing
  --method M   train a polycone method, such as epcc, and save it in polycone's format

Example:
  polycone compat liblinear-train -s 2 -c 4 heart_scale";

pub struct Flags {
    pub solver: usize,
    /// `None` if `-c` was not given.
    pub c: Option<f64>,
    pub epsilon: f64,
    pub bias: f64,
    pub free_bias: bool,
    pub weights: Vec<(String, f64)>,
    pub folds: Option<usize>,
    pub search: bool,
    pub quiet: bool,
    pub method: Option<Method>,
    pub data: PathBuf,
    pub model: PathBuf,
}

impl Flags {
    pub fn parse(words: &[String]) -> Result<Self> {
        let (mut solver, mut c, mut epsilon, mut bias, mut folds, mut method) = (None, None, None, -1.0, None, None);
        let (mut free_bias, mut search, mut quiet, mut weights, mut files) =
            (false, false, false, Vec::new(), Vec::new());
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let mut value = || words.next().ok_or_else(|| usage(format!("{word} needs a value")));
            let mut number = || {
                value().and_then(|text| {
                    text.parse::<f64>()
                        .ok()
                        .filter(|n| n.is_finite())
                        .ok_or_else(|| usage(format!("{word} needs a number, not {text:?}")))
                })
            };
            match word {
                "-s" => solver = Some(number()?),
                "-c" => c = Some(number()?),
                "-e" => epsilon = Some(number()?),
                "-B" => bias = number()?,
                "-v" => folds = Some(number()? as usize),
                // These belong to regression and to the one-class solver, and LIBLINEAR ignores them here too.
                "-p" | "-n" => _ = number()?,
                "-R" => free_bias = true,
                "-C" => search = true,
                "-q" => quiet = true,
                "--method" => method = Some(value()?.parse()?),
                _ if word.starts_with("--method=") => method = Some(word["--method=".len()..].parse()?),
                _ if word.starts_with("-w") => weights.push((
                    word[2..].parse::<f64>().map_or(word[2..].into(), |label| (label + 0.0).to_string()),
                    number()?,
                )),
                _ if word.starts_with('-') && word != "-" => {
                    return Err(usage(format!("unknown option {word}; --help lists them")));
                }
                _ => files.push(Path::new(word)),
            }
        }
        let number = solver.unwrap_or(if search { 2.0 } else { 1.0 });
        let solver = if number.fract() == 0.0 && number >= 0.0 { number as usize } else { usize::MAX };
        let others =
            [(11, "L2R_L2LOSS_SVR"), (12, "L2R_L2LOSS_SVR_DUAL"), (13, "L2R_L1LOSS_SVR_DUAL"), (21, "ONECLASS_SVM")];
        let name = SOLVERS
            .get(solver)
            .copied()
            .or_else(|| Some(others.iter().find(|other| other.0 == solver)?.1))
            .unwrap_or("no LIBLINEAR solver");
        let rules = [
            ([0, 1, 2, 3, 7].contains(&solver), format!("-s {number} ({name}) is not supported; use 0, 1, 2, 3 or 7")),
            (
                !search || method.is_some() || [0, 2].contains(&solver),
                format!("-C searches with -s 0 or 2, not with -s {number} ({name})"),
            ),
            (
                method.is_none() || ![0, 7].contains(&solver),
                format!("--method takes a hinge loss, not -s {number} ({name})"),
            ),
            (!free_bias || bias == 1.0, "to not regularize bias, -R must come with -B 1".into()),
            (folds.is_none_or(|folds| folds >= 2), "n-fold cross validation: n must be at least 2".into()),
            (weights.iter().all(|weight| weight.1 > 0.0), "a class's weight must be positive".into()),
            (
                (1..=2).contains(&files.len()),
                "give a training file, and perhaps a model file; --help lists the options".into(),
            ),
        ];
        rules.into_iter().try_for_each(|(holds, message)| if holds { Ok(()) } else { Err(usage(message)) })?;
        positive("-c", c).and(positive("-e", epsilon))?;
        let model = files.get(1).map_or_else(
            || format!("{}.model", files[0].file_name().unwrap_or_default().to_string_lossy()).into(),
            PathBuf::from,
        );
        let epsilon = epsilon.unwrap_or(if [0, 2].contains(&solver) { 0.01 } else { 0.1 });
        Ok(Self {
            solver,
            c,
            epsilon,
            bias,
            free_bias,
            weights,
            folds,
            search,
            quiet,
            method,
            data: files[0].into(),
            model,
        })
    }
}
