//! The photos as training sees them: scaled to their cells, cut into tiles, and with mirrored and zoomed copies.

use super::budget::{Budget, grid_size};
use super::describe::{MAX_TILE, PIXELS_PER_CELL};
use super::view_cells::ViewCells;
use crate::features::CellGrid;
use crate::features::tiles::spans;
use crate::masks::patch::out_of_frame;
use crate::{Image, ImageSource, Object, Photo, Rect, Result, copies};
use polycone_learn::regression::FOLDS;
use polycone_learn::rows::gather;
use polycone_learn::{Monitor, require};
use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

/// A photo gives at most this many versions, itself included.
const MAX_VERSIONS: usize = 8;
/// The factors by which zoomed copies are shrunk, and enlarged. New photos often have objects that are further off
/// than any that was labelled.
const SHRINKING: Range<f64> = 0.3..0.9;
const ENLARGING: Range<f64> = 1.1..1.4;
/// A box with less than this share inside a view is ignored there.
const VISIBLE_SHARE: f64 = 0.4;
/// Views without any box are kept up to the number of those with one, or up to this many.
const MIN_BACKGROUNDS: usize = 20;

/// An object in a view.
#[derive(Clone, Copy)]
pub struct Target {
    pub class: usize,
    /// In cells.
    pub rect: Rect,
}

/// A part of a photo, on a grid of cells.
#[derive(Clone)]
pub struct TrainingView {
    /// The position of the photo.
    pub source: usize,
    /// In the photo's pixels.
    region: Rect,
    flipped: bool,
    pub size: [usize; 2],
    /// Whether it is neither mirrored nor zoomed.
    pub is_plain: bool,
    pub fold: usize,
    pub targets: Vec<Target>,
    /// Boxes that are neither objects nor background.
    pub ignored: Vec<Rect>,
    /// The classes that its photo does not label.
    pub unlabelled_classes: Vec<usize>,
}

impl TrainingView {
    fn new(source: usize, region: Rect, size: [usize; 2]) -> Self {
        Self {
            source,
            region,
            flipped: false,
            size,
            is_plain: true,
            fold: 0,
            targets: Vec::new(),
            ignored: Vec::new(),
            unlabelled_classes: Vec::new(),
        }
    }

    /// With the boxes of `photo`, which is its source.
    pub fn labelled(mut self, photo: &Photo, classes: &[String]) -> Self {
        self.targets.clear();
        self.ignored.clear();
        self.unlabelled_classes = (0..classes.len()).filter(|&class| !photo.labels(&classes[class])).collect();
        let across = self.size[0] as f64 / self.region.w;
        let down = self.size[1] as f64 / self.region.h;
        for object in &photo.objects {
            let Rect { x, y, w, h } = object.rect;
            let left = if self.flipped { self.region.x + self.region.w - x - w } else { x - self.region.x };
            let whole = Rect { x: left * across, y: (y - self.region.y) * down, w: w * across, h: h * down };
            let rect = whole.clipped(self.size);
            let is_visible = rect.area() >= VISIBLE_SHARE * whole.area();
            match classes.iter().position(|class| class == object.class()) {
                Some(class) if is_visible && !object.ignore => self.targets.push(Target { class, rect }),
                _ if rect.area() > 0.0 => self.ignored.push(rect),
                _ => {}
            }
        }
        self
    }

    /// Shrinking keeps the region and takes fewer cells; enlarging keeps the cells and takes a part of the region.
    fn zoomed(mut self, factor: f64, rng: &mut fastrand::Rng) -> Self {
        if factor < 1.0 {
            self.size = self.size.map(|side| (side as f64 * factor).ceil() as usize);
            return self;
        }
        let Rect { x, y, w, h } = self.region;
        let spare = 1.0 - 1.0 / factor;
        self.region = Rect { x: x + rng.f64() * spare * w, y: y + rng.f64() * spare * h, w: w / factor, h: h / factor };
        self
    }

    /// With its `cells`.
    pub fn with_cells(&self, cells: CellGrid<i8>) -> ViewCells {
        ViewCells { source: self.source, frame: self.region, is_flipped: self.flipped, is_plain: self.is_plain, cells }
    }

    /// Whether it is the mirror image of a plain view.
    pub fn mirrors(&self, plain: &Self) -> bool {
        self.flipped && (self.source, self.region, self.size) == (plain.source, plain.region, plain.size)
    }

    pub fn cells(&self) -> usize {
        self.size[0] * self.size[1]
    }

