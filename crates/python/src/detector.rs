//! Detectors over files and arrays.

use crate::work::{Failure, Outcome, run};
use crate::{Model, settings};
use numpy::{PyReadonlyArray3, PyUntypedArrayMethods};
use polycone::io::{self, DatasetOptions, Model as Inner};
use polycone::vision::{DetectOptions, DetectorParams, Image, ImageSource, Object, Photo};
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
            Borrowed::File(path) => io::read_image(path).map_err(|error| polycone::Error::External(error.into())),
        }
    }
}

struct Pictures<'a>(Vec<Borrowed<'a>>);

impl ImageSource for Pictures<'_> {
    fn image(&self, index: usize) -> polycone::Result<Image> {
        self.0[index].image()
    }
}

#[pyfunction]
pub fn fit_dataset(
    py: Python<'_>,
    path: PathBuf,
    split: Option<String>,
    classes: Vec<String>,
    negatives: Vec<PathBuf>,
    params: &str,
    threads: usize,
) -> Outcome<(Model, Vec<String>)> {
    let (params, mut options) = (settings::<DetectorParams>(params)?, DatasetOptions::default());
    options.split = split;
    run(py, threads, |monitor| {
        let mut dataset = options.open(path, monitor)?;
        dataset.select_classes(&classes, monitor)?;
        negatives.iter().try_for_each(|folder| dataset.add_backgrounds(folder))?;
        Ok(Model(params.fit(dataset.photos(), &dataset, monitor)?.into()))
    })
}

/// A box's label, its place, and whether it is ignored.
type Labelled = (Option<String>, [f64; 4], bool);

#[pyfunction]
pub fn fit_images(
    py: Python<'_>,
    images: Vec<Picture<'_>>,
    boxes: Vec<Vec<Labelled>>,
    params: &str,
    threads: usize,
) -> Outcome<(Model, Vec<String>)> {
    let (params, pictures) =
        (settings::<DetectorParams>(params)?, Pictures(images.iter().map(Picture::borrowed).collect::<Outcome<_>>()?));
    run(py, threads, |monitor| {
        let photo = |(k, (picture, boxes)): (usize, (&Borrowed<'_>, Vec<Labelled>))| {
            monitor.check()?;
            let name =
                if let Borrowed::File(path) = picture { path.display().to_string() } else { format!("images[{k}]") };
            let objects = boxes.into_iter().map(|(label, rect, ignore)| Object::new(label, rect).ignored(ignore));
            Ok(Photo::new(name, picture.image()?.size(), objects.collect()))
        };
        let photos = pictures.0.par_iter().zip(boxes).enumerate().map(photo).collect::<polycone::Result<Vec<_>>>()?;
        Ok(Model(params.fit(&photos, &pictures, monitor)?.into()))
    })
}

#[pyfunction]
pub fn detect(
    py: Python<'_>,
    model: &Model,
    image: Picture<'_>,
    options: &str,
    threads: usize,
) -> Outcome<Vec<(String, [f64; 4], f64)>> {
    let Inner::Detector(detector) = &model.0 else { return Err(Failure::value("the model is not a detector")) };
    let (options, image) = (settings::<DetectOptions>(options)?, image.borrowed()?);
    let (found, _) = run(py, threads, |monitor| Ok(detector.detect(&image.image()?, &options, monitor)?))?;
    Ok(found.into_iter().map(|detection| (detection.label, detection.rect.into(), detection.score)).collect())
}
