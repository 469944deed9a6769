//! Fetching the published networks into Hugging Face's standard cache.

use crate::cache_places::{sha256, user_folder, variable};
use crate::error::At;
use crate::note::Finding;
use crate::published_networks::{Published, find};
use crate::{Result, atomic};
use polycone_learn::Monitor;
use std::path::PathBuf;

const FILE: &str = "model.safetensors";

fn home() -> PathBuf {
    variable("HF_HOME").unwrap_or_else(|| user_folder().join("huggingface"))
}

/// Whether a variable is set to one of the words that Hugging Face takes for yes.
#[cfg(feature = "hub")]
fn is_on(name: &str) -> bool {
    std::env::var(name).is_ok_and(|value| ["1", "true", "yes", "on"].contains(&&value.to_lowercase()[..]))
}

/// The user's token, which lifts the hub's limits and which mirrors may demand.
#[cfg(feature = "hub")]
fn token() -> Option<String> {
    let given = ["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"].into_iter().map(|name| std::env::var(name).ok());
    let saved = std::fs::read_to_string(variable("HF_TOKEN_PATH").unwrap_or_else(|| home().join("token"))).ok();
    let token = given.chain([saved]).flatten().map(|token| token.trim().to_string()).find(|token| !token.is_empty());
    token.filter(|_| !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN"))
}

impl Published {
    fn folder(&self) -> PathBuf {
        let cache = variable("HF_HUB_CACHE").or_else(|| variable("HUGGINGFACE_HUB_CACHE"));
        cache.unwrap_or_else(|| home().join("hub")).join(format!("models--{}", self.repository.replace('/', "--")))
    }

    fn snapshot(&self) -> PathBuf {
        self.folder().join("snapshots").join(self.commit).join(FILE)
    }

    /// Hugging Face's own programs find a snapshot offline only through `refs/main`. One that they wrote stays.
    fn write_ref(&self) {
        let main = self.folder().join("refs").join("main");
        if self.snapshot().exists() && !main.exists() && std::fs::create_dir_all(atomic::folder_of(&main)).is_ok() {
            let _ = atomic::write(&main, self.commit.as_bytes());
        }
    }

    /// The weights, from the cache or else from the hub. A file with another hash is never used.
    pub fn fetch(&self, monitor: Monitor<'_>) -> Result<Vec<u8>> {
        let blob = self.folder().join("blobs").join(self.sha256);
        let snapshot = self.snapshot();
        let others = std::fs::read_dir(self.folder().join("snapshots"))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path().join(FILE));
        let mut cached =
            [snapshot.clone(), blob.clone()].into_iter().chain(others).filter_map(|path| std::fs::read(path).ok());
        if let Some(bytes) = cached.find(|bytes| sha256(bytes) == self.sha256) {
            self.write_ref();
            return Ok(bytes);
        }
        let bytes = self.download(monitor).map_err(|cause| match monitor.check() {
            Err(cancelled) => cancelled.into(),
            Ok(()) => At::file(&snapshot).error(format!(
                "{} could not be downloaded ({cause}); save https://huggingface.co/{}/resolve/{}/{FILE} as this file{}",
                self.name,
                self.repository,
                self.commit,
                find(self.name).map_or("", |_| ", or give its path in place of the name")
            )),
        })?;
        // Only a whole file with the right hash gets this far, and it takes its place in one step.
        let store = || {
            for path in [&blob, &snapshot] {
                std::fs::create_dir_all(atomic::folder_of(path)).map_err(|cause| At::file(path).io(cause))?;
            }
            atomic::write(&blob, &bytes)?;
            let _ = std::fs::remove_file(&snapshot);
            std::fs::hard_link(&blob, &snapshot).or_else(|_| atomic::write(&snapshot, &bytes))
        };
        if let Err(error) = store() {
            At::file(&snapshot).note(monitor, Finding::NotCached { cause: error.to_string() });
        }
        self.write_ref();
        Ok(bytes)
    }

    #[cfg(not(feature = "hub"))]
    fn download(&self, _: Monitor<'_>) -> Result<Vec<u8>, String> {
        Err(format!("this build cannot fetch its {} MB", self.megabytes))
    }

    #[cfg(feature = "hub")]
    fn download(&self, monitor: Monitor<'_>) -> Result<Vec<u8>, String> {
        use super::download::{Download, MEGABYTE};

        if is_on("HF_HUB_OFFLINE") {
            return Err("HF_HUB_OFFLINE is set".into());
        }
        let endpoint = std::env::var("HF_ENDPOINT").ok().filter(|url| !url.is_empty());
        let endpoint = endpoint.as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/');
        let seconds = std::env::var("HF_HUB_DOWNLOAD_TIMEOUT").ok().and_then(|value| value.trim().parse().ok());
        let folder = self.folder();
        let announce = || {
            At::file(&folder).note(monitor, Finding::Fetching { name: self.name.into(), megabytes: self.megabytes });
            monitor.begin(polycone_learn::Stage::downloading(self.repository), self.megabytes)
        };
        let download = Download {
            // Mirrors often have only the main branch; the hash decides either way.
            urls: &[self.commit, "main"]
                .map(|revision| format!("{endpoint}/{}/resolve/{revision}/{FILE}", self.repository)),
            token: token(),
            patience: seconds.and_then(|seconds| std::time::Duration::try_from_secs_f64(seconds).ok()),
            most_bytes: self.megabytes * MEGABYTE,
            announce: &announce,
            announce_pause: &|pause| At::file(&folder).note(monitor, Finding::RateLimited { seconds: pause.as_secs() }),
            monitor,
        };

        // What arrived before a run gave up is kept for the next one.
        let part = folder.join("blobs").join(format!("{}.part", self.sha256));
        let mut bytes = std::fs::read(&part).unwrap_or_default();
        let is_resumed = !bytes.is_empty();
        let mut outcome = download.append_to(&mut bytes);
        if outcome.is_ok() && is_resumed && sha256(&bytes) != self.sha256 {
            bytes.clear();
            outcome = download.append_to(&mut bytes);
        }
        let _ = std::fs::remove_file(&part);
        if outcome.is_err() && bytes.len() >= MEGABYTE && std::fs::create_dir_all(atomic::folder_of(&part)).is_ok() {
            let _ = atomic::write(&part, &bytes);
        }
        outcome?;
        if sha256(&bytes) == self.sha256 { Ok(bytes) } else { Err("what arrived is not the expected file".into()) }
    }
}

