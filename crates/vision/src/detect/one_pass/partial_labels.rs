//! Training on photos that label only some of the classes.
//!
//! The fits share their background between the classes, so an object without a box would be taught as background. A
//! first fit therefore learns a class from the photos that label it, and what it finds in the others is ignored there
//! (as in Zhao and others, *Object Detection with a Unified Label Space from Multiple Datasets*, ECCV 2020).

use super::fits::Fitting;
use super::suppress::objects;
use super::views::TrainingView;
use crate::boxes::suppression::Hit;
use crate::{Object, Photo, Rect, Result};
use std::collections::BTreeMap;

/// A first fit takes this share of the last one's examples.
const EXAMPLES_SHARE: f64 = 0.4;
/// A box that scores this much may be an object. It is about half of a usual threshold, since ignoring some background
/// costs less than teaching an object as background.
const MIN_SCORE: f32 = 0.2;

/// The views of `fitting`, in which the likely objects of unlabelled classes are ignored.
pub fn ignoring_unlabelled_objects(
    fitting: &Fitting<'_>,
    photos: &[Photo],
    classes: &[String],
) -> Result<Vec<TrainingView>> {
    // Classes that the same views lack share one fit.
    let mut classes_lacking = BTreeMap::<Vec<bool>, Vec<usize>>::new();
    for class in 0..classes.len() {
        let is_lacking: Vec<bool> = fitting.views.iter().map(|view| view.unlabelled_classes.contains(&class)).collect();
        if is_lacking.contains(&true) {
            classes_lacking.entry(is_lacking).or_default().push(class);
        }
    }

    let mut photos = photos.to_vec();
    for (is_lacking, lacking) in classes_lacking {
        let held_out = fit_without_background(fitting, &is_lacking)?;
        let plain = fitting.views.iter().zip(is_lacking).filter(|(view, _)| view.is_plain);
        for ((view, _), by_class) in plain.zip(held_out).filter(|((_, is_lacking), _)| *is_lacking) {
            let photo = &mut photos[view.source];
            for &class in &lacking {
                let likely = by_class[class].iter().filter(|hit| hit.score >= MIN_SCORE);
                let mut rects: Vec<Rect> = likely.map(|hit| view.in_photo(hit.rect)).collect();
                rects.retain(|&rect| !photo.can_judge(&classes[class], rect));
                photo.objects.extend(rects.into_iter().map(|rect| Object::new(None, rect).ignored(true)));
            }
        }
    }
    Ok(fitting.views.iter().map(|view| view.clone().labelled(&photos[view.source], classes)).collect())
}

/// The held-out hits of a fit that takes only the objects of the views that are `lacking`, and none of their background.
fn fit_without_background(fitting: &Fitting<'_>, is_lacking: &[bool]) -> Result<Vec<Vec<Vec<Hit>>>> {
    let mut views = fitting.views.to_vec();
    for (view, _) in views.iter_mut().zip(is_lacking).filter(|(_, is_lacking)| **is_lacking) {
        let [width, height] = view.size.map(|side| side as f64);
        view.ignored.push([0.0, 0.0, width, height].into());
    }
    let examples = EXAMPLES_SHARE * fitting.examples;
    let held_out = Fitting { views: &views, examples, monitor: fitting.monitor.muted(), ..*fitting }.run()?.held_out;
    Ok(held_out.iter().map(|boxes| objects(boxes, fitting.overlap)).collect())
}
