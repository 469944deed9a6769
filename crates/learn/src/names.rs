//! Enumerations that users spell by name: on the command line, in Python and in model files.

/// Declares an enumeration with one spelling a variant, shared by `Display`, `FromStr` and serde.
#[doc(hidden)]
#[macro_export]
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident ($what:literal) { $($(#[$doc:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, ::serde::Serialize, ::serde::Deserialize)]
        #[serde(try_from = "String")]
        #[non_exhaustive]
        pub enum $name { $($(#[$doc])* #[serde(rename = $text)] $variant,)+ }

        impl $name {
            /// Every name that `parse` accepts.
            pub const NAMES: &'static [&'static str] = &[$($text),+];
        }

        impl ::std::fmt::Display for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.pad(match self { $(Self::$variant => $text,)+ })
            }
        }

        impl ::std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(text: &str) -> ::std::result::Result<Self, Self::Err> {
                match text.to_ascii_lowercase().replace('_', "-").as_str() {
                    $($text => Ok(Self::$variant),)+
                    _ => Err($crate::Error::Setting(format!(
                        "unknown {} {text:?}; choose from {}", $what, Self::NAMES.join(", ")
                    ))),
                }
            }
        }

        impl TryFrom<String> for $name {
            type Error = $crate::Error;

            fn try_from(text: String) -> ::std::result::Result<Self, $crate::Error> {
                text.parse()
            }
        }
    };
}
