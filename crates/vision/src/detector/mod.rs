//! Sliding-window detectors: training them from labelled photos, and running them.

pub(crate) mod examples;
mod fit;
mod gather;
mod mine;
mod params;
mod plan;
pub(crate) mod regressor;
mod scanner;
mod sides;
mod sketch;
pub(crate) mod slot;
mod start;
mod structured;
mod suppress;
pub(crate) mod template;
mod train;
mod training_set;
mod validate;

pub use params::{DetectOptions, DetectorParams, Grouping, Mirror, Trainer};

use crate::features::{Backbone, FeatureMap, Features, Handcrafted, NetworkMap};
use crate::pyramid::Octaves;
use crate::{Detection, Image, Rect, Result};
use polycone_learn::classifier::Method;
use polycone_learn::pca::Axes;
use polycone_learn::{Monitor, require};
use rayon::prelude::*;
use scanner::{Extent, Probe, Scanner};
use serde::{Deserialize, Serialize};
use std::sync::{Arc, OnceLock};
use suppress::{Hit, Suppression};
use template::Template;

/// The decision value down to which a whole precision–recall curve goes: the negatives' margin, and a little more.
const FLOOR: f32 = -1.05;

/// A trained detector. [`DetectorParams::fit`] makes one.
#[derive(Clone, Serialize, Deserialize)]
pub struct Detector {
    params: DetectorParams,
    features: Features,
    cell: usize,
    /// With a backbone: what its cells are projected on.
    #[serde(default)]
    axes: Option<Axes>,
    classes: Vec<DetectorClass>,
    /// Whether the labels showed that one place never holds objects of two classes.
    exclusive: bool,
    #[serde(skip)]
    scanner: OnceLock<Arc<Scanner>>,
}

fn feature_map<'a>(
    params: &'a DetectorParams,
    features: Features,
    cell: usize,
    axes: Option<&'a Axes>,
    monitor: Monitor<'_>,
) -> Result<Box<dyn FeatureMap + 'a>> {
    Ok(match params.backbone.as_ref().zip(axes) {
        Some((backbone, axes)) => Box::new(NetworkMap::new(backbone, axes, monitor)?),
        None => Box::new(Handcrafted::new(features, cell)),
    })
}

impl std::fmt::Debug for Detector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let classes: Vec<&str> = self.classes.iter().map(DetectorClass::name).collect();
        f.debug_struct("Detector").field("params", &self.params).field("classes", &classes).finish_non_exhaustive()
    }
}

/// One class of a [`Detector`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DetectorClass {
    name: String,
    templates: Vec<Template>,
    extent: Extent,
    suppression: Suppression,
    /// A decision value `f` is reported as `gain·(f − threshold)`: roughly the log-odds of being right, relative to the
    /// point where misses and false alarms balance.
    threshold: f32,
    gain: f32,

    c: f64,
    boxes: usize,
    held_out_ap: Option<f64>,
}

impl DetectorClass {
    /// Its label.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Each template's window in cells, across and down, and whether its mirror image is scanned too.
    pub fn windows(&self) -> Vec<([usize; 2], bool)> {
        self.templates.iter().map(|template| (template.shape.window, template.paired)).collect()
    }

    /// The shorter side, in pixels, of the smallest box that it looks for by default.
    pub fn min_size(&self) -> f64 {
        self.extent.smallest
    }

    /// The IoU above which the weaker of two detections is dropped.
    pub fn overlap(&self) -> f64 {
        self.suppression.overlap
    }

    /// The C that it was trained with.
    pub fn c(&self) -> f64 {
        self.c
    }

    /// The number of boxes that it was trained on.
    pub fn boxes(&self) -> usize {
        self.boxes
    }

    /// VOC AP on training photos that were held out in turn, if there were enough of them and time to do it.
    pub fn held_out_ap(&self) -> Option<f64> {
        self.held_out_ap
    }
}

impl Detector {
    /// The settings it was trained with, including the features and cell size that were chosen.
    pub fn params(&self) -> &DetectorParams {
        &self.params
    }

    /// The classes, in sorted order.
    pub fn classes(&self) -> &[DetectorClass] {
        &self.classes
    }

    #[doc(hidden)]
    pub fn backbone_mut(&mut self) -> Option<&mut Backbone> {
        self.params.backbone.as_mut()
    }

    /// Loads its network, if it has one, which would otherwise happen on the first detection.
    pub fn prepare(&self, monitor: Monitor<'_>) -> Result<()> {
        self.params.backbone.iter().try_for_each(|backbone| backbone.network(monitor).map(drop))
    }

