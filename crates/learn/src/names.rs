//! Enumerations that users spell by name: on the command line, in Python and in model files.
//!
//! `strum` gives each variant its one spelling, and [`impl_names!`](crate::impl_names) reads and writes it:
//!
//! ```
//! #[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
//! #[strum(serialize_all = "kebab-case")]
//! pub enum Side {
//!     TopLeft,
//!     #[strum(serialize = "middle")]
//!     Centre,
//! }
//! polycone_learn::impl_names!(Side, "side");
//!
//! assert_eq!("Top_Left".parse::<Side>().unwrap(), Side::TopLeft);
//! ```

use crate::{Error, Result};
use strum::{VariantArray, VariantNames};

/// The variant that `text` names, in any letter case and with `_` for `-`. The error calls the enumeration `what`.
pub fn parse<E: Copy + VariantArray + VariantNames>(text: &str, what: &str) -> Result<E> {
    let names = <E as VariantNames>::VARIANTS;
    let spelling = text.to_ascii_lowercase().replace('_', "-");
    match names.iter().position(|name| *name == spelling) {
        Some(position) => Ok(<E as VariantArray>::VARIANTS[position]),
        None => Err(Error::Setting(format!("unknown {what} {text:?}; choose from {}", names.join(", ")))),
    }
}

/// Gives `NAMES`, `FromStr` and serde to an enumeration that derives strum's `Display`,
/// `VariantArray` and `VariantNames`. Errors call it `$what`.
#[macro_export]
macro_rules! impl_names {
    ($name:ident, $what:literal) => {
        impl $name {
            /// Every name that `parse` accepts.
            pub const NAMES: &'static [&'static str] = <Self as ::strum::VariantNames>::VARIANTS;
        }

        impl ::std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                $crate::names::parse(text, $what)
            }
        }

        impl ::serde::Serialize for $name {
            fn serialize<S: ::serde::Serializer>(&self, serializer: S) -> ::std::result::Result<S::Ok, S::Error> {
                serializer.serialize_unit_variant(stringify!($name), *self as u32, Self::NAMES[*self as usize])
            }
        }

        impl<'de> ::serde::Deserialize<'de> for $name {
            fn deserialize<D: ::serde::Deserializer<'de>>(deserializer: D) -> ::std::result::Result<Self, D::Error> {
                let text = <String as ::serde::Deserialize>::deserialize(deserializer)?;
                text.parse().map_err(::serde::de::Error::custom)
            }
        }
    };
}

#[cfg(test)]
mod tests {
    use crate::solver::Loss;

    #[test]
    fn names_are_padded_when_written_and_forgiving_when_read() {
        assert_eq!(Loss::NAMES, ["hinge", "squared-hinge"]);
        assert_eq!(format!("{:>7}", Loss::Hinge), "  hinge");
        assert_eq!("Squared_HINGE".parse::<Loss>().unwrap(), Loss::SquaredHinge);
        let refusal = "Log".parse::<Loss>().unwrap_err();
        assert_eq!(refusal.to_string(), "unknown loss \"Log\"; choose from hinge, squared-hinge");
    }
}
