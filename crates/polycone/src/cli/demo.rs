//! `polycone demo`: real commands, on data that it writes itself.

use super::Arguments;
use super::console::Console;
use super::output::outln;
use crate::tasks::write_samples;
use anyhow::{Context, Result};
use clap::Parser;

/// Makes `polycone-demo`, or the first of `polycone-demo-2`, `-3`, … that does not exist.
fn new_folder() -> Result<String> {
    let mut number = 1;
    loop {
        let name = if number == 1 { "polycone-demo".into() } else { format!("polycone-demo-{number}") };
        match std::fs::create_dir(&name) {
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => number += 1,
            made => return made.map(|()| name).context("the demo cannot make its folder here"),
        }
    }
}

pub fn run(console: &Console) -> Result<()> {
    let folder = new_folder()?;
    write_samples(&folder)?;
    let command = |line: &str| {
        let line = format!("polycone {}", line.replace('@', &folder));
        outln!("\n$ {line}")?;
        Arguments::try_parse_from(line.split(' '))?.command.run(console)
    };

    outln!("# 1. A classifier that says \"unknown\". It learns the digits 0 to 5, and is tested on all ten.")?;
    outln!("#    The data is the UCI optical digits, by E. Alpaydin and C. Kaynak (CC BY 4.0).")?;
    command("train classifier @/digits-train.csv --classes 0,1,2,3,4,5 -o @/digits.polycone")?;
    command("eval @/digits.polycone @/digits-test.csv")?;

    outln!("\n# 2. A detector. It learns to find cones among clutter from 30 drawn scenes, and is tested on 6 more.")?;
    command("train detector @/train -o @/cones.polycone")?;
    command("eval @/cones.polycone @/new")?;
    command("detect @/cones.polycone @/new --draw @/found")?;

    outln!("\n# 3. The built-in face detector, on NASA's public-domain portrait of Eileen Collins.")?;
    command("detect builtin:face @/astronaut.jpg --draw @/found")?;

    outln!("\n# 4. The cone detector as one ONNX file, which runs without polycone.")?;
    command("export @/cones.polycone -o @/cones.onnx")?;

    if cfg!(feature = "networks") {
        outln!("\n# 5. Defects, learned from good circuit boards alone.")?;
        outln!("#    Real parts need the pretrained network, which is downloaded when --features is left out.")?;
        command("train defects @/boards --features @/tiny.onnx --size 640 -o @/boards.polycone")?;
        command("eval @/boards.polycone @/boards --report @/boards.html")?;
    }

    outln!("\n# The pictures are in {folder}/found. To label photos while the detector learns, try:")?;
    Ok(outln!("#    polycone label {folder}/train")?)
}
