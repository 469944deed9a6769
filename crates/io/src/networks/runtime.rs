//! Running a network with rten: preprocessing, tiles, and outputs.

use super::architectures::{self, Positions};
use polycone_vision::Image;
use polycone_vision::image::View;
use rten::{Dimension, Model, NodeId, RunOptions, ThreadPool, Value};
use std::sync::Arc;

/// ImageNet's statistics, which every backbone here was trained with.
const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];
/// Large images go through in tiles, which overlap by this many cells.
const OVERLAP: usize = 3;

type Ran<T> = Result<T, String>;

pub struct Runtime {
    model: Model,
    cells: NodeId,
    embedding: NodeId,
    positions: Option<Positions>,
    resize: usize,
    crop: [usize; 2],
    /// `Err` says why it cannot be a feature map.
    pub stride: Ran<usize>,
}

impl Runtime {
    /// From the content of a safetensors or an ONNX file.
    pub fn new(bytes: Vec<u8>) -> Ran<Self> {
        let load = |onnx| Model::load(onnx).map_err(|cause| format!("it is not a network that can be run: {cause}"));
        if bytes.get(5..9) == Some(b"\0\0\0{") {
            let architectures::Blueprint { onnx, resize, stride, positions } = architectures::build(&bytes)?;
            let model = load(onnx)?;
            let [Some(cells), Some(embedding)] = ["cells", "embedding"].map(|name| model.find_node(name)) else {
                return Err("the graph lost its outputs".into());
            };
            return Ok(Self { model, cells, embedding, positions, resize, crop: [224; 2], stride: Ok(stride) });
        }
        let model = load(bytes)?;
        let ([_], [output, ..]) = (model.input_ids(), model.output_ids()) else {
            return Err("a network must have one input, and an output".into());
        };
        let fixed = match model.input_shape(0).as_deref() {
            Some([_, _, Dimension::Fixed(height @ 1..=4096), Dimension::Fixed(width @ 1..=4096)]) => {
                Some([*width, *height])
            }
            Some([_, _, _, _]) | None => None,
            Some(_) => return Err("its input must be shaped (1, 3, height, width)".into()),
        };
        let crop = fixed.unwrap_or([224; 2]);
        let output = *output;
        let refusal = Err("to detect, a network must take any size and give (1, channels, rows, columns)".into());
        let mut runtime = Self {
            model,
            cells: output,
            embedding: output,
            positions: None,
            resize: crop[0].max(crop[1]),
            crop,
            stride: refusal,
        };
        let blank = Image::new(448, 448, 1, &vec![0; 448 * 448]).map_err(|error| error.to_string())?;
        if let Some(Ok((shape, _))) = fixed.is_none().then(|| runtime.run(blank.view(), output))
            && let [1, _, rows @ 7..=112, cols] = shape[..]
            && rows == cols
            && 448 % rows == 0
        {
            runtime.stride = Ok(448 / rows);
        }
        Ok(runtime)
    }

