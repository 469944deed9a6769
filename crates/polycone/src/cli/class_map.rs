//! `--map`, which `eval` and `score` share.

use clap::Args;
use std::collections::BTreeMap;

#[derive(Args)]
pub struct ClassMapFlag {
    /// Boxes: take a class of the data for one of the detector's that has another name; may be repeated
    #[arg(long = "map", value_name = "NAME=OTHER", value_parser = pair)]
    pairs: Vec<(String, String)>,
}

fn pair(text: &str) -> Result<(String, String), String> {
    let (name, other) = text.split_once('=').ok_or("give two classes' names, as in pedestrian=person")?;
    Ok((name.trim().into(), other.trim().into()))
}

impl ClassMapFlag {
    /// A pair may be in either order, so one whose first name is taken is turned round.
    pub fn into_map(self) -> BTreeMap<String, String> {
        let mut map = BTreeMap::new();
        for (name, other) in self.pairs {
            if map.contains_key(&name) {
                map.insert(other, name)
            } else {
                map.insert(name, other)
            };
        }
        map
    }
}
