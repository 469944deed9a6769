//! `polycone demo`: real commands, on data that it writes itself.

mod scenes;

use super::Arguments;
use super::console::{Console, say};
use anyhow::{Context, Result};
use clap::Parser;
use polycone_io::atomic;
use std::path::Path;

const DIGITS: &str = include_str!("../../../assets/digits.csv");
const ASTRONAUT: &[u8] = include_bytes!("../../../assets/astronaut.jpg");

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
    let inside = |name: &str| Path::new(&folder).join(name);
    let command = |line: &str| {
        let line = format!("polycone {}", line.replace('@', &folder));
        say!("\n$ {line}")?;
        Arguments::try_parse_from(line.split(' '))?.command.run(console)
    };

    say!("# 1. A classifier that says \"unknown\". It learns the digits 0 to 5, and is tested on all ten.")?;
    say!("#    The data is the UCI optical digits, by E. Alpaydin and C. Kaynak (CC BY 4.0).")?;
    for (name, test) in [("digits-train.csv", false), ("digits-test.csv", true)] {
        let lines = DIGITS.split_inclusive('\n').enumerate().filter(|(row, _)| *row == 0 || (row % 3 == 0) == test);
        atomic::write(&inside(name), lines.map(|(_, line)| line).collect::<String>().as_bytes())?;
    }
    command("train classifier @/digits-train.csv --classes 0,1,2,3,4,5 -o @/digits.polycone")?;
    command("eval @/digits.polycone @/digits-test.csv")?;

    say!(
        "\n# 2. A detector. It learns to find cones among clutter from 30 drawn scenes, and is tested on 6 new ones."
    )?;
    scenes::write(&inside("train"), 0..30)?;
    scenes::write(&inside("new"), 30..36)?;
    command("train detector @/train -o @/cones.polycone")?;
    command("eval @/cones.polycone @/new")?;
    command("detect @/cones.polycone @/new --draw @/found")?;

    say!("\n# 3. The built-in face detector, on NASA's public-domain portrait of Eileen Collins.")?;
    atomic::write(&inside("astronaut.jpg"), ASTRONAUT)?;
    command("detect builtin:face @/astronaut.jpg --draw @/found")?;
    Ok(say!("\n# The pictures are in {folder}/found.")?)
}
