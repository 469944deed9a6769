//! One colour for each class, in every picture.

use std::collections::BTreeMap;

/// Black text is legible on each.
const COLOURS: [[u8; 3]; 8] = [
    [0, 200, 255],
    [255, 110, 200],
    [255, 130, 40],
    [180, 160, 255],
    [255, 95, 95],
    [255, 200, 0],
    [190, 255, 60],
    [0, 230, 90],
];
/// Further hues lie this share of the circle apart, the golden angle, and their channels span these levels.
const HUE_STEP: f64 = 0.382;
const LEVELS: [f64; 2] = [120.0, 250.0];

fn further_colour(number: usize) -> [u8; 3] {
    [0.0, 1.0, 2.0].map(|channel| {
        let angle = std::f64::consts::TAU * (HUE_STEP * number as f64 + channel / 3.0);
        (LEVELS[0] + (LEVELS[1] - LEVELS[0]) * (0.5 + angle.cos() / 2.0)) as u8
    })
}

/// The colour of each of these classes. A name chooses its own, so that it has that among any others too. Only where two
/// choose the same does the later in sorted order take the next that is free.
pub fn class_colours<'a>(classes: impl IntoIterator<Item = &'a str>) -> BTreeMap<&'a str, [u8; 3]> {
    let wish = |name: &str| crc32fast::hash(name.as_bytes()) as usize % COLOURS.len();
    let mut colours = BTreeMap::from_iter(classes.into_iter().map(|name| (name, [0; 3])));
    let mut free = COLOURS.map(Some);
    let mut displaced = Vec::new();
    for (name, colour) in &mut colours {
        match free[wish(name)].take() {
            Some(own) => *colour = own,
            None => displaced.push((wish(name), colour)),
        }
    }
    for (number, (wish, colour)) in displaced.into_iter().enumerate() {
        let next = (0..COLOURS.len()).find_map(|step| free[(wish + step) % COLOURS.len()].take());
        *colour = next.unwrap_or_else(|| further_colour(number));
    }
    colours
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_keeps_its_colour_among_others_and_shares_it_with_none() {
        assert_eq!(class_colours(["head"])["head"], class_colours(["helmet", "head", "car"])["head"]);
        let names = Vec::from_iter((0..80).map(|k| format!("class {k}")));
        let colours = class_colours(names.iter().map(String::as_str));
        assert_eq!(std::collections::HashSet::<&[u8; 3]>::from_iter(colours.values()).len(), names.len());
        assert_eq!(colours, class_colours(names.iter().rev().map(String::as_str)));
    }
}