#[cfg(test)]
mod tests {
    use crate::published_networks::{DEFAULT, Published, SEGMENTER, find};
    use polycone_learn::{Monitor, kernels};
    use polycone_nn::{CellGrid, Network, Output, PointKind, Segmenter, onnx};
    use std::sync::Arc;

    /// The least and the mean cosine between the cells of two grids.
    fn cosines(first: &CellGrid, second: &CellGrid) -> (f32, f32) {
        let pairs = first.values.chunks(first.channels).zip(second.values.chunks(first.channels));
        let cosines = Vec::from_iter(pairs.map(|(a, b)| kernels::dot(a, b) / kernels::norm(a) / kernels::norm(b)));
        (cosines.iter().copied().fold(1.0, f32::min), cosines.iter().sum::<f32>() / first.count() as f32)
    }

    /// `None` where nothing is to be downloaded.
    fn fetched(published: &Published) -> Option<Arc<[u8]>> {
        if std::env::var_os("POLYCONE_DATA").is_none_or(|folder| folder.is_empty()) {
            let reason = "skipped: a test that downloads a network, because POLYCONE_DATA is not set\n";
            // Written past the test harness, which would hide it.
            let _ = std::io::Write::write_all(&mut std::io::stderr(), reason.as_bytes());
            return None;
        }
        Some(published.fetch(Monitor::default()).unwrap().into())
    }

    #[test]
    fn sam_gives_what_transformers_does() {
        const SIDE: usize = 512;
        /// From `Sam2Model` in transformers 5.27, for an ellipse on a ramp: four logits of each mask, and then its IoU's.
        const PLACES: [[usize; 2]; 4] = [[50, 75], [20, 75], [50, 54], [100, 20]];
        const EXPECTED: [[f32; 4]; 5] = [
            [6.7195, 4.2993, 0.2800, 8.8265],
            [1.4748, 1.0224, -0.0049, 1.6304],
            [2.5101, 3.1466, -0.3958, 3.2277],
            [-15.5283, -4.5673, -8.4505, -19.7411],
            [5.8347, 4.6199, 3.7303, 5.6265],
        ];
        let Some(file) = fetched(&SEGMENTER) else { return };
        let mut pixels = CellGrid::zeros([SIDE; 2], 3);
        for place @ [x, y] in pixels.places() {
            let is_inside = x.abs_diff(200).pow(2) + 2 * y.abs_diff(300).pow(2) < 120 * 120;
            let colour = |k: usize| (if is_inside { 220 - 60 * k } else { (x + 2 * y) / 8 + 20 * k }) as f32;
            pixels.at_mut(place).copy_from_slice(&[0, 1, 2].map(colour));
        }
        let corners = CellGrid { size: [2, 1], channels: 2, values: vec![0.125, 0.375, 0.625, 0.75] };
        let [floats, int8] = [Arc::clone(&file), Segmenter::quantized(file).unwrap()].map(|file| {
            let (network, whole) = (Segmenter::new(file).unwrap(), [[0; 2], [SIDE / Segmenter::STRIDE; 2]]);
            let embedding = network.encode(pixels.clone()).unwrap();
            network.decode(&embedding, whole, corners.clone(), &[PointKind::TopLeft, PointKind::BottomRight]).unwrap()
        });
        let found = [PLACES.map(|place| floats.logits.at(place)).concat(), floats.quality.values].concat();
        assert!(onnx::max_difference(&found, EXPECTED.as_flattened()) < 0.005, "{found:?}");
        let firsts = floats.logits.values.iter().zip(&int8.logits.values).step_by(int8.logits.channels);
        let differing = firsts.filter(|(exact, rounded)| (**exact > 0.0) != (**rounded > 0.0)).count();
        assert!(differing < 20, "{differing} of about 2,000 logits");
    }

    #[test]
    fn the_default_network_in_int8_and_its_graph_give_nearly_what_it_does_in_floats() {
        let Some(file) = fetched(find(DEFAULT).unwrap()) else { return };
        let photo = concat!(env!("CARGO_MANIFEST_DIR"), "/../polycone/assets/astronaut.jpg");
        let image = crate::images::read(photo).unwrap().resized([84, 70]);
        let pixels = CellGrid { size: image.size(), channels: 3, values: image.to_rgb() }.map(f32::from);

        let floats = Network::new(Arc::clone(&file)).unwrap().run(pixels.clone(), Output::Cells).unwrap();
        let network = Network::new(Network::file_to_keep(file).unwrap()).unwrap();
        let int8 = network.run(pixels.clone(), Output::Cells).unwrap();
        let planes = onnx::evaluate(|graph| network.in_graph(graph.grid(&pixels), Output::Cells).unwrap());
        let exported = CellGrid::from_planes(&planes, int8.size);
        let [(least_to_floats, _), (least, mean)] = [&floats, &exported].map(|other| cosines(&int8, other));
        assert!(least_to_floats > 0.95, "{least_to_floats}");
        assert!(least > 0.95 && mean > 0.99, "{least} and {mean}");
    }
}