    pub fn pixels(&self, photos: &[Photo], images: &dyn ImageSource) -> Result<Image> {
        let Photo { name, size, .. } = &photos[self.source];
        let image = images.image(self.source)?;
        let found = image.size();
        require!(found == *size, Data, "{name}: the image is {found:?} but its labels are for {size:?}");
        let part = image.resized_part(self.region, self.size.map(|side| side * PIXELS_PER_CELL));
        Ok(if self.flipped { part.mirrored() } else { part })
    }

    /// Where a box of a plain view lies in the photo.
    pub fn in_photo(&self, rect: Rect) -> Rect {
        out_of_frame(rect, self.region, self.size)
    }

    /// The target that `rect` overlaps most, and by how much.
    pub fn nearest(&self, rect: Rect) -> Option<(Target, f64)> {
        self.targets.iter().map(|&target| (target, target.rect.iou(rect))).max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// Whether most of `rect` lies in an ignored box.
    pub fn hides(&self, rect: Rect) -> bool {
        self.ignored.iter().any(|ignored| ignored.shared(rect) > 0.5 * rect.area())
    }

    /// As a photo of its own, whose pixels are its cells.
    pub fn as_photo(&self, classes: &[String]) -> Photo {
        let objects = self.targets.iter().map(|target| Object::new(Some(classes[target.class].clone()), target.rect));
        let ignored = self.ignored.iter().map(|&rect| Object::new(None, rect).ignored(true));
        let unlabelled_classes = gather(classes, &self.unlabelled_classes);
        Photo { unlabelled_classes, ..Photo::new("", self.size, objects.chain(ignored).collect()) }
    }
}

/// What decides the views.
pub struct ViewPlan<'a> {
    pub photos: &'a [Photo],
    pub classes: &'a [String],
    pub cells_per_photo: f64,
    pub may_mirror: bool,
    pub budget: &'a Budget,
    pub seed: u64,
}

impl ViewPlan<'_> {
    /// The plain views and then the copies, in an order in which any first part is a fair sample.
    pub fn views(&self) -> Vec<TrainingView> {
        let mut rng = fastrand::Rng::with_seed(self.seed);
        let mut plain: Vec<TrainingView> = (0..self.photos.len()).flat_map(|source| self.tiles(source)).collect();
        if self.budget.is_steady {
            plain.sort_by_cached_key(|view| self.steady_seed(view, 0));
        } else {
            rng.shuffle(&mut plain);
        }
        let mut views = self.with_classes_in_turn(plain);

        let originals: Vec<TrainingView> = views.iter().filter(|view| !view.targets.is_empty()).cloned().collect();
        let wanted = self.budget.views.saturating_sub(originals.len());
        let copies = (1..MAX_VERSIONS).flat_map(|version| originals.iter().map(move |view| (version, view)));
        for (version, view) in copies.take(wanted) {
            if self.budget.is_steady {
                rng.seed(self.steady_seed(view, version));
            }
            views.push(self.copy(view, version, &mut rng));
        }
        views
    }

    /// One that does not depend on any other photo.
    fn steady_seed(&self, view: &TrainingView, version: usize) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.photos[view.source].name, view.region.to_bits(), version).hash(&mut hasher);
        hasher.finish()
    }

    fn tiles(&self, source: usize) -> Vec<TrainingView> {
        let photo = &self.photos[source];
        let grid = grid_size(photo.size, self.cells_per_photo);
        let in_pixels = |axis: usize, cells: usize| (cells * photo.size[axis]) as f64 / grid[axis] as f64;
        let mut tiles = Vec::new();
        for down in spans(grid[1], MAX_TILE).map(|span| span.with_context) {
            for across in spans(grid[0], MAX_TILE).map(|span| span.with_context) {
                let [x, w] = [across.start, across.len()].map(|cells| in_pixels(0, cells));
                let [y, h] = [down.start, down.len()].map(|cells| in_pixels(1, cells));
                let tile = TrainingView::new(source, Rect { x, y, w, h }, [across.len(), down.len()]);
                tiles.push(tile.labelled(photo, self.classes));
            }
        }
        tiles
    }

    /// Each view counts for its rarest class, or for the background, and those take turns.
    fn with_classes_in_turn(&self, views: Vec<TrainingView>) -> Vec<TrainingView> {
        let counts = class_counts(&views, self.classes.len());
        let with_boxes = views.iter().filter(|view| !view.targets.is_empty()).count();
        let mut turns_taken: HashMap<Option<usize>, usize> = HashMap::new();
        let mut queue = Vec::new();
        for view in views {
            let class = rarest_class(&view, &counts);
            let turn = turns_taken.entry(class).or_default();
            match class {
                Some(_) => queue.push((*turn, view)),
                // The background sits out every other turn.
                None if *turn < with_boxes.max(MIN_BACKGROUNDS) => queue.push((2 * *turn + 1, view)),
                None => {}
            }
            *turn += 1;
        }
        queue.sort_by_key(|&(turn, _)| turn);
        queue.into_iter().map(|(_, view)| view).collect()
    }

    /// Version 1 is the mirror image where that is allowed. The others are zoomed, and every other one mirrored.
    fn copy(&self, view: &TrainingView, version: usize, rng: &mut fastrand::Rng) -> TrainingView {
        let mut copy = TrainingView { is_plain: false, flipped: self.may_mirror && version % 2 == 1, ..view.clone() };
        if version > 1 || !self.may_mirror {
            let range = if rng.bool() { SHRINKING } else { ENLARGING };
            copy = copy.zoomed(range.start * (range.end / range.start).powf(rng.f64()), rng);
        }
        copy.labelled(&self.photos[view.source], self.classes)
    }
}

