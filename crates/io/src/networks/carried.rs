//! The network that a one-pass detector, a defect model or a classifier of photos carries in its file.

use super::architectures::{self, ByteDinov2};
use super::runtime::{CROP, Margin, Runtime, centre_crop};
use polycone_learn::{Error, Result};
use polycone_vision::Image;
use polycone_vision::features::{CellGrid, Encoder, Layers, textures_of_layers};
use polycone_vision::image::View;
use std::sync::{Arc, OnceLock};

enum Runner {
    Bytes(Box<ByteDinov2>),
    Floats(Box<Runtime>),
}

/// Weights, which become a network when they are first needed.
struct Carried {
    weights: Arc<[u8]>,
    runner: OnceLock<Result<Runner, String>>,
}

/// What a model keeps of a backbone's file.
pub fn weights_to_carry(file: Vec<u8>) -> Result<Vec<u8>, String> {
    if architectures::is_dinov2(&file) { architectures::round_weights(&file) } else { Ok(file) }
}

/// The network with such weights.
pub fn encoder(weights: Arc<[u8]>) -> Encoder {
    Encoder::new(Arc::clone(&weights), Some(Arc::new(Carried { weights, runner: OnceLock::new() })))
}

fn failure(cause: impl std::fmt::Display) -> Error {
    Error::Data(format!("the model's network: {cause}"))
}

impl Carried {
    fn build(&self) -> Result<Runner, String> {
        if architectures::is_dinov2(&self.weights) {
            ByteDinov2::new(&self.weights).map(|network| Runner::Bytes(network.into()))
        } else {
            Runtime::new(self.weights.to_vec()).map(|runtime| Runner::Floats(runtime.into()))
        }
    }

    fn runner(&self) -> Result<&Runner> {
        // On a plain thread, so that this one cannot take on work that waits for the same network.
        let build = || std::thread::scope(|scope| scope.spawn(|| self.build()).join());
        let runner = self.runner.get_or_init(|| build().unwrap_or_else(|_| Err("it cannot be run".into())));
        runner.as_ref().map_err(failure)
    }
}

impl Layers for Carried {
    fn stride(&self) -> Result<usize> {
        match self.runner()? {
            Runner::Bytes(network) => Ok(network.embeddings.patch),
            Runner::Floats(runtime) => runtime.stride.clone().map_err(failure),
        }
    }

    fn layers(&self, image: View<'_>) -> Result<Vec<CellGrid>> {
        match self.runner()? {
            Runner::Bytes(network) => Ok(network.layers(image)),
            Runner::Floats(runtime) => runtime.layers(image).map_err(failure),
        }
    }

    fn embed(&self, image: &Image) -> Result<Vec<f32>> {
        match self.runner()? {
            Runner::Bytes(network) => {
                let resize = [architectures::DINOV2_RESIZE; 2];
                Ok(centre_crop(image, resize, [CROP; 2], Margin::RoundedDown, |crop| network.class_token(crop)))
            }
            Runner::Floats(runtime) => runtime.embed(image).map_err(failure),
        }
    }

    fn textures(&self, image: View<'_>) -> Result<CellGrid> {
        match self.runner()? {
            Runner::Bytes(network) => Ok(network.textures(image)),
            Runner::Floats(_) => textures_of_layers(self, image),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::hub::PUBLISHED;
    use super::*;
    use polycone_learn::{Monitor, kernels};

    #[test]
    fn dinov2_in_bytes_gives_nearly_what_it_does_in_floats() {
        if std::env::var_os("POLYCONE_DATA").is_none_or(|folder| folder.is_empty()) {
            let reason = "skipped: a test that downloads a network, because POLYCONE_DATA is not set\n";
            // Written past the test harness, which would hide it.
            let _ = std::io::Write::write_all(&mut std::io::stderr(), reason.as_bytes());
            return;
        }
        let dinov2 = PUBLISHED.iter().find(|published| published.name == "dinov2").unwrap();
        let file = dinov2.fetch(Monitor::default()).unwrap();
        let photo = concat!(env!("CARGO_MANIFEST_DIR"), "/../polycone/assets/astronaut.jpg");
        let image = crate::images::read(photo).unwrap().resized([84, 70]);

        let floats = Runtime::new(file.clone()).unwrap().cells(image.view()).unwrap();
        let bytes = encoder(weights_to_carry(file).unwrap().into());
        let last = bytes.network().unwrap().layers(image.view()).unwrap().pop().unwrap();
        assert_eq!(last.values.len(), floats.len());
        for (a, b) in last.values.chunks(last.channels).zip(floats.chunks(last.channels)) {
            let cosine = kernels::dot(a, b) / kernels::norm(a) / kernels::norm(b);
            assert!(cosine > 0.95, "{cosine}");
        }
    }
}
