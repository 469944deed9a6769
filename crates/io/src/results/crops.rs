//! Each detection's pixels as a picture of its own, in a folder for its class.

use super::file_safe;
use super::table::Place;
use crate::error::{At, ensure};
use crate::images::{place_for_drawing, write_drawing};
use crate::{Result, atomic};
use polycone_learn::Monitor;
use polycone_vision::{Detection, Image};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// A folder that crops are written to. They replace only pictures that polycone wrote.
pub struct Crops(PathBuf);

impl Crops {
    /// For boxes of these `classes` in the `inputs`, none of which may lie where crops go.
    pub fn create(folder: &Path, classes: &[String], inputs: &[PathBuf]) -> Result<Self> {
        std::fs::create_dir_all(folder).map_err(|cause| At::file(folder).io(cause))?;
        let crops = Self(folder.into());
        let taken =
            HashSet::<PathBuf>::from_iter(classes.iter().map(|class| atomic::destination(&crops.folder_of(class))));
        for input in inputs {
            let is_apart = !taken.contains(atomic::folder_of(&atomic::destination(input)));
            ensure!(
                is_apart,
                At::file(input),
                "it is an input, and lies where crops would be written; choose another folder for them"
            );
        }
        Ok(crops)
    }

    fn folder_of(&self, class: &str) -> PathBuf {
        // A name of nothing but dots would be this folder, or the one above.
        let is_dots = class.chars().all(|letter| letter == '.');
        self.0.join(if is_dots { format!("%2E{class}") } else { file_safe(class) })
    }

    /// Each is named after the `stem` of its file, its page or frame, and its rank among the boxes.
    pub fn write(
        &self,
        stem: &str,
        place: Place<'_>,
        image: &Image,
        boxes: &[Detection],
        monitor: Monitor<'_>,
    ) -> Result<()> {
        let page = place.page.map(|page| format!(".page-{page}")).unwrap_or_default();
        let frame = place.frame.map(|frame| format!(".frame-{frame:06}")).unwrap_or_default();
        for (rank, found) in (1..).zip(boxes) {
            let Some(crop) = image.cut_out(found.rect) else { continue };
            let folder = self.folder_of(&found.label);
            std::fs::create_dir_all(&folder).map_err(|cause| At::file(&folder).io(cause))?;
            write_drawing(&crop, &place_for_drawing(&folder.join(format!("{stem}{page}{frame}-{rank}.png")), monitor))?;
        }
        Ok(())
    }
}
