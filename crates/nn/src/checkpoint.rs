//! A safetensors file, from which layers take their tensors by name.

use crate::kernels::int8::QuantizedWeights;
use crate::{Error, Result};
use safetensors::tensor::{Metadata, TensorView};
use safetensors::{Dtype, SafeTensors};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

/// The bytes before a safetensors file's header, which give its length.
const LENGTH_BYTES: usize = 8;
/// A channel with less gain is smoothed as if it had this.
const MIN_SMOOTHED_GAIN: f32 = 1e-3;

/// Whether these are the first bytes of a safetensors file.
pub fn is_safetensors(bytes: &[u8]) -> bool {
    bytes.get(5..9) == Some(b"\0\0\0{")
}

/// A tensor where it lies in its file.
pub struct StoredTensor {
    file: Arc<[u8]>,
    range: Range<usize>,
    dtype: Dtype,
    pub shape: Vec<usize>,
}

fn bytes_of(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

impl StoredTensor {
    /// One that is in no file.
    pub fn of(values: &[f32], shape: Vec<usize>) -> Self {
        Self { file: bytes_of(values).into(), range: 0..size_of_val(values), dtype: Dtype::F32, shape }
    }

    /// Its values, if they are int8.
    pub fn int8(&self) -> Option<&[i8]> {
        (self.dtype == Dtype::I8).then(|| bytemuck::cast_slice(self.bytes()))
    }

    /// Its values, which must be float32.
    pub fn floats(&self) -> Vec<f32> {
        self.bytes().as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect()
    }

    fn bytes(&self) -> &[u8] {
        &self.file[self.range.clone()]
    }
}

/// The tensors of one network.
///
/// In a quantised checkpoint, a layer's `NAME.weight` is int8, and `NAME.scales` has a float for each output.
pub struct Checkpoint {
    file: Arc<[u8]>,
    metadata: Metadata,
    data_start: usize,
    /// The tensors that layers have taken.
    used: RefCell<BTreeSet<String>>,
    /// The layers that can run in int8.
    quantizable: RefCell<BTreeSet<String>>,
    /// For a linear layer, the layer normalisation whose output it takes.
    norm_before: RefCell<BTreeMap<String, String>>,
}

impl Checkpoint {
    pub fn new(file: Arc<[u8]>) -> Result<Self> {
        let (header_bytes, metadata) = SafeTensors::read_metadata(&file)
            .map_err(|cause| Error(format!("it is not a safetensors file, or is damaged: {cause}")))?;
        let (used, quantizable, norm_before) = Default::default();
        Ok(Self { file, metadata, data_start: LENGTH_BYTES + header_bytes, used, quantizable, norm_before })
    }

    pub fn has(&self, name: &str) -> bool {
        self.metadata.info(name).is_some()
    }

    fn stored(&self, name: &str) -> Result<StoredTensor> {
        let info = self.metadata.info(name).ok_or_else(|| Error(format!("the tensor {name} is missing")))?;
        let (start, end) = info.data_offsets;
        let range = self.data_start + start..self.data_start + end;
        Ok(StoredTensor { file: Arc::clone(&self.file), range, dtype: info.dtype, shape: info.shape.clone() })
    }

    /// A float32 tensor, or an int8 one if that is allowed, with so many dimensions.
    fn take(&self, name: &str, rank: usize, allows_int8: bool) -> Result<StoredTensor> {
        let tensor = self.stored(name)?;
        let has_type = tensor.dtype == Dtype::F32 || (allows_int8 && tensor.dtype == Dtype::I8);
        if !has_type || tensor.shape.len() != rank || tensor.shape.contains(&0) {
            return Err(Error(format!("the tensor {name} is not float32 in {rank} dimensions")));
        }
        self.used.borrow_mut().insert(name.into());
        Ok(tensor)
    }

    /// The values of a float32 tensor with so many dimensions.
    pub fn floats(&self, name: &str, rank: usize) -> Result<Vec<f32>> {
        Ok(self.take(name, rank, false)?.floats())
    }

    /// The values of a float32 vector of this length.
    pub fn vector(&self, name: &str, length: usize) -> Result<Vec<f32>> {
        self.shaped(name, &[length])
    }

    /// The values of a float32 tensor of this shape.
    pub fn shaped(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let tensor = self.take(name, shape.len(), false)?;
        check_fit(tensor.shape == shape, name)?;
        Ok(tensor.floats())
    }

    /// A layer's weights, with so many dimensions, and the factor of each output's weights.
    pub fn weights(&self, layer: &str, rank: usize, is_quantizable: bool) -> Result<(StoredTensor, Vec<f32>)> {
        let weights = self.take(&format!("{layer}.weight"), rank, is_quantizable)?;
        let outputs = weights.shape[0];
        if weights.int8().is_some() {
            return Ok((weights, self.vector(&format!("{layer}.scales"), outputs)?));
        }
        if is_quantizable {
            self.quantizable.borrow_mut().insert(layer.into());
        }
        Ok((weights, vec![1.0; outputs]))
    }

    /// The names of the tensors that no layer has taken, in order.
    pub fn unused(&self) -> Vec<String> {
        let all = BTreeSet::from_iter(self.metadata.tensors().into_keys());
        all.difference(&self.used.borrow()).cloned().collect()
    }

    /// Notes that the layer normalisation `norm` feeds nothing but these linear `layers`, which have been taken. That
    /// makes int8 more precise.
    pub fn note_norm_before(&self, norm: &str, layers: &[String]) {
        if layers.iter().all(|layer| self.quantizable.borrow().contains(layer)) {
            self.norm_before.borrow_mut().extend(layers.iter().map(|layer| (layer.clone(), norm.into())));
        }
    }

    /// A tensor's values with the root of each gain of `norm` moved into the weights after it, by this `power`. That
    /// changes no product, and evens out the activations: SmoothQuant (Xiao and others, 2023).
    fn smoothed(&self, tensor: &StoredTensor, norm: &str, power: i32) -> Result<Vec<f32>> {
        let gains = self.floats(&format!("{norm}.weight"), 1)?;
        let factors = Vec::from_iter(gains.iter().map(|gain| gain.abs().max(MIN_SMOOTHED_GAIN).sqrt().powi(power)));
        Ok(tensor.floats().iter().zip(factors.iter().cycle()).map(|(value, factor)| value * factor).collect())
    }

    /// A file of the tensors that have been taken, with the weights in int8 of every layer that can run so.
    pub fn quantized(&self) -> Result<Vec<u8>> {
        let quantizable = self.quantizable.borrow();
        let norm_before = self.norm_before.borrow();
        let mut tensors = Vec::new();
        let used = self.used.borrow().clone();
        for name in used {
            let tensor = self.stored(&name)?;
            let (layer, part) = name.rsplit_once('.').unwrap_or_default();
            if part == "weight" && quantizable.contains(layer) {
                let weights = match norm_before.get(layer) {
                    Some(norm) => self.smoothed(&tensor, norm, 1)?,
                    None => tensor.floats(),
                };
                let QuantizedWeights { values, scales } =
                    QuantizedWeights::new(&weights, tensor.shape[1..].iter().product());
                tensors.push((format!("{layer}.scales"), Dtype::F32, vec![scales.len()], bytes_of(&scales)));
                tensors.push((name, Dtype::I8, tensor.shape, bytemuck::cast_vec(values)));
            } else if ["weight", "bias"].contains(&part) && norm_before.values().any(|norm| norm == layer) {
                let values = self.smoothed(&tensor, layer, -1)?;
                tensors.push((name, Dtype::F32, tensor.shape, bytes_of(&values)));
            } else {
                tensors.push((name, tensor.dtype, tensor.shape.clone(), tensor.bytes().to_vec()));
            }
        }
        serialize(&tensors)
    }
}

/// A safetensors file, from each tensor's name, type, shape and bytes.
pub fn serialize(tensors: &[(String, Dtype, Vec<usize>, Vec<u8>)]) -> Result<Vec<u8>> {
    let mut views = Vec::new();
    for (name, dtype, shape, bytes) in tensors {
        views.push((name, TensorView::new(*dtype, shape.clone(), bytes).map_err(Error::new)?));
    }
    safetensors::serialize(views, None).map_err(Error::new)
}

/// Refuses the tensor or layer of this name unless its shape `fits` those of the others.
pub fn check_fit(fits: bool, name: &str) -> Result<()> {
    if fits { Ok(()) } else { Err(Error(format!("{name} does not fit the other tensors"))) }
}
