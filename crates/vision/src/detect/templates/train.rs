//! The course of training: rounds of mining with latent positives, held-out calibration, and the final fit.

use super::class::TemplateClass;
use super::context::Context;
use super::examples::{TemplateInTraining, objects_used, same_class};
use super::fit::{self, Fit, ROUGH_GAP, negative_margin};
use super::scanner::Scanner;
use super::validate::{Validation, Verdict};
use super::{gather, mine, whole_image};
use crate::boxes::regression::BoxRegressor;
use crate::detect::class::ClassFit;
use crate::{Note, Result};
use polycone_learn::Stage;
use polycone_learn::solver::Report;
use rayon::prelude::*;

/// Early models are poor, and a few thousand of their mistakes teach as much as all of them. So a round stops at this
/// many new negatives, doubled for each round so far, up to a limit.
const ENOUGH_NEGATIVES: usize = 2000;
const MAX_DOUBLINGS: usize = 4;
/// An image may give as many as would let this many images, or all, give half of that.
const IMAGES_FOR_QUOTA: usize = 300;
/// The usual C is compared with these multiples of it. Whole-image training is slow, and tries only the first.
const OTHER_CS: [f64; 2] = [0.25, 4.0];
/// The usual shares of the time: mining and the last fit in all, and scanning in a round of mining.
const MINING_PART: f64 = 0.5;
const LAST_FIT_PART: f64 = 0.1;
const SCANNING_PART: f64 = 0.7;

/// A detector on its way. After [`Training::start`] it can be finished at any time.
pub struct Training {
    templates: Vec<TemplateInTraining>,
    /// One a class.
    verdicts: Vec<Verdict>,
    /// How many of the training images have been read at least once.
    images_read: usize,
    /// The image at which the next round of mining starts.
    next_image: usize,
}

impl Training {
    /// Fits the `templates` to their first examples.
    pub fn start(
        context: Context<'_>,
        mut templates: Vec<TemplateInTraining>,
        is_late: impl Fn() -> bool,
    ) -> Result<Self> {
        let images_read = gather::start(context, &mut templates, is_late)?;
        let verdicts = vec![Verdict::guess(usual_c(context)); context.plan.classes.len()];
        let mut training = Self { templates, verdicts, images_read, next_image: 0 };
        training.solve(context.part(1.0..1.0), ROUGH_GAP)?;
        Ok(training)
    }

    /// Mines, chooses C and fits closely. Once it `is_late`, it stops mining and tries only one C.
    pub fn improve(&mut self, context: Context<'_>, is_late: impl Fn() -> bool) -> Result<()> {
        let end_of = |round: usize| MINING_PART * round as f64 / context.params.rounds() as f64;
        for round in 1..=context.params.rounds() {
            let context = context.part(end_of(round - 1)..end_of(round));
            let has_settled = self.mine(context.part(0.0..SCANNING_PART), round)?;
            self.solve(context.part(SCANNING_PART..1.0), ROUGH_GAP)?;
            if has_settled || is_late() {
                break;
            }
        }

        let mut cs = vec![usual_c(context)];
        if context.params.c.is_none() && !is_late() {
            let others = if context.params.is_structured() { &OTHER_CS[..1] } else { &OTHER_CS };
            cs.extend(others.iter().map(|factor| usual_c(context) * factor));
        }
        let images = &context.pyramids.images[..self.images_read];
        let validating = context.part(MINING_PART..1.0 - LAST_FIT_PART);
        let verdicts = Validation { context: validating, templates: &self.templates, images, cs: &cs }.run()?;
        let context = context.part(1.0 - LAST_FIT_PART..1.0);
        if context.params.is_structured() {
            return self.fit_on_whole_images(context, &verdicts.unwrap_or_else(|| self.verdicts.clone()));
        }

        if let Some(verdicts) = verdicts {
            // If the time runs out here, the weights stay those of the old C, and so must the threshold.
            let before = std::mem::replace(&mut self.verdicts, verdicts);
            self.solve(context.part(0.0..0.0), ROUGH_GAP).inspect_err(|_| self.verdicts = before)?;
        }
        if let Some(report) = self.solve(context, context.params.tolerance())? {
            report.warn(context.monitor);
        }
        Ok(())
    }

    /// For a run that was cut short before it held photos out. Its rough templates fire all over at the usual
    /// threshold, so a few training photos set a better one.
    pub fn set_missing_thresholds(&mut self, context: Context<'_>) -> Result<()> {
        if self.verdicts.iter().all(|verdict| verdict.ap.is_some()) {
            return Ok(());
        }
        let images = &context.pyramids.images[..self.images_read];
        let validation = Validation { context, templates: &self.templates, images, cs: &[] };
        let calibrations = validation.on_training_images(self.scanner(context))?;
        for (verdict, calibration) in self.verdicts.iter_mut().zip(calibrations) {
            if verdict.ap.is_none() {
                verdict.calibration = calibration;
            }
        }
        Ok(())
    }

