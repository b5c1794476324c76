//! The ways in which a reply can be shown.

use strum::{EnumString, IntoStaticStr, VariantNames};

use super::{Error, Result, parse};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Format {
    Table,
    #[default]
    Plain,
    Json,
    Csv,
}

impl Format {
    pub const NAMES: &[&str] = Self::VARIANTS;

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn named(name: &[u8]) -> Result<Self> {
        parse(name).ok_or_else(|| {
            let names = Self::NAMES.join(", ");
            Error::usage(format!("`{}` is not one of {names}", name.escape_ascii()))
        })
    }
}
