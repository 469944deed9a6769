//! The options of LIBLINEAR's `train`.

use crate::cli::usage;
use crate::liblinear::{Params, Solver};
use anyhow::Result;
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
    pub params: Params,
    pub quiet: bool,
    pub data: PathBuf,
    pub model: PathBuf,
}

impl Flags {
    pub fn parse(words: &[String]) -> Result<Self> {
        let mut params = Params::default();
        let mut solver = None;
        let mut quiet = false;
        let mut files = Vec::new();
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let mut value = || words.next().ok_or_else(|| usage(format!("{word} needs a value")));
            match word {
                "-s" => solver = Some(solver_of(number(word, value()?)?)?),
                "-c" => params.c = Some(number(word, value()?)?),
                "-e" => params.epsilon = Some(number(word, value()?)?),
                "-B" => params.bias = Some(number(word, value()?)?).filter(|&bias| bias >= 0.0),
                "-v" => params.cv = Some(number(word, value()?)? as usize),
                // These belong to regression and to the one-class solver, and LIBLINEAR ignores them here too.
                "-p" | "-n" => _ = number(word, value()?)?,
                "-R" => params.free_bias = true,
                "-C" => params.search = true,
                "-q" => quiet = true,
                "--method" => params.method = Some(value()?.parse()?),
                _ if word.starts_with("--method=") => params.method = Some(word["--method=".len()..].parse()?),
                _ if word.starts_with("-w") => {
                    params.class_weights.push((class_name(&word["-w".len()..]), number(word, value()?)?));
                }
                _ if word.starts_with('-') && word != "-" => {
                    return Err(usage(format!("unknown option {word}; --help lists them")));
                }
                _ => files.push(Path::new(word)),
            }
        }
        params.solver = solver.unwrap_or(if params.search { Solver::SquaredHinge } else { params.solver });
        params.check()?;
        let model = match files[..] {
            [data] => format!("{}.model", data.file_name().unwrap_or_default().display()).into(),
            [_, model] => model.into(),
            _ => return Err(usage("give a training file, and perhaps a model file; --help lists the options")),
        };
        Ok(Self { params, quiet, data: files[0].into(), model })
    }
}

fn number(option: &str, text: &str) -> Result<f64> {
    match text.parse::<f64>() {
        Ok(number) if number.is_finite() => Ok(number),
        _ => Err(usage(format!("{option} needs a number, not {text:?}"))),
    }
}

fn solver_of(number: f64) -> Result<Solver> {
    if number < 0.0 || number.fract() != 0.0 {
        return Err(usage(format!("-s needs a solver's number, not {number}")));
    }
    Ok((number as usize).try_into()?)
}

/// A numeric label as the table's reader spells it: `+1` and `1.0` are both `1`, and adding zero turns −0 into 0.
fn class_name(label: &str) -> String {
    label.parse::<f64>().map_or(label.into(), |number| (number + 0.0).to_string())
}
