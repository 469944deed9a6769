//! From good photos to a defect model: what their pixels say of how the parts lie, and then the [`Job`].

use super::alignment::{alignment, outline};
use super::changes::Change;
use super::describe::Describer;
use super::job::Job;
use super::model::DefectModel;
use super::params::DefectParams;
use super::places::PlaceSums;
use super::shapes::Shapes;
use super::turns::{lie_at_any_angle, moments};
use crate::features::Backbone;
use crate::image::Toned;
use crate::masks::Mask;
use crate::{ImageSource, Note, Photo, Result, copies};
use polycone_learn::rows::{gather, thin};
use polycone_learn::select::Groups;
use polycone_learn::{Monitor, require};

/// There are so many folds, and twice as many where a photo has no more than so many cells. A fold of fewer photos leaves
/// a fit that is more like the model, but each takes memory for every cell.
const FOLDS: usize = 4;
const MAX_CELLS_FOR_MORE_FOLDS: usize = 2000;
/// How parts lie is judged on no more photos than this.
const MAX_LOOKED_AT: usize = 24;

impl DefectParams {
    /// Trains on photos without any box, which are good. Those with one, wherever it is, are bad: they only help to
    /// choose the settings and the threshold.
    ///
    /// Copies of a photo are held out together. So are neighbours in the list, so shots of one part should follow each
    /// other.
    pub fn fit(
        &self,
        network: &Backbone,
        photos: &[Photo],
        images: &dyn ImageSource,
        monitor: Monitor<'_>,
    ) -> Result<DefectModel> {
        self.fit_in_region(None, network, photos, images, monitor)
    }

    /// The same, for a model that looks only in any `region`. That has the photos' shape, at any size.
    pub fn fit_in_region(
        &self,
        region: Option<&Mask>,
        network: &Backbone,
        photos: &[Photo],
        images: &dyn ImageSource,
        monitor: Monitor<'_>,
    ) -> Result<DefectModel> {
        self.check()?;
        let (good, bad): (Vec<usize>, _) = (0..photos.len()).partition(|&photo| photos[photo].objects.is_empty());
        let sizes: Vec<[usize; 2]> = good.iter().map(|&photo| photos[photo].size).collect();
        require!(!good.is_empty(), Data, "there are no good photos");
        if let Some([width, height]) = region.map(Mask::size).filter(|&size| !Shapes::of(&sizes).include(size)) {
            let [own_width, own_height] = sizes[0];
            polycone_learn::refuse!(
                Data,
                "the region is {width}×{height}, and has not the shape of a photo of {own_width}×{own_height}"
            );
        }
        let images = &Toned::measure(images, photos.len(), monitor)?;
        let copies = copies::groups(&good, images, monitor)?;
        let distinct = gather(&good, &copies.firsts());
        let has_spreads = distinct.len() > 1 && good.len() > PlaceSums::MIN_PHOTOS;
        require!(
            has_spreads || self.position != Some(true),
            Data,
            "{} different good photos are too few to use position",
            distinct.len()
        );
        let describer = &Describer::new(network.encoder_to_keep(monitor)?, &sizes, self.size, region)?;
        let stretched = sizes.iter().filter(|&&size| !Shapes::of(&[describer.grid]).include(size)).count();
        if stretched > 0 {
            monitor.notify(Note::GoodPhotosStretched { stretched, photos: good.len() });
        }

        let look_at = |&photo: &usize| {
            monitor.check()?;
            let image = images.image(photo)?;
            Ok((outline(&image), moments(&image)))
        };
        let (outlines, moments): (Vec<_>, Vec<_>) =
            thin(&distinct, MAX_LOOKED_AT).map(look_at).collect::<Result<_>>()?;
        let is_looked_at = |point| describer.region.has_point(point, describer.grid);
        let cells_of = |photo: usize, change: Change| {
            describer.describe(&change.apply(images.image(photo)?, &is_looked_at)?, monitor)
        };
        let are_small = describer.count() <= MAX_CELLS_FOR_MORE_FOLDS;
        let job = Job {
            params: self,
            network,
            describer,
            photos,
            folds: runs_of_neighbours(&copies, if are_small { 2 * FOLDS } else { FOLDS }),
            good,
            bad,
            alignment: if distinct.len() > 1 { alignment(&outlines) } else { 0.0 },
            lie_at_any_angle: lie_at_any_angle(&moments),
            cells_of: &cells_of,
            monitor,
        };
        let mut model = job.run()?;
        model.parts.tone_range = images.range;
        Ok(model)
    }
}

/// The fold of each good photo. A fold is a run of neighbours, with their copies.
fn runs_of_neighbours(copies: &Groups, folds: usize) -> Vec<usize> {
    let firsts = copies.firsts();
    let fold = |photo: usize| {
        let rank = firsts.partition_point(|&first| first < copies.first(photo));
        rank * folds.min(firsts.len()) / firsts.len()
    };
    (0..copies.samples()).map(fold).collect()
}