    /// Finds objects, surest first. An image too small for any window gives none.
    pub fn detect(&self, image: &Image, options: &DetectOptions, monitor: Monitor<'_>) -> Result<Vec<Detection>> {
        options.check()?;
        let (map, size) =
            (feature_map(&self.params, self.features, self.cell, self.axes.as_ref(), monitor)?, image.size());
        let scanner = self.scanner.get_or_init(|| {
            let each = self.classes.iter().enumerate();
            let templates = each.flat_map(|(k, class)| {
                class.templates.iter().cloned().enumerate().map(move |(j, template)| (k, j, template))
            });
            Arc::new(Scanner::new(templates, self.params.method, map.mirror()))
        });
        let usual = if self.axes.is_some() { Extent::likely_smallest_in } else { Extent::smallest_in };
        let smallest = |class: usize| options.min_size.unwrap_or_else(|| usual(&self.classes[class].extent, size));
        // Nothing below the floor is ever scanned for, so that every threshold gives a part of the same list.
        let floor = |class: &DetectorClass| FLOOR.min(class.threshold - 0.3);
        let least = |class: &DetectorClass| {
            if options.all { f32::MIN } else { class.threshold + options.threshold as f32 / class.gain }
        };
        let depth = |probe: &Probe| {
            let class = &self.classes[probe.class];
            if class.suppression.vote { floor(class) } else { floor(class).max(least(class).next_down()) }
        };
        let ladder = self.params.ladder(map.cell());
        let wanted: Vec<_> = scanner.probes.iter().map(|probe| (probe.template.shape, smallest(probe.class))).collect();
        let octaves = Octaves::new(image);
        let search = |grid| {
            monitor.check()?;
            let level = octaves.level(&*map, grid)?;
            let wanted = |probe: &Probe| ladder.covers(&grid, &probe.template.shape, smallest(probe.class));
            let maps = scanner.scan(&level, wanted, |probe| (!options.exact).then(|| scanner.unfold(depth(probe))));
            let hits = maps.into_iter().map(|(probe, scores)| {
                let class = &self.classes[probe.class];

                (probe.class, scanner.hits(probe, scores, &level, depth(probe), |rect| class.extent.framed(rect, size)))
            });
            Ok(hits.collect::<Vec<_>>())
        };
        let mut by_class: Vec<Vec<Hit>> = vec![Vec::new(); self.classes.len()];
        let levels =
            ladder.grids(size, &wanted).into_par_iter().with_max_len(1).map(search).collect::<Result<Vec<_>>>()?;
        levels
            .into_iter()
            .flatten()
            .for_each(|(class, hits)| by_class[class].extend(hits.into_iter().map(|(_, hit)| hit)));

        let mut found = Vec::new();
        for (class, hits) in self.classes.iter().zip(by_class) {
            let suppression = options.overlap.map_or(class.suppression, |overlap| class.suppression.given(overlap));
            for hit in suppression.apply(hits).into_iter().filter(|hit| hit.score >= least(class)) {
                found.push(Detection::rounded(&class.name, hit.rect, class.gain * (hit.score - class.threshold)));
            }
        }
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(if self.exclusive && self.classes.len() > 1 { one_class_a_place(found) } else { found })
    }

    /// Checks that the parts of a deserialised model fit together, so that using it cannot panic.
    pub fn validate(&self) -> Result<()> {
        DetectorParams { cell: self.axes.is_none().then_some(self.cell), ..self.params.clone() }.check()?;
        require!(
            self.axes.is_some() == self.params.backbone.is_some(),
            Model,
            "its network and its projection do not go together"
        );
        let channels = self
            .axes
            .as_ref()
            .map_or(Some(Handcrafted::new(self.features, self.cell).channels()), NetworkMap::channels_of);
        require!(channels.is_some(), Model, "its projection has the wrong shape");
        let (channels, terms) = (channels.unwrap_or(0), if self.params.method == Method::Additive { 3 } else { 1 });
        require!(!self.classes.is_empty(), Model, "it has no classes");
        for class in &self.classes {
            let whole =
                !class.templates.is_empty() && class.templates.iter().all(|template| template.fits(channels, terms));
            require!(whole && class.gain > 0.0, Model, "the templates of class {:?} have the wrong shape", class.name);
        }
        Ok(())
    }
}

/// Drops each detection that lies where a surer one of another class, above its threshold, already does.
fn one_class_a_place(found: Vec<Detection>) -> Vec<Detection> {
    let mut sure: Vec<(Rect, String)> = Vec::new();
    let mut free = |detection: &Detection| {
        let taken = sure.iter().any(|(rect, label)| rect.iou(detection.rect) > 0.5 && *label != detection.label);
        if !taken && detection.score >= 0.0 {
            sure.push((detection.rect, detection.label.clone()));
        }
        !taken
    };
    found.into_iter().filter(|detection| free(detection)).collect()
}
