//! Streams of frames in the YUV4MPEG2 format, as `ffmpeg -f yuv4mpegpipe` writes them.

use crate::Result;
use crate::error::{At, ensure, quoted};
use polycone_vision::Image;
use polycone_vision::image::MAX_PIXELS;
use rayon::prelude::*;
use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};

/// The frames of a stream, each read only when it is asked for.
pub struct Frames<R> {
    reader: R,
    name: PathBuf,
    size: [usize; 2],
    /// The pixels that share a colour sample, across and down; `None` for grey.
    chroma: Option<[usize; 2]>,
    full_range: bool,
    count: usize,
}

fn line(reader: &mut impl BufRead, at: At<'_>) -> Result<String> {
    let mut bytes = Vec::new();
    reader.take(1024).read_until(b'\n', &mut bytes).map_err(|cause| at.io(cause))?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

impl<R: BufRead> Frames<R> {
    /// Reads the header; errors call the stream `name`.
    pub fn new(mut reader: R, name: &Path) -> Result<Self> {
        let at = At::file(name);
        let header = line(&mut reader, at)?;
        ensure!(
            header.starts_with("YUV4MPEG2 ") && header.ends_with('\n'),
            at,
            "it is not a YUV4MPEG2 stream; make one with `ffmpeg -i FILE -f yuv4mpegpipe -`"
        );
        let field = |key: &str| header.split_whitespace().skip(1).find_map(|word| word.strip_prefix(key));
        let size = ["W", "H"].map(|key| field(key).and_then(|side| side.parse::<usize>().ok()).unwrap_or(0));
        ensure!(
            (1..=MAX_PIXELS).contains(&size[0].saturating_mul(size[1])),
            at,
            "its header gives no usable width and height"
        );
        let chroma = match field("C").unwrap_or("420") {
            "420" | "420jpeg" | "420mpeg2" | "420paldv" => Some([2, 2]),
            "422" => Some([2, 1]),
            "411" => Some([4, 1]),
            "444" => Some([1, 1]),
            "mono" => None,
            other => {
                return Err(at.error(format!(
                    "its colour format {} is not read; give ffmpeg `-pix_fmt yuv420p`",
                    quoted(other)
                )));
            }
        };
        let full_range = field("XCOLORRANGE=").map_or(chroma.is_none(), |range| range == "FULL");
        Ok(Self { reader, name: name.into(), size, chroma, full_range, count: 0 })
    }

    /// The next frame, or `None` at the end.
    pub fn read(&mut self) -> Result<Option<Image>> {
        let (at, [width, height]) = (At::file(&self.name), self.size);
        let marker = line(&mut self.reader, at)?;
        if marker.is_empty() {
            return Ok(None);
        }
        ensure!(
            marker.starts_with("FRAME") && marker.ends_with('\n'),
            at,
            "frame {} does not start with FRAME",
            self.count
        );
        let [cols, rows] = self.chroma.map_or([0; 2], |[across, down]| [width.div_ceil(across), height.div_ceil(down)]);
        let (length, mut planes) = (width * height + 2 * cols * rows, Vec::new());
        self.reader.by_ref().take(length as u64).read_to_end(&mut planes).map_err(|cause| at.io(cause))?;
        ensure!(planes.len() == length, at, "frame {} ends early", self.count);
        self.count += 1;
        // BT.601, which is what the format means by YUV.
        let (black, luma, colour) =
            if self.full_range { (0.0, 1.0, 1.0) } else { (16.0, 255.0 / 219.0, 255.0 / 224.0) };
        let (grey, chroma) = planes.split_at(width * height);
        let [across, down] = self.chroma.map_or([0; 2], |shared| shared.map(usize::ilog2));
        let mut pixels = vec![[0; 3]; grey.len()];
        pixels.par_chunks_mut(width).zip(grey.par_chunks(width)).enumerate().for_each(|(y, (pixels, grey))| {
            let lines = [0, rows].map(|plane| chroma.get((plane + (y >> down)) * cols..).unwrap_or_default());
            for (x, (pixel, &grey)) in pixels.iter_mut().zip(grey).enumerate() {
                let [u, v] = lines.map(|line| colour * (f32::from(*line.get(x >> across).unwrap_or(&128)) - 128.0));
                let grey = luma * (f32::from(grey) - black) + 0.5;
                *pixel = [grey + 1.402 * v, grey - 0.344 * u - 0.714 * v, grey + 1.772 * u].map(|value| value as u8);
            }
        });
        Ok(Some(Image::new(width, height, 3, pixels.as_flattened())?))
    }
}
