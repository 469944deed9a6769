//! Choosing between templates and one pass of a network, by how they do on held-out photos.

use super::class::ClassFit;
use super::comparison::compare;
use super::deadline::Deadline;
use super::detector::{Detector, Engine};
use super::params::{DetectorParams, Effort, Search};
use super::templates;
use crate::features::Backbone;
use crate::image::{Picked, Toned};
use crate::{Error, ImageSource, Note, Photo, Result, boxes};
use polycone_learn::{Event, Monitor, stats};
use std::cmp::Reverse;
use std::ops::{ControlFlow, Range};
use std::sync::{Mutex, PoisonError};

/// Templates with this AP leave a network nothing to gain, so none is fetched.
const NEAR_PERFECT: f64 = 0.98;
/// The network is far slower, so it has to lead by this much.
const CLEAR_LEAD: f64 = 0.01;
/// The network is not chosen if its AP50 is lower than the templates' by more than this.
const SMALL_LOSS: f64 = 0.01;

/// Each class's templates scan the whole photo. For more classes than this, that is slower than a fast pass of a network.
const MAX_FAST_CLASSES: usize = 3;

/// Templates can take minutes on a set that they are hopeless at, so they first get a trial on this many photos.
const TRIAL_PHOTOS: usize = 32;
/// A trial takes at least this many photos for each class.
const TRIAL_PHOTOS_PER_CLASS: usize = 6;
/// Of many classes, so many of the commonest are tried first. Under this AP, the others are not tried.
const FIRST_CLASSES: usize = 2;
const HOPELESS: f64 = 0.25;
/// A trial mines once.
const TRIAL_ROUNDS: usize = 1;
/// Full training gains up to about this much on a trial.
const GAIN_ON_TRIAL: f64 = 0.25;
/// Templates with this AP in their trial may turn out near perfect, and so are trained before the network.
const PROMISING: f64 = 0.8;
/// Under a time limit there is no trial, and templates get this share.
const TEMPLATES_SHARE: f64 = 0.3;

/// The parts of the whole run. What is skipped passes at once.
const TRIAL_PART: Range<f64> = 0.0..0.1;
const EARLY_TEMPLATES_PART: Range<f64> = 0.1..0.5;
const LATE_TEMPLATES_PART: Range<f64> = 0.85..1.0;

fn shows(photo: &Photo, class: &str) -> bool {
    photo.objects.iter().any(|object| !object.ignore && object.class() == class)
}

/// The mean over the classes that could be held out.
fn mean_ap(classes: &[ClassFit]) -> Option<f64> {
    stats::average(classes.iter().filter_map(|class| class.held_out_ap))
}

/// A detector, and the notes that the user gets if it is chosen.
struct Candidate {
    engine: Engine,
    notes: Vec<HeldNote>,
}

enum HeldNote {
    Vision(Note),
    Learn(polycone_learn::Note),
}

impl Candidate {
    /// Trains one, passing its progress on and holding its notes back.
    fn train(monitor: Monitor<'_>, fit: impl FnOnce(Monitor<'_>) -> Result<Engine>) -> Result<Self> {
        let notes = Mutex::new(Vec::new());
        let hold_notes = |event: Event<'_>| {
            let held = match event {
                Event::Notice(notice) => {
                    let own = notice.downcast_ref().cloned().map(HeldNote::Vision);
                    own.or_else(|| notice.downcast_ref().cloned().map(HeldNote::Learn))
                }
                _ => None,
            };
            let passed_on = if held.is_some() { Event::Working } else { event };
            notes.lock().unwrap_or_else(PoisonError::into_inner).extend(held);
            if monitor.send(passed_on).is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let engine = fit(monitor.redirected(&hold_notes))?;
        Ok(Self { engine, notes: notes.into_inner().unwrap_or_else(PoisonError::into_inner) })
    }

    fn classes(&self) -> Vec<ClassFit> {
        self.engine.class_fits().into_iter().cloned().collect()
    }

    fn chosen(self, why: Note, monitor: Monitor<'_>) -> Engine {
        for note in self.notes {
            match note {
                // The choice's own note says what a network could do.
                HeldNote::Vision(Note::WeakFeatures { .. }) => {}
                HeldNote::Vision(note) => monitor.notify(note),
                HeldNote::Learn(note) => monitor.notify(note),
            }
        }
        monitor.notify(why);
        self.engine
    }
}

