//! The start of training: the first examples, what they say about mirroring and components, and the boxes left out.

use super::context::Context;
use super::examples::{TemplateInTraining, objects_used, same_class};
use super::{mine, sides};
use crate::detect::{Grouping, Mirror};
use crate::{BoxFlaw, Note, Object, Result};
use polycone_learn::{Stage, require};

/// About how many negatives each template starts with.
const RANDOM_NEGATIVES: usize = 1500;

/// Gives the `templates` their first examples, and drops those that get none. Once it `is_late`, it stops as soon as
/// every class has some. Returns the number of training images that were read.
pub fn start(
    context: Context<'_>,
    templates: &mut Vec<TemplateInTraining>,
    is_late: impl Fn() -> bool,
) -> Result<usize> {
    let images_read = read_first_examples(context, templates, is_late)?;
    report_unused_boxes(context, templates, images_read);
    settle_mirroring(templates, context.mirror);
    if context.params.grouping() == Grouping::Appearance {
        for class in templates.chunk_by_mut(same_class).filter(|class| !class[0].positives.is_empty()) {
            sides::spread_by_appearance(class, context.params.seed, context.monitor)?;
        }
    }
    templates.retain(|template| !template.positives.is_empty());
    require!(!templates.is_empty(), Data, "no box could be matched by a window; choose another window, or none");

    for template in templates {
        let positives = std::mem::take(&mut template.positives);
        template.positives = template.with_reflections(positives, context.mirror);
        if template.negatives.is_empty() {
            context.monitor.notify(Note::NoBackground { class: context.plan.classes[template.id.class].name.clone() });
            template.add_negatives(template.scrambled_positives(context.mirror.len(), context.params.seed));
        }
    }
    Ok(images_read)
}

fn read_first_examples(
    context: Context<'_>,
    templates: &mut [TemplateInTraining],
    is_late: impl Fn() -> bool,
) -> Result<usize> {
    let image_count = context.intake.iter().copied().max().unwrap_or(0);
    let progress = context.monitor.begin(Stage::ReadingPhotos, image_count);
    let quota = RANDOM_NEGATIVES.div_ceil(image_count);
    let mut images_read = 0;
    for batch in Vec::from_iter(0..image_count).chunks(mine::BATCH) {
        let mined = mine::visit(context, templates, batch, quota, |miner| {
            progress.step()?;
            Ok(miner.first_examples())
        })?;
        for (template, mined) in templates.iter_mut().zip(mined) {
            template.positives.extend(mined.positives);
            template.add_negatives(mined.negatives);
        }
        images_read += batch.len();
        if is_late() && every_class_has_examples(templates) {
            break;
        }
    }
    Ok(images_read)
}

fn every_class_has_examples(templates: &[TemplateInTraining]) -> bool {
    templates.chunk_by(same_class).all(|class| !class[0].positives.is_empty() && !class[0].negatives.is_empty())
}

fn settle_mirroring(templates: &mut [TemplateInTraining], mirror: &[usize]) {
    let handed = sides::handed_classes(templates, mirror);
    for template in templates.iter_mut().filter(|template| !template.positives.is_empty()) {
        if template.mirror == Mirror::Auto {
            template.mirror = if handed.contains(&template.id.class) {
                Mirror::None
            } else if sides::is_lopsided(template, mirror) {
                Mirror::Pair
            } else {
                Mirror::Symmetric
            };
        }
        if template.mirror == Mirror::Pair {
            sides::align(template, mirror);
        }
    }
}

/// Names each box that gave no positive although there was room for it, in the order of the user's photos.
fn report_unused_boxes(context: Context<'_>, templates: &[TemplateInTraining], images_read: usize) {
    let used = objects_used(templates);
    let images = &context.pyramids.images;
    let mut originals: Vec<usize> = (0..images.len()).filter(|&index| images[index].is_original()).collect();
    originals.sort_by_key(|&index| images[index].source);
    for index in originals {
        let photo = &images[index].photo;
        for (position, object) in photo.objects.iter().enumerate() {
            if !object.ignore
                && !used.contains(&(index, position))
                && let Some(reason) = why_unused(context, index, object, index < images_read)
            {
                let class = object.class().into();
                context.monitor.notify(Note::BoxUnused { photo: photo.name.clone(), class, rect: object.rect, reason });
            }
        }
    }
    for (class, &intake) in context.plan.classes.iter().zip(context.intake) {
        if intake < images.len() {
            context.monitor.notify(Note::BoxesLeftOut { class: class.name.clone(), boxes: class.boxes });
        }
    }
}

/// `None` if nothing is wrong with the box, and it was never tried.
fn why_unused(context: Context<'_>, image: usize, object: &Object, was_read: bool) -> Option<BoxFlaw> {
    let size = context.pyramids.images[image].photo.size;
    if let Some(flaw) = object.flaw(size) {
        return Some(flaw);
    }
    let Some(class) = context.plan.classes.iter().position(|class| class.name == object.class()) else {
        return Some(BoxFlaw::TooSmall);
    };
    if !was_read || image >= context.intake[class] {
        None
    } else if object.rect.shorter() < context.plan.classes[class].smallest_in(size) {
        Some(BoxFlaw::SmallerThanTheOthers)
    } else {
        Some(BoxFlaw::OddShape)
    }
}
