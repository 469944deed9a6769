//! Models of photos, over files and arrays.

use crate::failure::{Failure, Outcome};
use crate::masks::{Drawn, Packed, unpack};
use crate::tasks::Recipe;
use crate::work::{Fitted, Notes, run};
use crate::{Model, settings, to_json};
use numpy::{PyArray1, PyReadonlyArray3, PyUntypedArrayMethods};
use polycone::io::{self, Model as Inner};
use polycone::tasks::{Detect, draw_with_counts};
use polycone::vision::{Detection, Image, ImageSource, Object, Photo};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use rayon::prelude::*;
use std::path::PathBuf;

/// Enough to keep the threads busy, and few enough that their rows cost little memory before they are joined.
const IMAGES_AT_ONCE: usize = 32;

#[derive(FromPyObject)]
pub enum Picture<'py> {
    Pixels(PyReadonlyArray3<'py, u8>),
    Deep(PyReadonlyArray3<'py, u16>),
    /// The content of a file.
    Encoded(Bound<'py, PyBytes>),
    File(PathBuf),
}

/// A picture that can go to another thread. It is decoded each time that it is needed.
pub enum Borrowed<'a> {
    Pixels(&'a [u8], [usize; 3]),
    Deep(&'a [u16], [usize; 3]),
    Encoded(&'a [u8]),
    File(&'a PathBuf),
}

fn samples<'a, T: numpy::Element>(array: &'a PyReadonlyArray3<'_, T>) -> Outcome<(&'a [T], [usize; 3])> {
    if !array.is_c_contiguous() {
        return Err(Failure::value("an image's array must be C-ordered"));
    }
    Ok((array.as_slice().map_err(Failure::value)?, [0, 1, 2].map(|axis| array.shape()[axis])))
}

impl Picture<'_> {
    pub fn borrowed(&self) -> Outcome<Borrowed<'_>> {
        match self {
            Picture::Pixels(array) => samples(array).map(|(bytes, shape)| Borrowed::Pixels(bytes, shape)),
            Picture::Deep(array) => samples(array).map(|(values, shape)| Borrowed::Deep(values, shape)),
            Picture::Encoded(bytes) => Ok(Borrowed::Encoded(bytes.as_bytes())),
            Picture::File(path) => Ok(Borrowed::File(path)),
        }
    }
}

impl Borrowed<'_> {
    pub fn image(&self) -> polycone::Result<Image> {
        match *self {
            Borrowed::Pixels(bytes, [height, width, channels]) => Image::new(width, height, channels, bytes),
            Borrowed::Deep(values, [height, width, channels]) => Image::from_16_bits(width, height, channels, values),
            Borrowed::Encoded(bytes) => Ok(io::decode_image(bytes, "the image's bytes")?),
            Borrowed::File(path) => Ok(io::read_image(path)?),
        }
    }
}

pub struct Pictures<'a>(Vec<Borrowed<'a>>);

impl ImageSource for Pictures<'_> {
    fn image(&self, index: usize) -> polycone::Result<Image> {
        self.0[index].image()
    }
}

impl<'a> Pictures<'a> {
    pub fn of(images: &'a [Picture<'_>]) -> Outcome<Self> {
        images.iter().map(Picture::borrowed).collect::<Outcome<_>>().map(Self)
    }
}

type Parts = Vec<(String, [f64; 2])>;
/// A box's label, its place, whether it is ignored, its parts and its outline.
type Labelled<'py> = (Option<String>, [f64; 4], bool, Parts, Option<Drawn<'py>>);
/// A detection's label, place, score and parts, whether it is unknown, its mask and its track.
type Found = (String, [f64; 4], f64, Parts, bool, Option<Packed>, Option<usize>);

