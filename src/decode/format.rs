//! The names of the layers.

use std::str::FromStr;

/// Defines each format once: its variant, the name that users type, and its label in a headline.
macro_rules! formats {
    ($($variant:ident $name:literal $label:literal,)*) => {
        /// One layer of a stored value: a compression, an encoding, a header or a serialization.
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
    Marshal "marshal" "Ruby Marshal",
    Cbor "cbor" "CBOR",
    Bson "bson" "BSON",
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
    Snappy "snappy" "snappy",
    Brotli "brotli" "brotli",
    Base64 "base64" "base64",
    Utf16 "utf-16" "UTF-16",
    Flask "flask-caching" "Flask-Caching",
    Magento "magento" "Magento",
    Rails "rails" "Rails entry",
}

impl Format {
    pub(super) fn is_compression(self) -> bool {
        use Format::{Brotli, Deflate, Fastlz, Gzip, Lz4, Lzf, Snappy, Zlib, Zstd};
        matches!(self, Gzip | Zlib | Deflate | Zstd | Lz4 | Fastlz | Lzf | Snappy | Brotli)
    }

    /// Whether it holds bytes, which are decoded in their turn.
    pub(super) fn is_wrapper(self) -> bool {
        use Format::{Base64, Flask, Magento, Rails, Utf16};
        self.is_compression() || matches!(self, Base64 | Utf16 | Flask | Magento | Rails)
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
