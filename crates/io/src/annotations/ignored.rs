//! The ways that labelling tools mark a box as neither an example nor background.

use crate::error::At;
use crate::{Result, text};

/// The label that LabelMe, and whatever is converted from it, gives a region that is ignored for every class.
pub const IGNORE_LABEL: &str = "__ignore__";
/// The labels of a region that holds no object.
pub const BACKGROUND_LABELS: [&str; 2] = ["_background_", "__background__"];
/// The names of the flags, in lower case and without separators.
const FLAGS: [&str; 7] = ["difficult", "isdifficult", "ignore", "ignored", "iscrowd", "crowd", "isgroupof"];

/// Whether a field, attribute or column of this name marks a box as ignored.
pub fn is_flag(name: &str) -> bool {
    let letters = || name.bytes().filter(u8::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase());
    FLAGS.iter().any(|flag| letters().eq(flag.bytes()))
}

/// Whether any of a box's fields, given as names and values, marks it as ignored.
pub fn is_flagged(fields: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>, at: At<'_>) -> Result<bool> {
    let mut flags = fields.into_iter().filter(|(name, _)| is_flag(name.as_ref()));
    flags.try_fold(false, |any, (name, value)| Ok(text::flag(Some(value.as_ref()), name.as_ref(), at)? || any))
}

/// The flags of a JSON object, or of a list of objects with a `name` and a `value`, as [`is_flagged`] takes them.
pub fn json_fields(holder: &serde_json::Value) -> impl Iterator<Item = (&str, String)> {
    let keyed = holder.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value));
    let listed = holder.as_array().into_iter().flatten().filter_map(|own| Some((own["name"].as_str()?, &own["value"])));
    keyed.chain(listed).filter(|(name, _)| is_flag(name)).map(|(name, value)| (name, crate::json::text(value)))
}