struct Choice<'a> {
    params: &'a DetectorParams,
    backbone: &'a Backbone,
    photos: &'a [Photo],
    images: &'a dyn ImageSource,
    monitor: Monitor<'a>,
    /// For what is no part of the run.
    outer_monitor: Monitor<'a>,
}

impl DetectorParams {
    /// Whether [`DetectorParams::fit_best`] may use its network.
    pub fn may_choose_network(&self) -> bool {
        self.wanted_search() == Some(Search::OnePass) || self.leaves_search_open()
    }

    /// Like [`DetectorParams::fit`], but where the settings leave it open, one pass of `backbone` is tried too. The
    /// better detector on held-out photos is returned, and a note says which that is.
    ///
    /// Templates are the choice if they are as good, or if the backbone's weights cannot be had.
    pub fn fit_best(
        &self,
        backbone: &Backbone,
        photos: &[Photo],
        images: &dyn ImageSource,
        monitor: Monitor<'_>,
    ) -> Result<Detector> {
        self.check()?;
        if self.wanted_search() == Some(Search::OnePass) && self.backbone.is_none() {
            return Self { backbone: Some(backbone.clone()), ..self.clone() }.fit(photos, images, monitor);
        }
        if !self.leaves_search_open() || templates::are_crops(photos) {
            return self.fit(photos, images, monitor);
        }
        let images = &Toned::measure(images, photos.len(), monitor)?;
        self.fit_with(None, photos, images, monitor, |params, part| {
            Choice { params, backbone, photos, images, monitor: part, outer_monitor: monitor }.run().map(Into::into)
        })
    }
}

