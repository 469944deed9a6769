//! The two kinds of detector.

/// How a detector looks for objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Search {
    /// Templates slide over the photo at many scales. It is fast, and suits things of a rigid shape.
    Templates,
    /// A network looks at the photo once, and boxes of any shape are read off its cells. It suits things that vary.
    OnePass,
}
polycone_learn::impl_names!(Search, "search");
