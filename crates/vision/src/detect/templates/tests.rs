//! Mining, looked at directly.

use super::context::Context;
use super::examples::{Example, MinedExamples, Place, TemplateInTraining};
use super::mine::{self, BACKGROUND_OVERLAP};
use super::scanner::{Scanner, TemplateId};
use super::start::Job;
use super::{fit, gather};
use crate::detect::{DetectorParams, Mirror};
use crate::features::{Cost, Features, Handcrafted};
use crate::template::Shape;
use crate::{Image, Object, Photo, Rect, Result};
use polycone_learn::Monitor;

const SIZE: [usize; 2] = [240, 100];
const LABELLED: Rect = Rect { x: 16.0, y: 24.0, w: 48.0, h: 48.0 };
const IGNORED: Rect = Rect { x: 96.0, ..LABELLED };
const UNLABELLED: Rect = Rect { x: 176.0, ..LABELLED };

fn discs(rects: &[Rect], seed: u64) -> Image {
    let mut rng = fastrand::Rng::with_seed(seed);
    let pixel = |at: usize| {
        let is_in = |rect: &Rect| {
            let [x, y] = rect.centre();
            ((at % SIZE[0]) as f64 - x).hypot((at / SIZE[0]) as f64 - y) < rect.w / 2.0
        };
        rng.u8(..40) + if rects.iter().any(is_in) { 200 } else { 20 }
    };
    Image::new(SIZE[0], SIZE[1], 1, &Vec::from_iter((0..SIZE[0] * SIZE[1]).map(pixel))).unwrap()
}

/// Each photo has a labelled disc and an ignored one. The first also has one that nobody labelled.
fn photos() -> (Vec<Photo>, Vec<Image>) {
    let objects = vec![Object::new(None, LABELLED), Object::new(None, IGNORED).ignored(true)];
    let drawn = |k: u64| if k == 0 { &[LABELLED, IGNORED, UNLABELLED][..] } else { &[LABELLED, IGNORED] };
    (0..6).map(|k| (Photo::new(k.to_string(), SIZE, objects.clone()), discs(drawn(k), k))).unzip()
}

fn rect_of(context: Context<'_>, template: &TemplateInTraining, example: &Example) -> Rect {
    let grids = context.plan.grids(&context.pyramids.images[example.place.image]);
    template.shape.rect(&grids[example.place.level], example.place.corner).clipped(SIZE)
}

#[test]
fn mining_frames_the_objects_and_finds_the_hardest_new_background() {
    let (photos, images) = photos();
    let params = DetectorParams::default();
    let job = Job::new(&params, &photos, &images, Monitor::default());
    let (training_images, plan) = job.lay_out(Some(8), Cost::Low, true).unwrap();
    let check = |context: Context<'_>, mut templates: Vec<TemplateInTraining>| {
        gather::start(context, &mut templates, || false)?;
        let weights = fit::weights(context, &templates[0], &|_| true, 0.03, 0.1)?.unwrap().weights;
        let compiled = (templates[0].id, templates[0].with(weights, Default::default()));
        let scanner = Scanner::new([compiled].into_iter(), params.method, context.mirror.to_vec());
        let mine = |templates: &[TemplateInTraining]| -> Result<MinedExamples> {
            let all = [0, 1, 2, 3, 4, 5];
            Ok(mine::visit(context, templates, &all, 3, |miner| Ok(miner.hard_examples(&scanner, -5.0)))?.remove(0))
        };
        let mined = mine(&templates)?;
        let rect = |example: &Example| rect_of(context, &templates[0], example);

        assert_eq!(mined.positives.len(), 6);
        assert!(mined.positives.iter().all(|example| rect(example).iou(LABELLED) > 0.6));
        assert_eq!(mined.negatives.len(), 6 * 3);
        for negative in mined.negatives.iter().map(rect) {
            assert!(negative.iou(LABELLED) < BACKGROUND_OVERLAP && negative.shared(IGNORED) <= 0.5 * negative.area());
        }
        let hardest = mined.negatives.iter().max_by(|a, b| a.score.total_cmp(&b.score)).unwrap();
        assert_eq!(context.pyramids.images[hardest.place.image].source, 0);
        assert!(rect(hardest).iou(UNLABELLED) > 0.6);

        let places: Vec<Place> = mined.negatives.iter().map(|example| example.place).collect();
        templates[0].add_negatives(mined.negatives);
        assert!(mine(&templates)?.negatives.iter().all(|example| !places.contains(&example.place)));
        Ok(())
    };
    job.prepare(training_images, &plan, &Handcrafted::new(Features::Hog, 8), check).unwrap();
}

#[test]
fn a_full_cache_keeps_its_support_vectors_and_then_the_highest_scores() {
    let id = TemplateId { class: 0, component: 0 };
    let mut template = TemplateInTraining::new(id, Shape::filled([2.0; 2]), Mirror::None, 3);
    let place = |image: usize| Place { image, level: 0, corner: [0; 2], flipped: false };
    let negative = |image: usize| Example::new(place(image), Vec::new(), image as f32);
    template.add_negatives(vec![Example { alpha: 1.0, ..negative(0) }]);
    template.add_negatives([1, 4, 4, 2, 3].map(negative).to_vec());
    assert_eq!(Vec::from_iter(template.negatives.iter().map(|example| example.place.image)), [0, 4, 3]);
    assert!(template.holds(place(3)) && !template.holds(place(2)));
}