#[pyfunction]
pub fn fit_images(
    py: Python<'_>,
    images: Vec<Picture<'_>>,
    boxes: Vec<Vec<Labelled<'_>>>,
    recipe: Recipe,
    threads: usize,
) -> Fitted {
    let pictures = Pictures::of(&images)?;
    let recipe = recipe.build()?;
    let object = |(label, rect, ignore, parts, outline): Labelled<'_>| {
        let mut object = Object::new(label, rect).ignored(ignore).outlined(outline.map(Into::into));
        object.parts = parts;
        object
    };
    let boxes = Vec::from_iter(boxes.into_iter().map(|own| Vec::from_iter(own.into_iter().map(object))));
    run(py, threads, |monitor| {
        let photo = |(k, (picture, objects)): (usize, (&Borrowed<'_>, Vec<Object>))| {
            monitor.check()?;
            let name =
                if let Borrowed::File(path) = picture { path.display().to_string() } else { format!("images[{k}]") };
            Ok(Photo::new(name, picture.image()?.size(), objects))
        };
        let photos = pictures.0.par_iter().zip(boxes).enumerate().map(photo).collect::<polycone::Result<Vec<_>>>()?;
        Ok(recipe.fit_photos(&photos, &pictures, monitor)?.into())
    })
}

/// Gives what was found, as JSON.
#[pyfunction]
pub fn detect(
    py: Python<'_>,
    model: &Model,
    image: Picture<'_>,
    job: &str,
    threads: usize,
) -> Outcome<(String, Notes)> {
    let job: Detect = settings(job)?;
    let image = image.borrowed()?;
    run(py, threads, |monitor| to_json(&model.0.detect_in_image(&job, &image.image()?, monitor)?))
}

/// The image with the boxes and any counts on it, as RGB bytes, and its width and height.
#[pyfunction]
pub fn draw(
    image: Picture<'_>,
    boxes: Vec<Found>,
    classes: Vec<String>,
    tally: &str,
) -> Outcome<(Vec<u8>, [usize; 2])> {
    let detection = |(label, rect, score, parts, is_unknown, mask, track): Found| {
        let mut detection = Detection::new(label, rect, score);
        detection.parts = parts;
        detection.track = track;
        detection.mask = mask.as_ref().map(unpack).transpose()?;
        Ok(if is_unknown { detection.into_unknown() } else { detection })
    };
    let boxes: Vec<Detection> = boxes.into_iter().map(detection).collect::<Outcome<_>>()?;
    let drawing =
        draw_with_counts(&image.borrowed()?.image()?, &boxes, &classes, settings::<Option<_>>(tally)?.as_ref());
    Ok((drawing.to_rgb(), drawing.size()))
}

/// The features of this name, fitted to the `images`. Without a name they are chosen for images of these `classes`.
#[pyfunction]
pub fn fit_embedder(
    py: Python<'_>,
    name: Option<&str>,
    images: Vec<Picture<'_>>,
    classes: Vec<usize>,
    seed: u64,
    threads: usize,
) -> Fitted {
    if name.is_none() && classes.len() != images.len() {
        return Err(Failure::value(format!("there are {} images but {} labels", images.len(), classes.len())));
    }
    let pictures = Pictures::of(&images)?;
    run(py, threads, |monitor| {
        let embedder = match name {
            Some(name) => io::open_embedder(name, &pictures, pictures.0.len(), seed, monitor)?,
            None => io::choose_embedder(&classes, &pictures, seed, monitor)?,
        };
        Ok(Model::from(Inner::Embedder(embedder)))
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
    let embedder = model.inner().embedder().ok_or_else(|| Failure::value("the model does not describe photos"))?;
    let pictures = Pictures::of(&images)?;
    let (values, _) = run(py, threads, |monitor| {
        let mut values = Vec::new();
        for batch in pictures.0.chunks(IMAGES_AT_ONCE) {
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
    let Inner::PhotoClassifier { classifier, embedder, .. } = model.inner() else {
        return Err(Failure::value("the model is not a classifier of photos"));
    };
    Ok((Model::from(Inner::Embedder(embedder.clone())), Inner::from(classifier.clone()).into()))
}

/// The reverse of [`split_photo_classifier`].
#[pyfunction]
pub fn join_photo_classifier(embedder: &Model, classifier: &Model) -> Outcome<Model> {
    let (Some(embedder), Some(classifier)) = (embedder.inner().embedder(), classifier.inner().as_classifier()) else {
        return Err(Failure::value("these are not features and a classifier"));
    };
    Ok(Inner::photo_classifier(embedder.clone(), classifier.clone()).into())
}
