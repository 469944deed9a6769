//! Models of photos, over files and arrays.

use crate::work::{Failure, Fitted, Outcome, run};
use crate::{Model, settings};
use numpy::{PyArray1, PyReadonlyArray3, PyUntypedArrayMethods};
use polycone::Monitor;
use polycone::io::{self, DatasetOptions, Model as Inner};
use polycone::vision::{DetectOptions, DetectorParams, Image, ImageSource, LocalizerParams, Object, Photo, PoseParams};
use pyo3::prelude::*;
use rayon::prelude::*;
use std::path::PathBuf;

#[derive(FromPyObject)]
pub enum Picture<'py> {
    Pixels(PyReadonlyArray3<'py, u8>),
    File(PathBuf),
}

/// A picture that can go to another thread. It is decoded each time that it is needed.
enum Borrowed<'a> {
    Pixels(&'a [u8], [usize; 3]),
    File(&'a PathBuf),
}

impl Picture<'_> {
    fn borrowed(&self) -> Outcome<Borrowed<'_>> {
        match self {
            Picture::Pixels(array) if array.is_c_contiguous() => Ok(Borrowed::Pixels(
                array.as_slice().map_err(Failure::value)?,
                [0, 1, 2].map(|axis| array.shape()[axis]),
            )),
            Picture::Pixels(_) => Err(Failure::value("an image's array must be C-ordered")),
            Picture::File(path) => Ok(Borrowed::File(path)),
        }
    }
}

impl Borrowed<'_> {
    fn image(&self) -> polycone::Result<Image> {
        match *self {
            Borrowed::Pixels(bytes, [height, width, channels]) => Image::new(width, height, channels, bytes),
            Borrowed::File(path) => Ok(io::read_image(path)?),
        }
    }
}

struct Pictures<'a>(Vec<Borrowed<'a>>);

impl ImageSource for Pictures<'_> {
    fn image(&self, index: usize) -> polycone::Result<Image> {
        self.0[index].image()
    }
}

/// The kind of model, its settings, the name of its features, and for a pose model a detector to build on.
#[derive(FromPyObject)]
pub struct Recipe(String, String, Option<String>, Option<Py<Model>>);

impl Recipe {
    fn fit(&self, photos: &[Photo], images: &dyn ImageSource, monitor: Monitor<'_>) -> Outcome<Model> {
        let Recipe(kind, json, features, detector) = self;
        Ok(Model(match &kind[..] {
            "localizer" => Inner::Localizer(settings::<LocalizerParams>(json)?.fit(photos, images, monitor)?),
            "pose" => {
                let mut params = settings::<PoseParams>(json)?;
                params.detector.seed = params.seed;
                Inner::Pose(match detector.as_ref().and_then(|model| model.get().0.as_detector()) {
                    Some(detector) => params.fit_parts(detector.clone(), photos, images, monitor)?,
                    None => params.fit(photos, images, monitor)?,
                })
            }
            _ => {
                let mut params = settings::<DetectorParams>(json)?;
                features.iter().try_for_each(|name| io::set_features(&mut params, name))?;
                params.fit(photos, images, monitor)?.into()
            }
        }))
    }
}

impl<'a> Pictures<'a> {
    fn of(images: &'a [Picture<'_>]) -> Outcome<Self> {
        images.iter().map(Picture::borrowed).collect::<Outcome<_>>().map(Self)
    }
}

#[pyfunction]
pub fn fit_dataset(
    py: Python<'_>,
    path: PathBuf,
    split: Option<String>,
    classes: Vec<String>,
    negatives: Vec<PathBuf>,
    recipe: Recipe,
    threads: usize,
) -> Fitted {
    let mut options = DatasetOptions::default();
    options.split = split;
    run(py, threads, |monitor| {
        let mut dataset = options.open(path, monitor)?;
        dataset.select_classes(&classes, monitor)?;
        negatives.iter().try_for_each(|folder| dataset.add_backgrounds(folder))?;
        recipe.fit(dataset.photos(), &dataset, monitor)
    })
}

