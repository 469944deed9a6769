//! Learning how to outline one engine's classes: the head from the labels' masks or SAM's, and each class's rule.

use super::head::MaskHead;
use super::head_training::{Example, HeadTraining};
use super::lazy_sam::LazySam;
use super::rule::{Mixture, Rule, Trial, merit, pooled_mean};
use super::{Outliner, mixed};
use crate::boxes::suppression::SAME_PLACE;
use crate::detect::class::ClassFit;
use crate::detect::deadline::Deadline;
use crate::detect::one_pass::ViewCells;
use crate::detect::{DetectorParams, Effort};
use crate::masks::patch::Patch;
use crate::masks::{Mask, Sam};
use crate::{Image, ImageSource, Note, Object, Photo, Rect, Result, copies};
use polycone_learn::rows::thin;
use polycone_learn::stats::average;
use polycone_learn::{Monitor, Stage, refuse};
use rayon::prelude::*;
use std::collections::BTreeSet;

/// The head learns from so many photos and objects at most, and from fewer photos if SAM has to outline them.
const MAX_PHOTOS: usize = 400;
const MAX_PHOTOS_FOR_SAM: usize = 120;
const MAX_OBJECTS: usize = 3000;
/// SAM outlines a class's bare boxes unless so many of its objects have outlines, or half of them.
const ENOUGH_OUTLINES: usize = 50;
/// More steps than so many for each object only learn the objects by heart.
const STEPS_PER_OBJECT: usize = 20;
/// With fewer steps its masks are noise, so it takes these however late it is.
const MIN_STEPS: usize = 200;
/// One photo in so many is held out for this share of the head's steps.
const FOLDS: usize = 5;
const TRIAL_SHARE: f64 = 0.85;
/// Rules are learned from so many photos, and from so many objects in each.
const TRIAL_PHOTOS: usize = 60;
const TRIALS_PER_PHOTO: usize = 12;
const HEAD: Mixture = Mixture { sam_share: 0.0, shift: 0.0 };
const SAM: Mixture = Mixture { sam_share: 1.0, shift: 0.0 };
/// What is tried, the head first. It has learned how generous the labels are, and SAM has not.
const MIXTURES: [Mixture; 6] = [
    HEAD,
    SAM,
    Mixture { shift: -1.0, ..SAM },
    Mixture { shift: 1.0, ..SAM },
    Mixture { sam_share: 0.5, shift: 0.0 },
    Mixture { sam_share: 0.5, shift: 0.5 },
];
/// A head whose masks have this [`merit`] is good enough for SAM not to be tried. It is also about the best that SAM's
/// masks have, and so all that they are credited with where they are compared with its own.
const GOOD_MERIT: f64 = 0.8;
/// The head is taken if SAM would add no more than this, unless the effort is the best.
const NEARLY_AS_GOOD: f64 = 0.04;
/// The shares of the work, and of the time limit, at which the examples are ready and the head's trial starts.
const END_OF_EXAMPLES: f64 = 0.3;
const END_OF_HEAD: f64 = 0.75;

fn max_steps(effort: Effort) -> usize {
    match effort {
        Effort::Fast => 500,
        Effort::Normal => 2000,
        Effort::Best => 4000,
    }
}

/// Whether a class has too few outlines to do without SAM's.
pub fn lacks_outlines(photos: &[Photo], class: &str) -> bool {
    let objects = Vec::from_iter(photos.iter().flat_map(|photo| photo.usable(class)));
    let outlined = objects.iter().filter(|(_, object)| object.is_outlined()).count();
    outlined < ENOUGH_OUTLINES && 2 * outlined < objects.len()
}

/// The work for one engine.
pub struct Outlining<'a> {
    pub params: &'a DetectorParams,
    pub classes: Vec<&'a ClassFit>,
    /// Templates have none.
    pub views: &'a [ViewCells],
    pub photos: &'a [Photo],
    pub images: &'a dyn ImageSource,
    pub deadline: Deadline,
    pub monitor: Monitor<'a>,
}

/// A held-out box on an object, with each of the [`MIXTURES`] that could be tried.
struct Judged {
    class: usize,
    /// The trial, and the merit of the mask if the object's is known.
    by_mixture: [Option<(Trial, Option<f64>)>; MIXTURES.len()],
}

