//! What one Redis server says about itself.

use super::Server;
use super::scan::Cursor;
use crate::backend::node::Node;
use crate::backend::{Figures, Pages, Scan};
use crate::model::{Request, Result};

impl Node for Server {
    fn figures(&mut self, section: Option<&str>) -> Result<Figures> {
        let info = self
            .call(&Request::query(["INFO"].into_iter().chain(section).map(Vec::from).collect()))?;
        let info = String::from_utf8_lossy(info.as_bytes().unwrap_or_default());
        let pairs = info
            .lines()
            .filter(|line| !line.starts_with('#'))
            .filter_map(|line| line.split_once(':'));
        Ok(Figures(pairs.map(|(name, value)| (name.into(), value.into())).collect()))
    }

    fn scan(self: Box<Self>, scan: Scan) -> Result<Pages> {
        Ok(Box::new(Cursor::start(*self, scan)?))
    }
}