    /// Fits every template to its examples, and says how the solves ended together.
    fn solve(&mut self, context: Context<'_>, tolerance: f64) -> Result<Option<Report>> {
        let progress = context.monitor.begin(Stage::FittingTemplates, self.templates.len());
        let fit = |template: &TemplateInTraining| {
            let fit = fit::weights(context, template, &|_| true, self.verdicts[template.id.class].c, tolerance)?;
            progress.step()?;
            Ok(fit)
        };
        let fits: Vec<Option<Fit>> = self.templates.par_iter().with_max_len(1).map(fit).collect::<Result<_>>()?;

        // Whatever is no support vector now lies beyond the margin, and so is the first to make room.
        let beyond_margin = negative_margin(context.params.method) - 1.0;
        let mut reports = Vec::new();
        for (template, fit) in self.templates.iter_mut().zip(fits) {
            let Some(Fit { weights, solution }) = fit else {
                continue;
            };
            for (example, alpha) in template.positives.iter_mut().chain(&mut template.negatives).zip(solution.dual) {
                example.alpha = alpha;
                example.score = example.score.min(beyond_margin);
            }
            template.weights = weights;
            reports.push(solution.report);
        }
        Ok(Report::sum(reports))
    }

    pub fn scanner(&self, context: Context<'_>) -> Scanner {
        let as_it_is = |template: &TemplateInTraining| {
            (template.id, template.with(template.weights.clone(), BoxRegressor::default()))
        };
        Scanner::new(self.templates.iter().map(as_it_is), context.params.method, context.mirror.to_vec())
    }

    /// Scans images until all are done or some template has all the new negatives that it can use. Returns whether
    /// that found little that is new.
    fn mine(&mut self, context: Context<'_>, round: usize) -> Result<bool> {
        let scanner = self.scanner(context);
        let image_count = context.pyramids.images.len();
        let progress = context.monitor.begin(Stage::mining(round), image_count);
        let least = negative_margin(context.params.method);
        let enough = ENOUGH_NEGATIVES << round.min(MAX_DOUBLINGS);
        let quota = (enough / 2).div_ceil(image_count.min(IMAGES_FOR_QUOTA));
        let wants_more =
            |(template, &added): (&TemplateInTraining, &usize)| added < enough.min(template.room_for_negatives());

        let mut added = vec![0; self.templates.len()];
        let mut visited = 0;
        while visited < image_count && self.templates.iter().zip(&added).all(wants_more) {
            let turns = visited..image_count.min(visited + mine::BATCH);
            let batch: Vec<usize> = turns.map(|turn| (self.next_image + turn) % image_count).collect();
            let mined = mine::visit(context, &self.templates, &batch, quota, |miner| {
                progress.step()?;
                Ok(miner.hard_examples(&scanner, least))
            })?;
            for ((template, mined), added) in self.templates.iter_mut().zip(mined).zip(&mut added) {
                *added += mined.negatives.len();
                template.replace_positives(&batch, template.with_reflections(mined.positives, context.mirror));
                template.replace_neighbours(&batch, mined.neighbours);
                template.add_negatives(mined.negatives);
            }
            visited += batch.len();
            self.images_read = batch.iter().map(|image| image + 1).fold(self.images_read, usize::max);
        }
        self.next_image = (self.next_image + visited) % image_count;

        let gained_little = |(template, &added): (&TemplateInTraining, &usize)| {
            let support_vectors = template.negatives.iter().filter(|example| example.is_support_vector()).count();
            added < support_vectors / 2
        };
        Ok(visited == image_count && self.templates.iter().zip(&added).all(gained_little))
    }

    fn fit_on_whole_images(&mut self, context: Context<'_>, verdicts: &[Verdict]) -> Result<()> {
        let images = &context.pyramids.images[..self.images_read];
        for templates in self.templates.chunk_by_mut(same_class) {
            let class = templates[0].id.class;
            if let Some((weights, gap)) = whole_image::fit_on_all(context, templates, images, verdicts[class].c)? {
                for (template, weights) in templates.iter_mut().zip(weights) {
                    template.weights = weights;
                }
                self.verdicts[class] = verdicts[class].clone();
                context.monitor.notify(Note::ApproximateGap { class: context.plan.classes[class].name.clone(), gap });
            }
        }
        Ok(())
    }

    /// The classes as they stand, with box regression.
    pub fn finish(&self, context: Context<'_>) -> Result<Vec<TemplateClass>> {
        self.templates.chunk_by(same_class).map(|templates| self.finish_class(context, templates)).collect()
    }

    fn finish_class(&self, context: Context<'_>, templates: &[TemplateInTraining]) -> Result<TemplateClass> {
        let class = templates[0].id.class;
        let plan = &context.plan.classes[class];
        let Verdict { c, calibration, ap: held_out_ap, hits: held_out_hits } = self.verdicts[class].clone();
        if held_out_ap.is_none() {
            context.monitor.notify(Note::ThresholdGuessed { class: plan.name.clone() });
        }
        let finish = |template: &TemplateInTraining| {
            Ok(template.with(template.weights.clone(), fit::regressor(context, template, &|_| true)?))
        };
        let used = objects_used(templates);
        let boxes = used.iter().filter(|&&(image, _)| context.pyramids.images[image].is_original()).count();
        Ok(TemplateClass {
            fit: ClassFit { name: plan.name.clone(), calibration, c, boxes, held_out_ap, held_out_hits },
            templates: templates.par_iter().map(finish).collect::<Result<_>>()?,
            extent: plan.extent,
            suppression: plan.suppression,
        })
    }
}

fn usual_c(context: Context<'_>) -> f64 {
    context.params.c.unwrap_or(context.plan.tuning.usual_c)
}
