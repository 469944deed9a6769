//! Fetching the published networks into Hugging Face's standard cache.

use crate::cache_places::{sha256, user_folder, variable};
use crate::error::At;
use crate::note::Finding;
use crate::published_networks::Published;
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
                "{} could not be downloaded ({cause}); save https://huggingface.co/{}/resolve/{}/{FILE} as this file, \
                 or give its path in place of the name",
                self.name, self.repository, self.commit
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
    use crate::published_networks::{DEFAULT, find};
    use polycone_learn::{Monitor, kernels};
    use polycone_nn::{CellGrid, Network, Output, onnx};
    use std::sync::Arc;

    /// The least and the mean cosine between the cells of two grids.
    fn cosines(first: &CellGrid, second: &CellGrid) -> (f32, f32) {
        let pairs = first.values.chunks(first.channels).zip(second.values.chunks(first.channels));
        let cosines = Vec::from_iter(pairs.map(|(a, b)| kernels::dot(a, b) / kernels::norm(a) / kernels::norm(b)));
        (cosines.iter().copied().fold(1.0, f32::min), cosines.iter().sum::<f32>() / first.count() as f32)
    }

    #[test]
    fn the_default_network_in_int8_and_its_graph_give_nearly_what_it_does_in_floats() {
        if std::env::var_os("POLYCONE_DATA").is_none_or(|folder| folder.is_empty()) {
            let reason = "skipped: a test that downloads a network, because POLYCONE_DATA is not set\n";
            // Written past the test harness, which would hide it.
            let _ = std::io::Write::write_all(&mut std::io::stderr(), reason.as_bytes());
            return;
        }
        let file: Arc<[u8]> = find(DEFAULT).unwrap().fetch(Monitor::default()).unwrap().into();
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
