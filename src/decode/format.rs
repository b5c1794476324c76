//! The names of the layers.

use std::str::FromStr;

/// Defines each format once: its variant, the name that users type, and its label in a headline.
macro_rules! formats {
    ($($variant:ident $name:literal $label:literal,)*) => {
        /// One layer of a stored value: a compression or a serialization.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Format {
            $($variant,)*
        }

        impl Format {
            /// What `--decode=FORMAT` accepts.
            pub const NAMES: &[&str] = &[$($name,)*];
            const ALL: &[Self] = &[$(Self::$variant,)*];

            pub(super) fn label(self) -> &'static str {
                match self {
                    $(Self::$variant => $label,)*
                }
            }
        }
    };
}

formats! {
    Json "json" "JSON",
    Msgpack "msgpack" "MessagePack",
    Php "php" "PHP serialize",
    PhpSession "php-session" "PHP session",
    Igbinary "igbinary" "igbinary",
    Pickle "pickle" "Python pickle",
    Java "java" "Java serialization",
    Protobuf "protobuf" "protobuf",
    Protostuff "protostuff" "protostuff",
    Picture "picture" "picture",
    Text "text" "text",
    Number "number" "number as text",
    Boolean "boolean" "boolean",
    JavaByte "java-byte" "Java byte",
    JavaInt "java-int" "Java int",
    JavaLong "java-long" "Java long",
    JavaFloat "java-float" "Java float",
    JavaDouble "java-double" "Java double",
    JavaDate "java-date" "Java date",
    Gzip "gzip" "gzip",
    Zlib "zlib" "zlib",
    Deflate "deflate" "deflate",
    Zstd "zstd" "zstd",
    Lz4 "lz4" "LZ4",
    Fastlz "fastlz" "FastLZ",
    Lzf "lzf" "LZF",
}

impl Format {
    pub(super) fn is_compression(self) -> bool {
        use Format::{Deflate, Fastlz, Gzip, Lz4, Lzf, Zlib, Zstd};
        matches!(self, Gzip | Zlib | Deflate | Zstd | Lz4 | Fastlz | Lzf)
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        position_of(name, Self::NAMES).map(|position| Self::ALL[position])
    }
}

/// Finds a format's name in any letter case, or lists the choices.
pub fn position_of(name: &str, names: &[&str]) -> Result<usize, String> {
    let position = names.iter().position(|known| known.eq_ignore_ascii_case(name));
    position.ok_or_else(|| format!("unknown format {name:?}; use one of: {}", names.join(", ")))
}
