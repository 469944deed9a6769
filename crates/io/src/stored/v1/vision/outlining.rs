//! What outlines a detector's objects.
//!
//! The constants in `polycone_vision::detect::outlining` and `polycone_vision::masks` are part of the format too.

use crate::stored::tensor;
use polycone_vision::detect::outlining as library;
use polycone_vision::masks;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Outliner {
    sam: Option<Sam>,
    /// One for the detector, and one for each that was added to it.
    heads: Vec<Option<MaskHead>>,
    rules: Vec<Rule>,
}

#[derive(Serialize, Deserialize)]
struct Sam {
    /// A whole safetensors file.
    #[serde(with = "tensor")]
    network: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct MaskHead {
    #[serde(with = "tensor")]
    weights: Vec<f32>,
}

#[derive(Serialize, Deserialize)]
struct Rule {
    class: String,
    sam_share: f32,
    shift: f32,
    margins: [f64; 2],
    reach: f64,
    follow: f64,
}

impl From<library::Outliner> for Outliner {
    fn from(library::Outliner { sam, heads, rules }: library::Outliner) -> Self {
        let rule = |(class, library::Rule { mixture, margins, reach, follow })| {
            let library::Mixture { sam_share, shift } = mixture;
            Rule { class, sam_share, shift, margins, reach, follow }
        };
        Self {
            sam: sam.map(|sam| Sam { network: sam.weights().to_vec() }),
            heads: heads.into_iter().map(|head| head.map(|own| MaskHead { weights: own.weights })).collect(),
            rules: rules.into_iter().map(rule).collect(),
        }
    }
}

impl From<Outliner> for library::Outliner {
    fn from(Outliner { sam, heads, rules }: Outliner) -> Self {
        let rule = |Rule { class, sam_share, shift, margins, reach, follow }| {
            (class, library::Rule { mixture: library::Mixture { sam_share, shift }, margins, reach, follow })
        };
        Self {
            sam: sam.map(|sam| masks::Sam::new(sam.network.into())),
            heads: heads.into_iter().map(|head| head.map(|own| library::MaskHead { weights: own.weights })).collect(),
            rules: rules.into_iter().map(rule).collect(),
        }
    }
}
