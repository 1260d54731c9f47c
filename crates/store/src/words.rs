/// A word that names none of an enum's variants.
#[derive(Clone, Debug, thiserror::Error)]
#[error("expected one of: {}", .0.join(", "))]
pub struct UnknownWord(pub(crate) &'static [&'static str]);

/// Declares an enum whose variants are spelled the same in the database, in JSON and on a command line.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            /// Every value, in the order of declaration.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The word for this value.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::UnknownWord;
            fn from_str(word: &str) -> Result<Self, Self::Err> {
                match word {
                    $($word => Ok(Self::$variant),)+
                    _ => Err($crate::UnknownWord(&[$($word),+])),
                }
            }
        }

        impl $crate::sql::ToParam for $name {
            fn param(&self) -> $crate::sql::Param<'_> {
                $crate::sql::Param::Text(self.as_str())
            }
        }

        impl $crate::sql::FromCell for $name {
            fn from_cell(cell: $crate::sql::Cell) -> Option<Self> {
                <String as $crate::sql::FromCell>::from_cell(cell)?.parse().ok()
            }
        }
    };
}

pub(crate) use words;
