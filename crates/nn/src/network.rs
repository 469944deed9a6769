//! A network of any kind, from the bytes of its file.

use crate::architectures::{self, Architecture, Output, Spec};
use crate::checkpoint::{Checkpoint, is_safetensors};
use crate::layers::COLOURS;
use crate::onnx::Tensor;
#[cfg(feature = "runtime")]
use crate::runtime::OnnxNetwork;
use crate::value::{Pool, Value};
use crate::{CellGrid, Error, Result};
use std::sync::Arc;

/// What a checkpoint may hold beside its network: heads, and leftovers of training.
const IGNORED_PREFIXES: [&str; 5] = ["fc.", "head.", "classifier.", "pooler.", "embeddings.mask_token"];
const IGNORED_SUFFIX: &str = ".num_batches_tracked";
/// A larger output would overflow when it is squared and summed.
const MAX_OUTPUT: f32 = 1e15;

enum Runner {
    Native(Box<dyn Architecture>),
    #[cfg(feature = "runtime")]
    Onnx(Box<OnnxNetwork>),
}

/// A frozen network: one of the known architectures from a safetensors file, or any other from an ONNX file.
pub struct Network(Runner);

/// Does `work` on one thread of its own. Callers run several images at once already. If the matrix library shared their
/// threads, one that waited for a product would start further images meanwhile, and hold the memory of all.
fn on_one_thread<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> std::thread::Result<Result<T>> {
    let alone = || rayon::ThreadPoolBuilder::new().num_threads(1).build().map_err(Error::new)?.install(work);
    std::thread::scope(|scope| scope.spawn(alone).join())
}

/// What a native pass gives.
pub fn natively<T: Send>(pass: impl FnOnce(&Pool) -> T + Send) -> Result<T> {
    on_one_thread(|| Ok(pass(&Pool::default()))).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

pub fn check_finite(output: CellGrid) -> Result<CellGrid> {
    let is_finite = output.values.iter().fold(true, |so_far, value| so_far & (value.abs() < MAX_OUTPUT));
    if is_finite { Ok(output) } else { Err(Error::new("the network failed: its output is not finite")) }
}

impl Network {
    /// Checks the file's shapes, so that running it cannot panic.
    pub fn new(file: Arc<[u8]>) -> Result<Self> {
        if is_safetensors(&file) {
            return Ok(Self(Runner::Native(architectures::load(&Checkpoint::new(file)?)?)));
        }
        #[cfg(feature = "runtime")]
        {
            let loaded = on_one_thread(|| OnnxNetwork::new(file.to_vec()));
            let network = loaded.map_err(|_| Error::new("it is not a network that can be run"))??;
            Ok(Self(Runner::Onnx(network.into())))
        }
        #[cfg(not(feature = "runtime"))]
        Err(Error::new("it is not a safetensors file, and this build of polycone runs no ONNX files"))
    }

    /// What a model keeps of a network's file: for some architectures, a copy in int8.
    pub fn file_to_keep(file: Arc<[u8]>) -> Result<Arc<[u8]>> {
        if !is_safetensors(&file) {
            return Ok(file);
        }
        let checkpoint = Checkpoint::new(Arc::clone(&file))?;
        let is_kept_in_int8 = architectures::load(&checkpoint)?.spec().is_kept_in_int8;
        Ok(if is_kept_in_int8 { checkpoint.quantized()?.into() } else { file })
    }

    /// Refuses a checkpoint with layers that its architecture would leave out, since it would run as another network.
    /// Whatever else is wrong with a file is said by [`Network::new`].
    pub fn check_all_used(file: Arc<[u8]>) -> Result<()> {
        let loaded = Checkpoint::new(file).and_then(|checkpoint| architectures::load(&checkpoint).map(|_| checkpoint));
        let mut unused = loaded.map(|checkpoint| checkpoint.unused()).unwrap_or_default();
        unused.retain(|name| {
            !IGNORED_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) && !name.ends_with(IGNORED_SUFFIX)
        });
        unused.first().map_or(Ok(()), |first| {
            Err(Error(format!(
                "it has {} tensor(s) that no known architecture has, such as {first:?}, so it is another network; \
                 export it as ONNX",
                unused.len()
            )))
        })
    }

    /// Its stride and its preprocessing.
    pub fn spec(&self) -> Spec {
        match &self.0 {
            Runner::Native(architecture) => architecture.spec(),
            #[cfg(feature = "runtime")]
            Runner::Onnx(network) => network.spec,
        }
    }

    /// The side in pixels of a cell.
    pub fn stride(&self) -> Result<usize> {
        let refusal = "to detect, a network must take any size and give (1, channels, rows, columns)";
        self.spec().stride.ok_or_else(|| Error::new(refusal))
    }

    /// Runs it on red, green and blue `pixels` from 0 to 255. Unless an embedding is wanted, their sides are multiples
    /// of the stride, and the result has one cell for each.
    pub fn run(&self, pixels: CellGrid, output: Output) -> Result<CellGrid> {
        assert_eq!(pixels.channels, COLOURS);
        let grid = match &self.0 {
            Runner::Native(architecture) => natively(|pool| {
                architecture.forward(Value::Native(pool.adopt(pixels)), output).into_array().into_grid()
            })?,
            #[cfg(feature = "runtime")]
            Runner::Onnx(network) => on_one_thread(|| network.run(pixels, output))
                .map_err(|_| Error::new("the network failed: an operator gave up"))??,
        };
        check_finite(grid)
    }

    /// The same in a graph, where `pixels` and the result are shaped `[1, channels, rows, columns]`.
    ///
    /// The graph computes in floats. So an int8 network's differs from [`Network::run`] by the rounding of activations.
    pub fn in_graph<'g>(&self, pixels: Tensor<'g>, output: Output) -> Result<Tensor<'g>> {
        match &self.0 {
            Runner::Native(architecture) => {
                Ok(architecture.forward(Value::channels_first(pixels), output).symbol().channels_first())
            }
            #[cfg(feature = "runtime")]
            Runner::Onnx(_) => {
                Err(Error::new("a model on a network of your own, from an ONNX file, cannot be exported"))
            }
        }
    }
}