impl Choice<'_> {
    fn run(&self) -> Result<Engine> {
        let monitor = self.monitor;
        let deadline = Deadline::after(self.params.time_limit);
        let may_scan = self.params.effort != Effort::Fast || boxes::classes(self.photos).len() <= MAX_FAST_CLASSES;
        let trial = if may_scan { self.trial()? } else { Vec::new() };
        let mut templates = None;
        if may_scan && mean_ap(&trial).is_none_or(|ap| ap >= PROMISING) {
            let early = self.templates(EARLY_TEMPLATES_PART, TEMPLATES_SHARE)?;
            if let Some(ap) =
                mean_ap(&early.classes()).filter(|&ap| ap >= NEAR_PERFECT && self.params.effort != Effort::Best)
            {
                return Ok(early.chosen(Note::TemplatesSuffice { ap }, monitor));
            }
            templates = Some(early);
        }

        // Fetching the weights is not training, and does not count against its time.
        let seconds_left = deadline.seconds_left();
        let encoder = match self.backbone.encoder_to_keep(self.outer_monitor) {
            Ok(encoder) => encoder,
            Err(Error::Cancelled) => return Err(Error::Cancelled),
            Err(cause) => {
                let is_whole = |early: &Candidate| !early.was_cut_short();
                let templates = match templates.filter(is_whole) {
                    Some(early) => early,
                    None => self.templates(EARLY_TEMPLATES_PART.start..1.0, 1.0 - TEMPLATES_SHARE)?,
                };
                return Ok(templates.chosen(Note::NoNetwork { cause: cause.to_string() }, monitor));
            }
        };
        let part =
            if templates.is_some() { EARLY_TEMPLATES_PART.end..1.0 } else { TRIAL_PART.end..LATE_TEMPLATES_PART.start };
        let params = DetectorParams { backbone: Some(self.backbone.clone()), ..self.params.clone() };
        let network = Candidate::train(monitor.part(part), |monitor| {
            let trained =
                params.fit_one_pass(encoder, self.photos, self.images, Deadline::after(seconds_left), monitor)?;
            Ok(Engine::OnePass(trained.detector))
        })?;

        if !may_scan {
            return Ok(network.chosen(Note::NetworkIsFaster, monitor));
        }
        let on_trial = compare(self.photos, [&network.classes(), &trial]);
        let is_in_reach = on_trial.is_none_or(|[own, other]| other.loose + GAIN_ON_TRIAL >= own.loose);
        if templates.is_none() && is_in_reach {
            templates = Some(self.templates(LATE_TEMPLATES_PART, 1.0)?);
        }
        Ok(self.better(network, templates, trial))
    }

    /// How templates do on some of the photos. It has no class where a trial would save nothing, or cannot tell.
    fn trial(&self) -> Result<Vec<ClassFit>> {
        let mut classes = boxes::classes(self.photos);
        if classes.len() > 2 * FIRST_CLASSES {
            let photos_with = |class: &String| self.photos.iter().filter(|photo| shows(photo, class)).count();
            classes.sort_by_cached_key(|class| Reverse(photos_with(class)));
            let first = self.trial_of(&classes[..FIRST_CLASSES])?;
            if mean_ap(&first).is_some_and(|ap| ap < HOPELESS) {
                return Ok(first);
            }
        }
        self.trial_of(&classes)
    }

    fn trial_of(&self, classes: &[String]) -> Result<Vec<ClassFit>> {
        let count = TRIAL_PHOTOS.max(TRIAL_PHOTOS_PER_CLASS * classes.len());
        let shows_any = |&photo: &usize| classes.iter().any(|class| shows(&self.photos[photo], class));
        let mut picks = Vec::from_iter((0..self.photos.len()).filter(shows_any));
        if picks.len() <= count || self.params.time_limit.is_some() {
            return Ok(Vec::new());
        }
        fastrand::Rng::with_seed(self.params.seed).shuffle(&mut picks);
        picks.truncate(count);
        let mut photos = polycone_learn::rows::gather(self.photos, &picks);
        for photo in &mut photos {
            photo.objects.retain(|object| object.ignore || classes.iter().any(|class| class == object.class()));
        }
        let images = Picked { all: self.images, picks: &picks };
        let params =
            DetectorParams { rounds: Some(TRIAL_ROUNDS), c: Some(templates::DEFAULT_C), ..self.params.clone() };
        let fit = |monitor: Monitor<'_>| params.fit_templates(&photos, &images, monitor);
        let among_all_photos = |class: ClassFit| {
            let held_out_hits = class.held_out_hits.into_iter().map(|(photo, hits)| (picks[photo], hits)).collect();
            ClassFit { held_out_hits, ..class }
        };
        match Candidate::train(self.monitor.part(TRIAL_PART), fit) {
            Ok(candidate) => Ok(candidate.classes().into_iter().map(among_all_photos).collect()),
            Err(Error::Cancelled) => Err(Error::Cancelled),
            // Whatever is wrong with all of the photos is reported by training on all of them.
            Err(_) => Ok(Vec::new()),
        }
    }

    fn templates(&self, part: Range<f64>, share_of_limit: f64) -> Result<Candidate> {
        let time_limit = self.params.time_limit.map(|seconds| share_of_limit * seconds);
        let params = DetectorParams { time_limit, ..self.params.clone() };
        let fit = |monitor: Monitor<'_>| params.fit_templates(self.photos, self.images, monitor);
        let mut candidate = Candidate::train(self.monitor.part(part), fit)?;
        candidate.engine.params_mut().time_limit = self.params.time_limit;
        Ok(candidate)
    }

    fn better(&self, network: Candidate, templates: Option<Candidate>, trial: Vec<ClassFit>) -> Engine {
        let each = [network.classes(), templates.as_ref().map_or(trial, Candidate::classes)];
        let compared = compare(self.photos, [&each[0], &each[1]]);
        let [network_ap, templates_ap] = match compared {
            Some(aps) => aps.map(|ap| Some(ap.loose)),
            None => each.map(|classes| mean_ap(&classes)),
        };
        let network_wins = compared.map_or(network_ap > templates_ap, |[own, other]| {
            own.merit() > other.merit() + CLEAR_LEAD && own.loose > other.loose - SMALL_LOSS
        });
        let why = |search| Note::Chosen { search, network: self.backbone.name().into(), network_ap, templates_ap };
        match templates {
            Some(templates) if !network_wins => templates.chosen(why(Search::Templates), self.monitor),
            _ => network.chosen(why(Search::OnePass), self.monitor),
        }
    }
}

impl Candidate {
    fn was_cut_short(&self) -> bool {
        self.notes.iter().any(|note| matches!(note, HeldNote::Vision(Note::TimeLimitReached)))
    }
}
