//! Cluttered scenes with striped traffic cones in them, drawn from a seed.

use super::canvas::Canvas;
use crate::tasks::error::Result;
use crate::tasks::paths::write_file;
use crate::vision::{Image, Rect};
use polycone_io::At;
use std::path::Path;

const SIZE: [usize; 2] = [400, 300];
const WIDTH: f64 = SIZE[0] as f64;
const HEIGHT: f64 = SIZE[1] as f64;
/// Shapes of clutter in a scene, and tries at placing a cone.
const CLUTTER: usize = 45;
const CONES: usize = 3;

impl Canvas {
    fn colour(&mut self) -> [f64; 3] {
        [(); 3].map(|()| self.between(30.0, 230.0))
    }

    /// Discs, boards, plain triangles and striped posts: each shares something with a cone.
    fn add_clutter(&mut self) {
        let rect = Rect::around(
            [self.between(0.0, WIDTH), self.between(0.0, HEIGHT)],
            self.between(10.0, 90.0),
            self.between(10.0, 90.0),
        );
        let colour = self.colour();
        let kind = self.rng.u8(..4);
        self.paint(rect, |x, y| match kind {
            0 => (x * x + y * y < 1.0).then_some(colour),
            1 => Some(colour),
            2 => (2.0 * x.abs() < y + 1.0).then_some(colour),
            _ => (x.abs() < 0.4).then_some(if (y * 7.0).sin() > 0.0 { colour } else { [235.0; 3] }),
        });
    }

    fn add_cone(&mut self, rect: Rect) {
        let body = [self.between(190.0, 255.0), self.between(60.0, 140.0), self.between(0.0, 50.0)];
        let lean = self.between(-0.1, 0.1);
        self.paint(rect, |x, y| {
            let across = (x - lean * (1.0 - y)) / (0.42 + 0.33 * y);
            let colour = if (-0.45..-0.15).contains(&y) || (0.15..0.45).contains(&y) { [245.0; 3] } else { body };
            if y > 0.82 {
                Some(body.map(|value| 0.5 * value))
            } else {
                (across.abs() < 1.0).then(|| colour.map(|value| value * (0.88 - 0.12 * across)))
            }
        });
    }
}

fn draw(seed: u64) -> Result<(Image, Vec<Rect>)> {
    let mut scene = Canvas::new(SIZE, seed);
    let top = scene.colour();
    let bottom = scene.colour();
    let blend = |at: usize| [0, 1, 2].map(|c| top[c] + (bottom[c] - top[c]) * (at / SIZE[0]) as f64 / SIZE[1] as f64);
    scene.pixels = (0..SIZE[0] * SIZE[1]).map(blend).collect();
    for _ in 0..CLUTTER {
        scene.add_clutter();
    }
    let mut cones: Vec<Rect> = Vec::new();
    for _ in 0..CONES {
        let h = scene.between(48.0, 130.0).round();
        let w = (h * scene.between(0.62, 0.78)).round();
        let rect = Rect { x: scene.between(0.0, WIDTH - w).round(), y: scene.between(0.0, HEIGHT - h).round(), w, h };
        if cones.iter().all(|other| other.shared(rect) == 0.0) {
            scene.add_cone(rect);
            cones.push(rect);
        }
    }
    Ok((scene.photographed()?, cones))
}

/// Writes the scenes with these seeds to a new folder, with YOLO labels.
pub fn write(folder: &Path, seeds: std::ops::Range<u64>) -> Result<()> {
    std::fs::create_dir(folder).map_err(|cause| At::file(folder).io(cause))?;
    write_file(folder.join("classes.txt"), b"cone\n")?;
    for seed in seeds {
        let (image, cones) = draw(seed)?;
        let labels: String = cones.iter().map(yolo_row).collect();
        crate::io::write_image(&image, folder.join(format!("scene-{seed:02}.png")))?;
        write_file(folder.join(format!("scene-{seed:02}.txt")), labels.as_bytes())?;
    }
    Ok(())
}

fn yolo_row(rect: &Rect) -> String {
    let [x, y] = rect.centre();
    format!("0 {:.5} {:.5} {:.5} {:.5}\n", x / WIDTH, y / HEIGHT, rect.w / WIDTH, rect.h / HEIGHT)
}
