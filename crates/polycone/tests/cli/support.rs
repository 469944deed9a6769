//! A scratch folder to run commands in, and data to run them on.

use polycone::vision::Image;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn cases() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/cases")
}

pub struct Folder(tempfile::TempDir);

pub struct Outcome {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code(), out, err }
    }

    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, Some(0), "{}", self.err);
        self.out
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    #[track_caller]
    pub fn json_lines(self) -> Vec<Value> {
        self.ok().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Checks the exit status, and that standard error has each of the phrases.
    #[track_caller]
    pub fn says(self, status: i32, phrases: &[&str]) -> Self {
        assert!(
            self.status == Some(status) && phrases.iter().all(|phrase| self.err.contains(phrase)),
            "{:?}: {}",
            self.status,
            self.err
        );
        self
    }
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A folder with a copy of another's content.
    pub fn copy_of(source: &Path) -> Self {
        let folder = Self::new();
        let mut pending = vec![source.to_path_buf()];
        while let Some(path) = pending.pop() {
            match std::fs::read_dir(&path) {
                Ok(entries) => pending.extend(entries.map(|entry| entry.unwrap().path())),
                Err(_) => {
                    folder.write(path.strip_prefix(source).unwrap().to_str().unwrap(), std::fs::read(&path).unwrap())
                }
            }
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn write_image(&self, name: &str, image: &Image) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        polycone::io::write_image(image, self.path(name)).unwrap();
    }

    /// `line` is split at spaces. `$DATA` in it stands for the folder of real data.
    pub fn command_with_networks(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_polycone"));
        let data = std::env::var("POLYCONE_DATA").unwrap_or_default();
        command
            .args(line.split_whitespace().map(|word| word.replace("$DATA", &data)))
            .current_dir(self.0.path())
            .env("POLYCONE_CACHE", self.path("cache"));
        command
    }

    /// The same, but only a command on `$DATA` can have a published network.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.command_with_networks(line);
        if !line.contains("$DATA") {
            command.env("HF_HUB_CACHE", self.path("hub")).env("HF_HUB_OFFLINE", "1");
        }
        command
    }

    pub fn run(&self, line: &str) -> Outcome {
        Outcome::of(&mut self.command(line))
    }
}

/// `rows` rows for each name, round a corner of its own.
pub fn blobs_csv(names: &[&str], rows: usize, seed: u64) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    let line = |i: usize| {
        let class = i % names.len();
        let cells = (0..4).map(|j| format!(",{:.3}", 5.0 * f64::from(j == class) + rng.f64() + rng.f64()));
        format!("{}{}\n", names[class], cells.collect::<String>())
    };
    "label,a,b,c,d\n".to_string() + &(0..rows * names.len()).map(line).collect::<String>()
}

/// Boxes are `(label, [x, y, side])`. A "ring" is round, and a "left" or "right" is a wedge pointing that way.
pub fn scene(size: [usize; 2], boxes: &[(&str, [i32; 3])], seed: u64) -> Image {
    let mut rng = fastrand::Rng::with_seed(seed);
    let tiles: Vec<u8> = (0..97).map(|_| rng.u8(60..140)).collect();
    let mut painted = vec![false; size[0] * size[1]];
    for &(label, [left, top, side]) in boxes {
        // Each pixel of the box that is in the image, and its place from −1 to 1.
        let along = |from: i32, limit: usize| {
            let inside = from.max(0)..(from + side).min(limit as i32);
            inside.map(move |at| (at as usize, 2.0 * (f64::from(at - from) + 0.5) / f64::from(side) - 1.0))
        };
        for (y, v) in along(top, size[1]) {
            for (x, u) in along(left, size[0]) {
                painted[y * size[0] + x] |= match label {
                    "ring" => (0.55..1.0).contains(&u.hypot(v)),
                    "left" => 2.0 * v.abs() < 1.0 + u,
                    _ => 2.0 * v.abs() < 1.0 - u,
                };
            }
        }
    }
    let pixel = |at: usize| {
        let x = at % size[0];
        let y = at / size[0];
        rng.u8(..12) + if painted[at] { 230 } else { tiles[(x / 13 * 7 + y / 17 * 31) % 97] }
    };
    Image::new(size[0], size[1], 1, &(0..size[0] * size[1]).map(pixel).collect::<Vec<_>>()).unwrap()
}

/// Writes `count` scenes with one box of each label, and an imglab file `NAME.xml` for them.
pub fn write_scenes(folder: &Folder, name: &str, labels: &[&str], count: u64, seed: u64) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut xml = String::from("<dataset><images>\n");
    for k in 0..count {
        let mut place = |slot: usize| [slot as i32 * 100 + rng.i32(5..30), rng.i32(5..50), rng.i32(44..66)];
        let boxes: Vec<(&str, [i32; 3])> =
            (0..labels.len()).map(|slot| (labels[(slot + k as usize) % labels.len()], place(slot))).collect();
        folder.write_image(&format!("{name}/{k}.png"), &scene([100 * labels.len() + 60, 130], &boxes, seed + k));
        xml += &format!("<image file='{name}/{k}.png'>");
        xml.extend(boxes.iter().map(|(label, [x, y, side])| {
            format!("<box left='{x}' top='{y}' width='{side}' height='{side}'><label>{label}</label></box>")
        }));
        xml += "</image>\n";
    }
    folder.write(&format!("{name}.xml"), xml + "</images></dataset>");
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is not a list"))
}

/// Whether two lists of numbers agree to within `tolerance`.
pub fn close(a: &Value, b: &Value, tolerance: f64) -> bool {
    list(a).len() == list(b).len()
        && list(a).iter().zip(list(b)).all(|(a, b)| (number(a) - number(b)).abs() <= tolerance)
}