    /// Each pass has one thread to itself. Callers are parallel already, and the result never depends on their number.
    fn run(&self, image: View<'_>, output: NodeId) -> Ran<(Vec<usize>, Vec<f32>)> {
        let [width, height] = image.size();
        let text = |error: &dyn std::fmt::Display| format!("the network failed: {error}");
        let mut planes = Vec::with_capacity(3 * width * height);
        for (c, y) in (0..3).flat_map(|c| (0..height).map(move |y| (c, y))) {
            planes.extend(
                image
                    .row(y)
                    .iter()
                    .map(|pixel| (f32::from(pixel[c]) - 255.0 * MEAN[c]) * (1.0 / (255.0 * DEVIATION[c]))),
            );
        }
        let mut values = vec![Value::from_shape(&[1, 3, height, width][..], planes)];
        if let (Some(positions), Ok(stride)) = (&self.positions, &self.stride) {
            let table = positions.resized(image.size().map(|side| side / stride));
            values.push(Value::from_shape(&[1, table.len() / positions.width, positions.width][..], table));
        }
        let inputs = self
            .model
            .input_ids()
            .iter()
            .zip(values)
            .map(|(&id, value)| Ok((id, value.map_err(|error| text(&error))?.into())))
            .collect::<Ran<Vec<_>>>()?;
        let options = RunOptions::default().with_thread_pool(Some(Arc::new(ThreadPool::with_num_threads(1))));
        // Waiting on a plain thread keeps this one from taking on further images meanwhile.
        let done = std::thread::scope(|scope| scope.spawn(|| self.model.run_n(inputs, [output], Some(options))).join());
        let [value] = done.map_err(|_| text(&"an operator gave up"))?.map_err(|error| text(&error))?;
        let flat = |value: Value| {
            value
                .clone()
                .into_shape_vec::<f32, 4>()
                .map(|(shape, values)| (shape.to_vec(), values))
                .or_else(|_| value.into_shape_vec::<f32, 2>().map(|(shape, values)| (shape.to_vec(), values)))
        };
        let usable = |(_, values): &(_, Vec<f32>)| !values.is_empty() && values.iter().all(|value| value.abs() < 1e15);
        flat(value)
            .ok()
            .filter(usable)
            .ok_or_else(|| text(&"its output is not finite floats in two or four dimensions"))
    }

    pub fn embed(&self, image: &Image) -> Ran<Vec<f32>> {
        let shorter = image.size()[0].min(image.size()[1]);
        let mut size = image.size();
        // A long, thin photo is trimmed first, or resizing it could take any amount of memory.
        size = size.map(|side| side.min(8 * shorter));
        let corner = [0, 1].map(|axis| ((image.size()[axis] - size[axis]) / 2) as f64);
        let trimmed = (size != image.size())
            .then(|| image.region([corner[0], corner[1], size[0] as f64, size[1] as f64].into(), size));
        let resized = trimmed.as_ref().unwrap_or(image).resized(size.map(|side| side * self.resize / shorter));
        // torchvision rounds the margin to even, and transformers rounds it down.
        let margin = |spare: usize| {
            if self.positions.is_some() { spare / 2 } else { (spare as f64 / 2.0).round_ties_even() as usize }
        };
        let (shape, values) = self.run(
            resized.crop([0, 1].map(|axis| margin(resized.size()[axis] - self.crop[axis])), self.crop),
            self.embedding,
        )?;
        Ok(values.chunks(values.len() / shape[1]).map(|plane| plane.iter().sum::<f32>() / plane.len() as f32).collect())
    }

    pub fn cells(&self, image: View<'_>) -> Ran<Vec<f32>> {
        // Attention takes time and memory quadratic in the cells.
        let stride = self.stride.clone()?;
        let most = if self.positions.is_some() { 28 } else { 80 };
        let [cols, rows] = image.size().map(|side| side / stride);
        let mut out = Vec::new();
        let spans = |count: usize| {
            let tiles = count.div_ceil(most);
            (0..tiles)
                .map(move |k| k * count / tiles..(k + 1) * count / tiles)
                .map(move |own| (own.start.saturating_sub(OVERLAP)..(own.end + OVERLAP).min(count), own))
        };
        for ((down, own_rows), (across, own_cols)) in spans(rows).flat_map(|y| spans(cols).map(move |x| (y.clone(), x)))
        {
            let tile =
                image.part([across.start * stride, down.start * stride], [across.len() * stride, down.len() * stride]);
            let (shape, values) = self.run(tile, self.cells)?;
            let plane = across.len() * down.len();
            if values.len() != shape[1] * plane || ![0, cols * rows * shape[1]].contains(&out.len()) {
                return Err(format!("the network did not give one cell for each {stride} pixels"));
            }
            out.resize(cols * rows * shape[1], 0.0);
            for (y, x) in own_rows.flat_map(|y| own_cols.clone().map(move |x| (y, x))) {
                let own = values[(y - down.start) * across.len() + x - across.start..].iter().step_by(plane);
                out[(y * cols + x) * shape[1]..].iter_mut().zip(own).for_each(|(out, value)| *out = *value);
            }
        }
        Ok(out)
    }
}
