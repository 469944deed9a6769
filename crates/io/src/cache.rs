//! Photos' vectors, kept between runs under the hashes of what they were computed from.

use crate::cache_places::{own_folder, sha256};
use crate::error::At;
use crate::note::Finding;
use crate::{Result, atomic, images, text};
use polycone_learn::Stage;
use polycone_learn::orbits::Orbits;
use polycone_learn::{Matrix, Monitor, require};
use polycone_vision::embedder::Embedder;
use polycone_vision::transforms::Transforms;
use rayon::prelude::*;
use std::path::{Path, PathBuf};
use std::sync::Once;

/// A cached file's name is this many digits of a hash: 128 bits, so that no two ever meet.
const NAME_DIGITS: usize = 32;
/// Raised whenever the same file comes to be read as other pixels, so that its old vector is not used.
const DECODING_REVISION: u32 = 4;

/// How to turn image files into rows.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EmbedOptions {
    /// Give each photo a row for each of these transformations.
    pub transforms: Option<Transforms>,
    /// Neither read nor write the cache, which is `$POLYCONE_CACHE` or else `~/.cache/polycone`.
    pub no_cache: bool,
}

/// A cached file is the values and their CRC-32; a damaged one is computed again.
fn load(path: &Path) -> Option<Vec<f32>> {
    let bytes = std::fs::read(path).ok()?;
    let (values, _) = bytes
        .split_last_chunk()
        .filter(|(values, sum)| !values.is_empty() && crc32fast::hash(values).to_le_bytes() == **sum)?;
    Some(values.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect())
}

fn store(path: &Path, values: &[f32]) -> Result<()> {
    let mut bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    let _ = std::fs::create_dir_all(atomic::folder_of(path));
    atomic::write(path, &bytes)
}

/// Gives each photo's vector, from the cache if it is there.
struct CachedEmbedder<'a> {
    embedder: &'a Embedder,
    transforms: Transforms,
    /// `None` without a cache.
    folder: Option<PathBuf>,
    warned: Once,
    monitor: Monitor<'a>,
}

impl CachedEmbedder<'_> {
    /// The outer error is the embedder's, and would be every photo's. The inner one is this file's own.
    fn row(&self, file: &Path) -> Result<Result<Vec<f32>>> {
        let bytes = match text::read_bytes(file) {
            Ok(bytes) => bytes,
            Err(error) => return Ok(Err(error)),
        };
        let path = self.folder.as_ref().map(|folder| folder.join(&sha256(&bytes)[..NAME_DIGITS]));
        if let Some(values) = path.as_deref().and_then(load) {
            return Ok(Ok(values));
        }
        let image = match images::decode(&bytes, file) {
            Ok(image) => image,
            Err(error) => return Ok(Err(error)),
        };
        let image = self.embedder.toned(&image)?;
        let mut values = self.embedder.embed(&image, self.monitor)?;
        for member in &self.transforms.members()[1..] {
            values.extend(self.embedder.embed(&member.apply(&image), self.monitor)?);
        }
        if let Some(Err(error)) = path.map(|path| store(&path, &values)) {
            let finding = Finding::NotCached { cause: error.to_string() };
            self.warned.call_once(|| At::file(file).note(self.monitor, finding));
        }
        Ok(Ok(values))
    }
}

impl EmbedOptions {
    fn cached<'a>(&self, embedder: &'a Embedder, monitor: Monitor<'a>) -> Result<CachedEmbedder<'a>> {
        let version = env!("CARGO_PKG_VERSION");
        let mut key = format!("{version} {DECODING_REVISION} {:?}", self.transforms).into_bytes();
        key.extend(crate::stored::write(&crate::stored::newest::Model::Embedder(embedder.clone().into()))?);
        let folder = (!self.no_cache).then(|| own_folder().join("features").join(&sha256(&key)[..NAME_DIGITS]));
        let transforms = self.transforms.unwrap_or_default();
        Ok(CachedEmbedder { embedder, transforms, folder, warned: Once::new(), monitor })
    }

    /// A row for each file, in order.
    pub fn embed(&self, embedder: &Embedder, files: &[PathBuf], monitor: Monitor<'_>) -> Result<Orbits<'static>> {
        require!(!files.is_empty(), Data, "there are no photos");
        let cached = self.cached(embedder, monitor)?;
        let members = cached.transforms.members().len();
        let first = cached.row(&files[0])??;
        let progress = monitor.begin(Stage::DescribingPhotos, files.len() - 1);
        let mut all = vec![0.0; files.len() * first.len()];
        all[..first.len()].copy_from_slice(&first);
        all.par_chunks_mut(first.len()).zip(files).skip(1).try_for_each(|(out, file)| -> Result<()> {
            let values = cached.row(file)??;
            require!(
                values.len() == out.len(),
                Data,
                "{}: its vector has another length than the first photo's",
                file.display()
            );
            out.copy_from_slice(&values);
            Ok(progress.step()?)
        })?;
        Ok(Orbits::new(Matrix::dense(all, first.len() / members)?, members)?)
    }

    /// Each file's vector, or why that file could not be read.
    pub fn embed_each(
        &self,
        embedder: &Embedder,
        files: &[PathBuf],
        monitor: Monitor<'_>,
    ) -> Result<Vec<Result<Vec<f32>>>> {
        let cached = self.cached(embedder, monitor)?;
        let progress = monitor.begin(Stage::DescribingPhotos, files.len());
        let row = |file: &PathBuf| {
            let row = cached.row(file)?;
            progress.step()?;
            Ok(row)
        };
        files.par_iter().map(row).collect()
    }
}
