//! Pretrained networks: finding their weights, checking them, and loading them on first use.

mod architectures;
mod carried;
#[cfg(feature = "hub")]
mod download;
mod external_data;
mod hub;
mod outputs;
mod runtime;
mod whereabouts;

pub(crate) use architectures::{Wanted, cells_in_graph};
pub(crate) use carried::encoder;

use crate::Result;
use crate::cache_places::sha256;
use crate::error::{At, ensure};
use hub::PUBLISHED;
use polycone_learn::{Error, Monitor, Remedy, require};
use polycone_vision::Image;
use polycone_vision::features::network_names::CUSTOM;
use polycone_vision::features::{Backbone, Encoder, Network};
use polycone_vision::image::View;
use runtime::Runtime;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// A network that is fetched and built when it is first needed.
struct Lazy {
    name: String,
    sha256: String,
    /// `None` for a published one, and for one that was not found.
    file: Option<PathBuf>,
    loading: Mutex<()>,
    runtime: OnceLock<Runtime>,
}

fn backbone(name: String, sha256: String, file: Option<PathBuf>) -> Backbone {
    Backbone::new(
        name.clone(),
        sha256.clone(),
        Arc::new(Lazy { name, sha256, file, loading: Mutex::new(()), runtime: OnceLock::new() }),
    )
}

/// The backbone called `resnet18`, `resnet50` or `dinov2`, or the one in a safetensors or ONNX file. Nothing is
/// downloaded until it is used.
pub fn open(name: impl AsRef<Path>) -> Result<Backbone> {
    let path = name.as_ref();
    if let Some(published) = PUBLISHED.iter().find(|published| path == Path::new(published.name)) {
        return Ok(backbone(published.name.into(), published.sha256.into(), None));
    }
    require!(
        path.is_file(),
        Setting,
        "{path:?} is neither a set of features, nor resnet18, resnet50 or dinov2, nor a file of weights"
    );
    let bytes = external_data::read(path)?.bytes;
    architectures::check_all_read(&bytes).map_err(|cause| At::file(path).error(cause))?;
    let hash = sha256(&bytes);
    whereabouts::remember(&hash, path);
    Ok(backbone(path.to_string_lossy().into(), hash, Some(path.into())))
}

/// A loaded model's backbone, ready to run. Its weights are in `file` if that is given. Otherwise they are published,
/// or are [looked for](whereabouts::find) by their hash.
pub fn revive(stored: &Backbone, model: &Path, file: Option<&Path>) -> Backbone {
    let (name, hash) = (stored.name(), stored.sha256());
    if file.is_some() || hash.is_empty() || PUBLISHED.iter().any(|published| published.name == name) {
        return backbone(name.into(), hash.into(), file.map(PathBuf::from));
    }
    // A model of format 1 may have a path as its name.
    let recorded = Path::new(name);
    let likely = [recorded.into(), model.with_file_name(recorded.file_name().unwrap_or_default())];
    let file = whereabouts::find(hash, if name == CUSTOM { &[] } else { &likely }, model);
    let name = file.as_ref().filter(|_| name == CUSTOM).map_or(name.into(), |file| file.to_string_lossy());
    backbone(name.into(), hash.into(), file)
}

/// How templates' cells are cut into tiles: see [`runtime::tiling`].
pub(crate) fn tiling(encoder: &Encoder) -> [usize; 2] {
    runtime::tiling(architectures::is_dinov2(encoder.weights()))
}

impl Lazy {
    /// Finds and checks its file, and makes something of the content.
    fn load<T>(&self, monitor: Monitor<'_>, make: impl FnOnce(Vec<u8>) -> Result<T, String>) -> Result<T> {
        let published = PUBLISHED.iter().find(|published| published.name == self.name);
        let at = At::file(self.file.as_deref().unwrap_or(Path::new(&self.name)));
        let bytes = match (self.file.as_ref().filter(|file| file.is_file()), published.filter(|_| self.file.is_none()))
        {
            (Some(file), _) => external_data::read(file)?.bytes,
            (None, Some(published)) => published.fetch(monitor)?,
            (None, None) => {
                let cause = "the model's network is not there; put it beside the model";
                return Err(at.error_with_remedy(cause, Remedy::GiveBackboneFile));
            }
        };
        let found = sha256(&bytes);
        ensure!(
            found == self.sha256,
            at,
            "these are not the weights that the model was trained with: their SHA-256 is {found}, not {}",
            self.sha256
        );
        make(bytes).map_err(|cause| at.error(cause))
    }

    fn with<T>(&self, work: impl FnOnce(&Runtime) -> Result<T, String>) -> polycone_learn::Result<T> {
        self.runtime
            .get()
            .ok_or("it is not loaded".into())
            .and_then(work)
            .map_err(|cause| Error::Data(format!("{}: {cause}", self.name)))
    }
}

impl Network for Lazy {
    fn prepare(&self, monitor: Monitor<'_>) -> polycone_learn::Result<()> {
        let _turn = self.loading.lock().unwrap_or_else(PoisonError::into_inner);
        if self.runtime.get().is_none() {
            // On a plain thread, so that this one cannot take on work that asks for the lock again.
            let loaded = std::thread::scope(|scope| scope.spawn(|| self.load(monitor, Runtime::new)).join());
            let runtime =
                loaded.map_err(|_| Error::Data(format!("{}: it is not a network that can be run", self.name)))??;
            let _ = self.runtime.set(runtime);
        }
        Ok(())
    }

    fn stride(&self) -> polycone_learn::Result<usize> {
        self.with(|runtime| runtime.stride.clone())
    }

    fn cells(&self, image: View<'_>) -> polycone_learn::Result<Vec<f32>> {
        self.with(|runtime| runtime.cells(image))
    }

    fn embed(&self, image: &Image) -> polycone_learn::Result<Vec<f32>> {
        self.with(|runtime| runtime.embed(image))
    }

    fn files(&self) -> Vec<PathBuf> {
        let companions =
            self.file.iter().filter_map(|file| external_data::read(file).ok()).flat_map(|own| own.companions);
        self.file.iter().cloned().chain(companions).collect()
    }

    fn encoder(&self, monitor: Monitor<'_>) -> polycone_learn::Result<Encoder> {
        Ok(encoder(self.load(monitor, carried::weights_to_carry)?.into()))
    }
}
