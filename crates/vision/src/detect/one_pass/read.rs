//! Running the network over the training views, which is most of the time that training takes.

use super::border::Embedded;
use super::dense_head::{is_owned, owners};
use super::describe::{
    CELL_CHANNELS, Describer, Description, HOG_CELLS_PER_CELL, HOG_CHANNELS, Projection, last_channels, small_image,
};
use super::views::{TrainingView, views_within};
use crate::features::{CellGrid, Encoder, Output};
use crate::{ImageSource, Photo, Result};
use polycone_learn::{Monitor, Stage};
use rayon::prelude::*;

/// The first views are kept in full, until they have this many cells, to learn the projections from.
const CELLS_IN_FULL: usize = 16_000;
/// Of those, about this many that lie in objects are used, and this many of the background.
const SAMPLE_INSIDE: usize = 5000;
const SAMPLE_OUTSIDE: usize = 2500;

pub struct Reading<'a> {
    pub encoder: &'a Encoder,
    pub layers: Output,
    pub photos: &'a [Photo],
    pub images: &'a dyn ImageSource,
    pub views: &'a [TrainingView],
    /// So many of the views are read however late it is.
    pub least: usize,
    /// So many of them keep their pixels.
    pub with_pixels: usize,
    pub is_late: &'a (dyn Fn() -> bool + Sync),
    pub monitor: Monitor<'a>,
}

/// What the network makes of the first views: all of them, unless it gets late.
pub struct Read {
    pub describer: Describer,
    /// One for each view.
    pub descriptions: Vec<Description>,
    /// Each view's objects.
    pub embedded: Vec<Vec<Embedded>>,
    /// What the edge step sees of the first views.
    pub pixels: Vec<CellGrid<u8>>,
}

impl Reading<'_> {
    pub fn run(&self) -> Result<Read> {
        let deepest_channels = self.encoder.spec()?.deepest_channels;
        let progress = self.monitor.begin(Stage::RunningNetwork, self.views.len());
        let in_full = |position: usize| {
            let view = &self.views[position];
            let image = view.pixels(self.photos, self.images)?;
            let full = Description::in_full(self.encoder, self.layers, &image)?;
            let deepest = last_channels(&full.cells, deepest_channels.unwrap_or(full.cells.channels))?;
            let pixels = (position < self.with_pixels).then(|| small_image(&image, view.size));
            progress.step()?;
            Ok((full, (Embedded::of(view, &deepest), pixels)))
        };
        let first = self.in_time(0..self.views.len().min(views_within(self.views, CELLS_IN_FULL) + 1), in_full)?;
        let (first, mut others): (Vec<_>, Vec<_>) = first.into_iter().unzip();
        let describer = self.describer(&first)?;

        let mut descriptions =
            first.into_par_iter().map(|full| describer.project(&full)).collect::<Result<Vec<_>>>()?;
        let projected =
            |position: usize| in_full(position).and_then(|(full, other)| Ok((describer.project(&full)?, other)));
        for (description, other) in self.in_time(descriptions.len()..self.views.len(), projected)? {
            descriptions.push(description);
            others.push(other);
        }
        let (embedded, pixels): (Vec<_>, Vec<_>) = others.into_iter().unzip();
        Ok(Read { describer, descriptions, embedded, pixels: pixels.into_iter().flatten().collect() })
    }

    /// The results for these views, in order, until it is late.
    fn in_time<T: Send>(
        &self,
        positions: std::ops::Range<usize>,
        work: impl Fn(usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut results = Vec::new();
        let mut position = positions.start;
        while position < positions.end && (position < self.least || !(self.is_late)()) {
            let end = positions.end.min(position + 2 * rayon::current_num_threads());
            let batch: Vec<Result<T>> = (position..end).into_par_iter().with_max_len(1).map(&work).collect();
            results.extend(batch.into_iter().collect::<Result<Vec<T>>>()?);
            position = end;
        }
        Ok(results)
    }

    fn describer(&self, first: &[Description<f32>]) -> Result<Describer> {
        let mut inside = Vec::new();
        let mut outside = Vec::new();
        for (view, full) in self.views.iter().zip(first) {
            let owners = owners(view);
            for place in full.cells.places() {
                if is_owned(&owners, place) { &mut inside } else { &mut outside }.push((full, place));
            }
        }
        let mut rng = fastrand::Rng::with_seed(0);
        let mut sample = rng.choose_multiple(inside, SAMPLE_INSIDE);
        sample.extend(rng.choose_multiple(outside, SAMPLE_OUTSIDE));

        let cells: Vec<&[f32]> = sample.iter().map(|(full, place)| full.cells.at(*place)).collect();
        let hog: Vec<&[f32]> =
            sample.iter().map(|(full, place)| full.hog.at(place.map(|at| at * HOG_CELLS_PER_CELL))).collect();
        let fit = |cells: &[&[f32]], channels| Projection::fit(&cells.concat(), cells[0].len(), channels, self.monitor);
        Ok(Describer { layers: self.layers, cells: fit(&cells, CELL_CHANNELS)?, hog: fit(&hog, HOG_CHANNELS)? })
    }
}