impl Outlining<'_> {
    /// Adds the engine's head and rules to those of the `earlier` engines.
    pub fn run(&self, mut earlier: Outliner, sam: LazySam<'_>) -> Result<Outliner> {
        let (head, judged) = if self.params.masks && !self.views.is_empty() {
            self.with_head(&sam)?
        } else {
            (None, self.judge(&self.shuffled(), None, self.optional(&sam)?)?)
        };
        let fetched = sam.into_fetched();
        if let (true, None, Some(Err(cause))) = (self.params.masks, &head, &fetched) {
            refuse!(Data, "masks need SAM here: {cause}");
        }
        let sam = fetched.and_then(Result::ok);
        let rules = Vec::from_iter(
            (0..self.classes.len()).map(|class| self.rule(class, &judged, [head.is_some(), sam.is_some()])),
        );
        earlier.heads.push(head.filter(|_| rules.iter().any(|rule| rule.mixture.sam_share < 1.0)));
        let named = self.classes.iter().map(|class| class.name.clone()).zip(rules);
        earlier.rules.extend(named.filter(|(_, rule)| self.params.masks || rule.follow > 0.0));
        earlier.sam = sam.filter(|_| earlier.rules.values().any(|rule| rule.mixture.sam_share > 0.0));
        Ok(earlier)
    }

    /// SAM, or a note that it cannot be had.
    fn optional<'s>(&self, sam: &'s LazySam<'_>) -> Result<Option<&'s Sam>> {
        Ok(sam.get()?.map_err(|cause| self.monitor.notify(Note::NoSam { cause })).ok())
    }

    /// A photo's objects that can be learned from, each with the position of its class.
    fn objects(&self, photo: usize) -> Vec<(usize, &Object)> {
        let classes = self.classes.iter().enumerate();
        classes
            .flat_map(|(class, fit)| self.photos[photo].usable(&fit.name).map(move |(_, own)| (class, own)))
            .collect()
    }

    /// The photos with objects, in an order in which the classes take turns.
    fn shuffled(&self) -> Vec<usize> {
        let mut photos = Vec::from_iter(0..self.photos.len());
        fastrand::Rng::with_seed(self.params.seed).shuffle(&mut photos);
        let mut counts = vec![0; self.classes.len()];
        let mut turns = Vec::new();
        for photo in photos {
            let classes = BTreeSet::from_iter(self.objects(photo).into_iter().map(|(class, _)| class));
            turns.extend(classes.iter().map(|&class| counts[class]).min().map(|turn| (turn, photo)));
            classes.into_iter().for_each(|class| counts[class] += 1);
        }
        turns.sort_by_key(|&(turn, _)| turn);
        turns.into_iter().map(|(_, photo)| photo).collect()
    }

    /// The mask of each of these objects of an image: its own, or else SAM's if that is given.
    fn masks(&self, image: &Image, objects: &[&Object], sam: Option<&Sam>) -> Result<Vec<Option<Mask>>> {
        let bare = Vec::from_iter(objects.iter().filter(|object| !object.is_outlined()).map(|object| object.rect));
        let mut of_sam = sam.map(|sam| sam.outline(image, &bare, self.monitor)).transpose()?.into_iter().flatten();
        let mask = |object: &&Object| match object.outline.as_ref().filter(|_| object.is_outlined()) {
            Some(outline) => Some(outline.to_mask(image.size())),
            None => of_sam.next(),
        };
        Ok(objects.iter().map(mask).collect())
    }

    fn views_of(&self, photo: usize) -> Vec<&ViewCells> {
        self.views.iter().filter(|view| view.source == photo).collect()
    }

    /// The results for these photos, in order, until this share of the time is spent. The first few are always done.
    fn in_time<T: Send>(
        &self,
        photos: &[usize],
        shares: std::ops::Range<f64>,
        work: impl Fn(usize, &Image) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<T>> {
        let progress = self.monitor.part(shares.clone()).begin(Stage::Outlining, photos.len());
        let mut results = Vec::new();
        for batch in photos.chunks(FOLDS.max(2 * rayon::current_num_threads())) {
            let of_photo = |&photo: &usize| {
                let own = work(photo, &self.images.image(photo)?)?;
                progress.step().map(|()| own)
            };
            let batch: Vec<Result<Vec<T>>> = batch.par_iter().with_max_len(1).map(of_photo).collect();
            results.extend(batch.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten());
            if self.deadline.has_spent(shares.end) {
                self.monitor.notify(Note::TimeLimitReached);
                break;
            }
        }
        Ok(results)
    }

    fn examples(&self, photos: &[usize], lacks_outlines: &[bool], sam: Option<&Sam>) -> Result<Vec<Example<'_>>> {
        let each = MAX_OBJECTS.div_ceil(photos.len().max(1));
        self.in_time(photos, 0.0..END_OF_EXAMPLES, |photo, image| {
            let mut objects = self.objects(photo);
            objects.retain(|&(class, object)| object.is_outlined() || lacks_outlines[class]);
            let objects = Vec::from_iter(thin(&objects, each).map(|&(_, object)| object));
            let views = self.views_of(photo);
            let example =
                |(object, mask): (&&Object, Option<Mask>)| Example::new(photo, image, object.rect, &mask?, &views);
            Ok(objects.iter().zip(self.masks(image, &objects, sam)?).filter_map(example).collect())
        })
    }

    /// The head, unless it has nothing to learn from, and the trials on the photos that it had not yet seen.
    fn with_head(&self, sam: &LazySam<'_>) -> Result<(Option<MaskHead>, Vec<Judged>)> {
        let lacks_outlines = Vec::from_iter(self.classes.iter().map(|fit| lacks_outlines(self.photos, &fit.name)));
        let lacking = lacks_outlines.iter().position(|&lacks| lacks);
        let teacher = lacking.map(|class| sam.teacher_of(&self.classes[class].name)).transpose()?;
        let mut photos = self.shuffled();
        let is_of_use = |&(class, object): &(usize, &Object)| object.is_outlined() || lacks_outlines[class];
        photos.retain(|&photo| !self.views_of(photo).is_empty() && self.objects(photo).iter().any(is_of_use));
        photos.truncate(if teacher.is_some() { MAX_PHOTOS_FOR_SAM } else { MAX_PHOTOS });
        let examples = self.examples(&photos, &lacks_outlines, teacher)?;
        if examples.is_empty() {
            return Ok((None, self.judge(&self.shuffled(), None, self.optional(sam)?)?));
        }
        let groups = copies::groups(&photos, self.images, self.monitor.muted())?;
        let is_held_out = |&k: &usize| groups.first(k) % FOLDS == FOLDS - 1;
        let held_out = Vec::from_iter((0..photos.len()).filter(is_held_out).map(|k| photos[k]));
        let all = Vec::from_iter(&examples);
        let seen = Vec::from_iter(examples.iter().filter(|example| !held_out.contains(&example.source)));

        let steps = max_steps(self.params.effort).min(STEPS_PER_OBJECT * examples.len());
        let progress = self.monitor.part(END_OF_EXAMPLES..END_OF_HEAD).begin(Stage::training("the mask head"), steps);
        let trial_steps = (TRIAL_SHARE * steps as f64) as usize;
        let mut training = HeadTraining::new(self.params.seed);
        let mut on_trial = None;
        for done in 0..steps {
            if done == trial_steps {
                on_trial = Some(training.head.clone());
            }
            if done >= MIN_STEPS && self.deadline.has_spent(END_OF_HEAD) {
                self.monitor.notify(Note::TimeLimitReached);
                break;
            }
            training.step(if done < trial_steps && !seen.is_empty() { &seen } else { &all }, done, steps);
            progress.step()?;
        }

        let on_trial = on_trial.as_ref().unwrap_or(&training.head);
        let rival = teacher.filter(|_| self.params.effort != Effort::Fast);
        let mut judged = self.judge(&held_out, Some(on_trial), rival)?;
        let of_head = average(judged.iter().filter_map(|own| own.by_mixture[0]?.1));
        let may_do_better = match self.params.effort {
            Effort::Fast => false,
            Effort::Normal => of_head.is_none_or(|merit| merit < GOOD_MERIT),
            Effort::Best => true,
        };
        if let Some(sam) = (teacher.is_none() && may_do_better).then(|| self.optional(sam)).transpose()?.flatten() {
            judged = self.judge(&held_out, Some(on_trial), Some(sam))?;
        }
        Ok((Some(training.head), judged))
    }

    /// Each of a photo's objects that was found while it was held out, with its class and the best box on it.
    fn found_objects(&self, photo: usize) -> Vec<(usize, &Object, Rect)> {
        let with_box = |&(class, object): &(usize, &'_ Object)| {
            let mut hits = self.classes[class].held_out_hits.get(&photo)?.iter().collect::<Vec<_>>();
            hits.retain(|hit| hit.rect.iou(object.rect) > SAME_PLACE);
            hits.into_iter().max_by(|a, b| a.score.total_cmp(&b.score)).map(|hit| hit.rect)
        };
        let found =
            Vec::from_iter(self.objects(photo).into_iter().filter_map(|own| Some((own.0, own.1, with_box(&own)?))));
        thin(&found, TRIALS_PER_PHOTO).copied().collect()
    }

    /// Tries the `head`, SAM and their mean on the first of these photos.
    fn judge(&self, photos: &[usize], head: Option<&MaskHead>, sam: Option<&Sam>) -> Result<Vec<Judged>> {
        if head.is_none() && sam.is_none() {
            return Ok(Vec::new());
        }
        let photos = photos.iter().copied().filter(|&photo| !self.found_objects(photo).is_empty());
        let start = if head.is_some() { END_OF_HEAD } else { 0.0 };
        self.in_time(&Vec::from_iter(photos.take(TRIAL_PHOTOS)), start..1.0, |photo, image| {
            let found = self.found_objects(photo);
            let objects = Vec::from_iter(found.iter().map(|&(_, object, _)| object));
            let masks = self.masks(image, &objects, sam.filter(|_| head.is_some()))?;
            let mut views = self.views_of(photo);
            views.retain(|view| view.is_plain && head.is_some());
            let cells = Vec::from_iter(views.iter().map(|view| view.to_floats()));
            let judged = |position: usize, of_sam: Option<Patch>| {
                let (class, object, rect) = found[position];
                let view = views.iter().zip(&cells).find(|(view, _)| view.shows(rect));
                let of_head = head.zip(view).map(|(head, (view, cells))| head.patch(image, cells, view.frame, rect));
                let with_mixture = |mixture: Mixture| {
                    let patch = mixed(of_sam.as_ref(), of_head.as_ref(), mixture)?;
                    let trial = Trial { found: rect, bounds: patch.bounds().unwrap_or(rect), labelled: object.rect };
                    let most = if object.is_outlined() { 1.0 } else { GOOD_MERIT };
                    let of_mask = |mask: &Mask| merit(mask.iou(&patch.to_mask(patch.region, image.size()))).min(most);
                    Some((trial, masks[position].as_ref().map(of_mask)))
                };
                Judged { class, by_mixture: MIXTURES.map(with_mixture) }
            };
            let rects = Vec::from_iter(found.iter().map(|&(_, _, rect)| rect));
            match sam {
                Some(sam) => sam.with_patches(image, &rects, self.monitor, |k, patch| judged(k, Some(patch))),
                None => Ok((0..rects.len()).map(|k| judged(k, None)).collect()),
            }
        })
    }

    fn rule(&self, class: usize, judged: &[Judged], [has_head, has_sam]: [bool; 2]) -> Rule {
        let own = || judged.iter().filter(|own| own.class == class);
        let quality = |k: usize| {
            let merit = |judged: &Judged| judged.by_mixture[k]?.1;
            let cost = if MIXTURES[k] != HEAD && self.params.effort != Effort::Best { NEARLY_AS_GOOD } else { 0.0 };
            let mean =
                pooled_mean(Vec::from_iter(own().filter_map(merit)).into_iter(), judged.iter().filter_map(merit));
            judged.iter().find_map(merit).map(|_| mean - cost)
        };
        let only_head = has_head && (!has_sam || self.params.effort == Effort::Fast);
        let tried = (0..MIXTURES.len()).filter_map(|k| Some((k, quality(k)?)));
        let best = tried.min_by(|a, b| b.1.total_cmp(&a.1)).filter(|_| self.params.masks);
        let mixture = if only_head { HEAD } else { best.map_or(SAM, |(k, _)| MIXTURES[k]) };
        let trial = |judged: &Judged| {
            MIXTURES.iter().zip(judged.by_mixture).find(|(own, _)| **own == mixture)?.1.map(|(trial, _)| trial)
        };
        Rule::fit(mixture, &Vec::from_iter(own().filter_map(trial)), &Vec::from_iter(judged.iter().filter_map(trial)))
    }
}
