//! Searching an image with trained templates.

use super::class::TemplateClass;
use super::scales::ScaleRange;
use super::scanner::{CompiledTemplate, Scanner, TemplateId};
use super::tuning::Tuning;
use crate::boxes::suppression::{Hit, one_class_per_place};
use crate::detect::{DetectOptions, DetectorParams};
use crate::features::{Cost, FeatureMap, mirror_or_identity};
use crate::image::Resizing;
use crate::pyramid::{Grid, Octaves};
use crate::scan::Care;
use crate::{Detection, Image, Result};
use polycone_learn::{Monitor, SortByFloat};
use rayon::prelude::*;

pub fn compile(classes: &[TemplateClass], params: &DetectorParams, map: &dyn FeatureMap) -> Scanner {
    let mut templates = Vec::new();
    for (class, own) in classes.iter().enumerate() {
        for (component, template) in own.templates.iter().enumerate() {
            templates.push((TemplateId { class, component }, template.clone()));
        }
    }
    Scanner::new(templates.into_iter(), params.method, mirror_or_identity(map))
}

/// All that it takes to run a detector.
pub struct Search<'a> {
    pub params: &'a DetectorParams,
    pub classes: &'a [TemplateClass],
    /// Whether one place never holds objects of two classes.
    pub exclusive: bool,
    pub resizing: Resizing,
    pub map: &'a dyn FeatureMap,
    pub scanner: &'a Scanner,
}

/// How far the search for one class goes in one image.
struct Limits {
    /// The shorter side of the smallest box.
    smallest: f64,
    /// The least decision value that is reported.
    reported: f32,
    /// The decision value above which windows are collected.
    collected: f32,
}

impl Limits {
    fn new(class: &TemplateClass, size: [usize; 2], options: &DetectOptions, tuning: &Tuning) -> Self {
        let extent = class.extent;
        let usual = if tuning.skips_finest_scales { extent.likely_smallest_in(size) } else { extent.smallest_in(size) };
        let reported = if options.all { f32::MIN } else { class.fit.calibration.value(options.threshold as f32) };
        // Nothing below the floor is ever collected, so that every threshold gives a part of the same list. Where
        // boxes vote, those under the threshold vote too.
        let floor = class.floor();
        let collected = if class.suppression.vote { floor } else { floor.max(reported.next_down()) };
        Self { smallest: options.min_size.unwrap_or(usual), reported, collected }
    }
}

impl Search<'_> {
    /// The objects in `image`, by falling score.
    pub fn run(&self, image: &Image, options: &DetectOptions, monitor: Monitor<'_>) -> Result<Vec<Detection>> {
        options.check()?;
        let tuning = Tuning::for_cost(self.map.cost());
        let limits: Vec<_> =
            self.classes.iter().map(|class| Limits::new(class, image.size(), options, tuning)).collect();
        let scales = ScaleRange::new(self.map.cell(), self.params, tuning);
        let hits = self.hits_by_class(image, scales, &limits, options, monitor)?;

        let mut found = Vec::new();
        for ((class, limits), hits) in self.classes.iter().zip(&limits).zip(hits) {
            let kept = class.suppression.or_given(options.overlap).apply(hits);
            for hit in kept.into_iter().filter(|hit| hit.score >= limits.reported) {
                found.push(Detection::rounded(&class.fit.name, hit.rect, class.fit.calibration.score(hit.score)));
            }
        }
        found.sort_falling(|detection| detection.score);
        Ok(if self.exclusive && self.classes.len() > 1 { one_class_per_place(&found) } else { found })
    }

    fn hits_by_class(
        &self,
        image: &Image,
        scales: ScaleRange,
        limits: &[Limits],
        options: &DetectOptions,
        monitor: Monitor<'_>,
    ) -> Result<Vec<Vec<Hit>>> {
        let limits_of = |compiled: &CompiledTemplate| &limits[compiled.id.class];
        let care = |compiled: &CompiledTemplate| {
            let least = self.scanner.lowest_value_for(limits_of(compiled).collected);
            let floor = self.scanner.lowest_value_for(self.classes[compiled.id.class].floor());
            match self.map.cost() {
                _ if options.exact => Care::Exact,
                Cost::Low if !options.all => Care::Peaks { least, floor },
                // A whole curve wants the faintest peaks too, and beside a network's time there is nothing to save.
                _ => Care::Above(least),
            }
        };
        let octaves = Octaves::new(image, self.resizing);
        let search_level = |grid: Grid| {
            monitor.check()?;
            let level = octaves.level(self.map, grid)?;
            let maps = self.scanner.scan(
                &level,
                |compiled| scales.covers(&grid, &compiled.template.shape, limits_of(compiled).smallest),
                care,
            );
            let mut found = Vec::new();
            for (compiled, map) in maps {
                let class = compiled.id.class;
                let frame = |rect| self.classes[class].extent.framed(rect, image.size());
                let hits = self.scanner.hits(compiled, map, &level, limits[class].collected, frame);
                found.extend(hits.into_iter().map(|(_, hit)| (class, hit)));
            }
            Ok(found)
        };

        let shape_and_size = |compiled: &CompiledTemplate| (compiled.template.shape, limits_of(compiled).smallest);
        let wanted: Vec<_> = self.scanner.compiled.iter().map(shape_and_size).collect();
        let grids = scales.grids(image.size(), &wanted);
        let by_level = grids.into_par_iter().with_max_len(1).map(search_level).collect::<Result<Vec<_>>>()?;
        let mut by_class = vec![Vec::new(); self.classes.len()];
        for (class, hit) in by_level.into_iter().flatten() {
            by_class[class].push(hit);
        }
        Ok(by_class)
    }
}