/// How many of the first views have no more than so many cells together.
pub fn views_within(views: &[TrainingView], max_cells: usize) -> usize {
    let mut cells = 0;
    let has_room = |view: &&TrainingView| {
        cells += view.cells();
        cells <= max_cells
    };
    views.iter().take_while(has_room).count()
}

/// The targets of each class.
pub fn class_counts<'a>(views: impl IntoIterator<Item = &'a TrainingView>, classes: usize) -> Vec<usize> {
    let mut counts = vec![0; classes];
    for target in views.into_iter().flat_map(|view| &view.targets) {
        counts[target.class] += 1;
    }
    counts
}

fn rarest_class(view: &TrainingView, counts: &[usize]) -> Option<usize> {
    view.targets.iter().map(|target| target.class).min_by_key(|&class| (counts[class], class))
}

/// Keeps the views of a photo and of its copies in one fold, and spreads each class over the folds.
pub fn deal_folds(views: &mut [TrainingView], images: &dyn ImageSource, monitor: Monitor<'_>) -> Result<()> {
    let sources = Vec::from_iter(BTreeSet::from_iter(views.iter().map(|view| view.source)));
    let groups = copies::groups(&sources, images, monitor)?;
    let classes = views.iter().flat_map(|view| &view.targets).map(|target| target.class + 1).max().unwrap_or(0);
    let counts = class_counts(views.iter().filter(|view| view.is_plain), classes);
    let mut turns_taken: HashMap<Option<usize>, usize> = HashMap::new();
    let mut fold_of_group: HashMap<usize, usize> = HashMap::new();
    for view in views {
        let class = rarest_class(view, &counts);
        let group = groups.first(sources.partition_point(|&source| source < view.source));
        view.fold = *fold_of_group.entry(group).or_insert_with(|| {
            let turn = turns_taken.entry(class).or_insert(class.unwrap_or(0));
            *turn += 1;
            *turn % FOLDS
        });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::detect::Effort;

    /// A dark photo with one bright box.
    fn photo_with_box(size: [usize; 2], rect: Rect) -> (Photo, Image) {
        let is_inside = |at: usize| rect.shared([(at % size[0]) as f64, (at / size[0]) as f64, 1.0, 1.0].into()) > 0.5;
        let bytes: Vec<u8> = (0..size[0] * size[1]).map(|at| 255 * u8::from(is_inside(at))).collect();
        (Photo::new("", size, vec![Object::new(None, rect)]), Image::new(size[0], size[1], 1, &bytes).unwrap())
    }

    #[test]
    fn every_tile_and_copy_has_its_box_where_the_object_is() {
        let (photo, image) = photo_with_box([900, 300], [390.0, 100.0, 60.0, 80.0].into());
        let photos = [photo];
        let classes = ["object".to_string()];
        let budget = Budget::of(Effort::Normal);
        let plan =
            ViewPlan { photos: &photos, classes: &classes, cells_per_photo: 2700.0, may_mirror: true, budget, seed: 0 };
        let views = plan.views();
        assert_eq!(views.iter().filter(|view| view.is_plain).count(), 2);
        assert!(views.iter().any(|view| view.flipped) && views.len() >= MAX_VERSIONS);

        for view in views.iter().filter(|view| !view.targets.is_empty()) {
            let pixels = view.pixels(&photos, &vec![image.clone()]).unwrap();
            let [width, height] = pixels.size();
            let all = (0..width * height).map(|at| [at % width, at / width]);
            let bright = all.filter(|&[x, y]| pixels.pixel(x, y)[0] > 127);
            let seen = Rect::bounding(bright.map(|place| place.map(|at| at as f64 / PIXELS_PER_CELL as f64))).unwrap();
            assert!(seen.iou(view.targets[0].rect) > 0.9, "{seen:?} and {:?}", view.targets[0].rect);
        }
    }
}
