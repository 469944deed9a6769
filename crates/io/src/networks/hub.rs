//! The published backbones, and fetching them into Hugging Face's standard cache.

use super::sha256;
use crate::cache_places::{user_folder, variable};
use crate::error::At;
use crate::note::Finding;
use crate::{Result, atomic};
use polycone_learn::Monitor;
use polycone_learn::Stage;
use std::path::PathBuf;

const FILE: &str = "model.safetensors";

/// One file of weights. Its hash is fixed here, so a name always means the same network.
pub struct Published {
    pub name: &'static str,
    repository: &'static str,
    commit: &'static str,
    pub sha256: &'static str,
    megabytes: usize,
}

pub const PUBLISHED: [Published; 3] = [
    Published {
        name: "resnet18",
        repository: "timm/resnet18.a1_in1k",
        commit: "491b427b45c94c7fb0e78b5474cc919aff584bbf",
        sha256: "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
        megabytes: 47,
    },
    Published {
        name: "resnet50",
        repository: "timm/resnet50.a1_in1k",
        commit: "767268603ca0cb0bfe326fa87277f19c419566ef",
        sha256: "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
        megabytes: 103,
    },
    Published {
        name: "dinov2",
        repository: "facebook/dinov2-small",
        commit: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        sha256: "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
        megabytes: 89,
    },
];

impl Published {
    fn folder(&self) -> PathBuf {
        let home = || variable("HF_HOME").unwrap_or_else(|| user_folder().join("huggingface")).join("hub");
        variable("HF_HUB_CACHE").unwrap_or_else(home).join(format!("models--{}", self.repository.replace('/', "--")))
    }

    fn snapshot(&self) -> PathBuf {
        self.folder().join("snapshots").join(self.commit).join(FILE)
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
        Ok(bytes)
    }

    #[cfg(not(feature = "hub"))]
    fn download(&self, _: Monitor<'_>) -> Result<Vec<u8>, String> {
        Err(format!("this build cannot fetch its {} MB", self.megabytes))
    }

    #[cfg(feature = "hub")]
    fn download(&self, monitor: Monitor<'_>) -> Result<Vec<u8>, String> {
        use std::io::Read;
        use std::time::Duration;
        use ureq::tls::{RootCerts, TlsConfig};

        const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
        /// A mirror may fetch the whole file itself before it answers.
        const RESPONSE_TIMEOUT: Duration = Duration::from_secs(5 * 60);
        /// Enough for the largest network at 15 kB a second.
        const BODY_TIMEOUT: Duration = Duration::from_secs(2 * 60 * 60);

        if std::env::var("HF_HUB_OFFLINE")
            .is_ok_and(|value| ["1", "true", "yes", "on"].contains(&&value.to_lowercase()[..]))
        {
            return Err("HF_HUB_OFFLINE is set".into());
        }
        let endpoint = std::env::var("HF_ENDPOINT")
            .ok()
            .filter(|url| !url.is_empty())
            .unwrap_or_else(|| "https://huggingface.co".into());
        #[allow(deprecated, reason = "the file is public and checked by its hash, and ring builds without CMake")]
        let provider = std::sync::Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(provider)
            .build();
        let agent = ureq::Agent::config_builder()
            .tls_config(tls)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_recv_response(Some(RESPONSE_TIMEOUT))
            .timeout_recv_body(Some(BODY_TIMEOUT))
            .build()
            .new_agent();
        let get = |revision: &str| {
            agent
                .get(format!("{}/{}/resolve/{revision}/{FILE}", endpoint.trim_end_matches('/'), self.repository))
                .call()
        };
        // Mirrors often have only the main branch; the hash decides either way.
        let response = match get(self.commit) {
            Err(ureq::Error::StatusCode(_)) => get("main"),
            other => other,
        }
        .map_err(|error| error.to_string())?;
        let fetching = Finding::Fetching { name: self.name.into(), megabytes: self.megabytes };
        At::file(&self.folder()).note(monitor, fetching);
        let mut body = response.into_body().into_reader();
        let mut bytes = Vec::new();
        let progress = monitor.begin(Stage::downloading(self.repository), self.megabytes);
        for _ in 0..self.megabytes {
            body.by_ref().take(1_000_000).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
            progress.step().map_err(|error| error.to_string())?;
        }
        if sha256(&bytes) == self.sha256 {
            Ok(bytes)
        } else {
            Err("what arrived is cut short, or is not the expected file".into())
        }
    }
}
