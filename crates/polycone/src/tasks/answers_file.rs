//! Answers as a file for a spreadsheet.

use super::error::{Error, Result};
use super::paths::ignore_closed_pipe;
use super::predict::{Answer, Answers, ClassAnswer, Predict};
use polycone_io::tables::SpreadsheetText;

/// Hands each answer on, and adds it to the job's file if it has one.
pub(super) struct AnswersFile<'a, F> {
    job: &'a Predict,
    forward: F,
    kept: Vec<(String, Vec<String>)>,
    text: SpreadsheetText,
    rows: usize,
    answers: usize,
    failures: usize,
}

impl<'a, F> AnswersFile<'a, F> {
    pub fn new(job: &'a Predict, forward: F) -> Self {
        Self { job, forward, kept: Vec::new(), text: SpreadsheetText::default(), rows: 0, answers: 0, failures: 0 }
    }

    /// An error if any photo could not be read.
    pub fn outcome(&self) -> Result<()> {
        if self.failures == 0 {
            Ok(())
        } else {
            Err(Error::PhotosFailed { failed: self.failures, total: self.answers })
        }
    }

    pub fn content(self) -> String {
        self.text.finish()
    }

    /// Each column's name and cell.
    fn class_cells(&self, answer: &ClassAnswer) -> Vec<(String, String)> {
        let label = match (&answer.label, &answer.labels) {
            (None, _) => self.job.unknown_word().into(),
            (_, Some(labels)) if labels.len() > 1 => labels.join("; "),
            (Some(label), _) => label.clone(),
        };
        let (nearest, score) = answer.scores.best();
        let mut cells = Vec::from_iter(answer.file.iter().map(|file| ("file".into(), file.clone())));
        cells.extend([
            ("label".into(), label),
            ("score".into(), score.to_string()),
            ("nearest".into(), nearest.into()),
        ]);
        let chances = answer.probabilities.iter().flat_map(|chances| chances.iter());
        cells.extend(chances.map(|(class, chance)| (format!("probability of {class}"), format!("{chance:.6}"))));
        if self.job.explain {
            cells.push(("why".into(), answer.explanation.as_ref().map(ToString::to_string).unwrap_or_default()));
        }
        cells
    }

    fn add(&mut self, answer: &Answer) {
        let own = match answer {
            Answer::Class(answer) => self.class_cells(answer),
            Answer::Rank { score } => vec![("score".into(), score.to_string())],
            Answer::Tag { label } => vec![("label".into(), label.clone())],
            Answer::Failed { .. } => return,
        };
        let distinct = |name: &String| {
            if own.iter().any(|(taken, _)| taken == name) { format!("{name} (given)") } else { name.clone() }
        };
        let kept: Vec<_> = self.kept.iter().map(|(name, cells)| (distinct(name), cells[self.rows].clone())).collect();
        let (names, cells): (Vec<String>, Vec<String>) = kept.into_iter().chain(own).unzip();
        if self.rows == 0 {
            self.text.add_row(&names);
        }
        self.text.add_row(&cells);
        self.rows += 1;
    }
}

impl<F: FnMut(Answer) -> std::io::Result<()>> Answers for AnswersFile<'_, F> {
    fn keep(&mut self, columns: Vec<(String, Vec<String>)>) {
        self.kept = columns;
    }

    fn take(&mut self, answer: Answer) -> std::io::Result<()> {
        if self.job.output.is_some() {
            self.add(&answer);
        }
        self.answers += 1;
        self.failures += usize::from(matches!(answer, Answer::Failed { .. }));
        ignore_closed_pipe((self.forward)(answer), self.job.output.is_some())
    }
}