type Parts = Vec<(String, [f64; 2])>;
/// A box's label, its place, whether it is ignored, and its parts.
type Labelled = (Option<String>, [f64; 4], bool, Parts);
/// A detection's label, place, score and parts.
type Found = (String, [f64; 4], f64, Parts);

#[pyfunction]
pub fn fit_images(
    py: Python<'_>,
    images: Vec<Picture<'_>>,
    boxes: Vec<Vec<Labelled>>,
    recipe: Recipe,
    threads: usize,
) -> Fitted {
    let pictures = Pictures::of(&images)?;
    run(py, threads, |monitor| {
        let photo = |(k, (picture, boxes)): (usize, (&Borrowed<'_>, Vec<Labelled>))| {
            monitor.check()?;
            let name =
                if let Borrowed::File(path) = picture { path.display().to_string() } else { format!("images[{k}]") };
            let objects = boxes.into_iter().map(|(label, rect, ignore, parts)| {
                let mut object = Object::new(label, rect).ignored(ignore);
                object.parts = parts;
                object
            });
            Ok(Photo::new(name, picture.image()?.size(), objects.collect()))
        };
        let photos = pictures.0.par_iter().zip(boxes).enumerate().map(photo).collect::<polycone::Result<Vec<_>>>()?;
        recipe.fit(&photos, &pictures, monitor)
    })
}

#[pyfunction]
pub fn detect(py: Python<'_>, model: &Model, image: Picture<'_>, options: &str, threads: usize) -> Outcome<Vec<Found>> {
    let (options, image) = (settings::<DetectOptions>(options)?, image.borrowed()?);
    let (found, _) = run(py, threads, |monitor| Ok(model.0.detect(&image.image()?, &options, monitor)?))?;
    Ok(found
        .into_iter()
        .map(|detection| (detection.label, detection.rect.into(), detection.score, detection.parts))
        .collect())
}

/// The features of this name; Fisher vectors learn their words from the `images`.
#[pyfunction]
pub fn fit_embedder(py: Python<'_>, name: &str, images: Vec<Picture<'_>>, seed: u64, threads: usize) -> Fitted {
    let pictures = Pictures::of(&images)?;
    run(py, threads, |monitor| {
        Ok(Model(Inner::Embedder(io::open_embedder(name, &pictures, pictures.0.len(), seed, monitor)?)))
    })
}

/// Every image's vector, one after another.
#[pyfunction]
pub fn embed<'py>(
    py: Python<'py>,
    model: &Model,
    images: Vec<Picture<'_>>,
    threads: usize,
) -> Outcome<Bound<'py, PyArray1<f32>>> {
    let (embedder, pictures) = (
        model.0.embedder().ok_or_else(|| Failure::value("the model does not describe photos"))?,
        Pictures::of(&images)?,
    );
    let (values, _) = run(py, threads, |monitor| {
        let mut values = Vec::new();
        for batch in pictures.0.chunks(32) {
            let rows = batch
                .par_iter()
                .map(|picture| monitor.check().and_then(|()| embedder.embed(&picture.image()?, monitor)));
            values.extend(rows.collect::<polycone::Result<Vec<_>>>()?.concat());
        }
        Ok(values)
    })?;
    Ok(PyArray1::from_vec(py, values))
}

/// A classifier of photos as its embedder and a classifier of rows.
#[pyfunction]
pub fn split_photo_classifier(model: &Model) -> Outcome<(Model, Model)> {
    let Inner::PhotoClassifier { classifier, embedder, .. } = &model.0 else {
        return Err(Failure::value("the model is not a classifier of photos"));
    };
    Ok((Model(Inner::Embedder(embedder.clone())), Model(classifier.clone().into())))
}

/// The reverse of [`split_photo_classifier`].
#[pyfunction]
pub fn join_photo_classifier(embedder: &Model, classifier: &Model) -> Outcome<Model> {
    let parts = embedder
        .0
        .embedder()
        .zip(classifier.0.as_classifier())
        .ok_or_else(|| Failure::value("these are not features and a classifier"))?;
    Ok(Model(Inner::photo_classifier(parts.0.clone(), parts.1.clone())))
}
