//! A few thousand more keys of the kitchen shop, for browsing. They are the same on every run.

use std::io::Write;

use fastrand::Rng;
use flate2::Compression;
use flate2::write::GzEncoder;
use itertools::Itertools;

use super::setup::Setup;
use crate::syntax::quote;

const PRODUCTS: usize = 240;
const CUSTOMERS: usize = 120;
const GOODS: [&str; 8] =
    ["kettle", "teapot", "mug", "skillet", "whisk", "ladle", "grater", "colander"];
const FINISHES: [&str; 6] = ["steel", "copper", "enamel", "ceramic", "glass", "bamboo"];
const CITIES: [&str; 6] = ["Oslo", "Berlin", "Lisbon", "Kraków", "東京", "Montréal"];

/// The lines of a script that stores them.
pub fn lines(setup: &Setup) -> Vec<String> {
    let mut shop = Shop { random: Rng::with_seed(1), lines: Vec::new() };
    shop.add_catalog();
    shop.add_searches();
    shop.add_visits(setup.session_prefix);
    if setup.collections.is_some() {
        shop.add_collections();
    }
    shop.lines
}

struct Shop {
    random: Rng,
    lines: Vec<String>,
}

impl Shop {
    fn product(&mut self) -> usize {
        self.random.usize(1..=PRODUCTS)
    }

    fn add_catalog(&mut self) {
        for id in 1..=PRODUCTS {
            let (name, price, stock) = (product_name(id), price(id), self.random.u8(..));
            let product = format!(
                r#"{{"id":{id},"name":"{name}","price":{price},"in_stock":{stock},"tags":["kitchen","{}"]}}"#,
                GOODS[id % GOODS.len()]
            );
            self.lines.push(format!("set catalog:product:{id} {}", quote(product.as_bytes())));
            let rating = format!(
                r#"{{"stars":4.{},"reviews":{}}}"#,
                self.random.u8(..10),
                self.random.u8(..)
            );
            self.lines.push(format!("set catalog:product:{id}:rating {rating} --ttl 6h"));
            if id % 3 == 0 {
                let link = |id| {
                    format!("    <li><a href=\"/products/{id}\">{}</a></li>\n", product_name(id))
                };
                let related: String = (0..12).map(|_| link(self.product())).collect();
                let page = format!(
                    "<article>\n  <h1>{name}</h1>\n  <p>{price} EUR</p>\n  <ul>\n{related}  </ul>\n</article>\n"
                );
                self.lines.push(format!(
                    "set html:products/{id} {} --ttl {}m",
                    quote(&gzip(&page)),
                    self.random.u8(30..240)
                ));
            }
        }
        for (first, goods) in GOODS.into_iter().enumerate() {
            let ids = (1..=PRODUCTS).filter(|id| id % GOODS.len() == first).join(",");
            self.lines.push(format!("set catalog:category:{goods} [{ids}] --encode msgpack"));
        }
    }

    fn add_searches(&mut self) {
        for _ in 0..150 {
            let (first, second, digest) = (self.product(), self.product(), self.random.u64(..));
            let results = format!(
                r#"{{"query":"{}","hits":[{first},{second}],"took_ms":{}}}"#,
                product_name(first),
                self.random.u8(2..40)
            );
            self.lines.push(format!(
                "set search:{digest:016x} {} --encode msgpack --ttl 2h",
                quote(results.as_bytes())
            ));
        }
    }

    /// Sessions, as PHP's handler for this server names and stores them.
    fn add_visits(&mut self, session_prefix: &str) {
        let text = |text: &str| format!("s:{}:\"{text}\";", text.len());
        for visit in 0..700 {
            let customer = self.random.usize(1..=CUSTOMERS);
            let count = self.random.usize(1..5);
            let item = |index| {
                let (product, quantity) = (self.product(), self.random.u8(1..4));
                let (name, price) = (text(&product_name(product)), price(product));
                format!(
                    r#"i:{index};a:3:{{s:4:"item";{name}s:8:"quantity";i:{quantity};s:5:"price";d:{price};}}"#
                )
            };
            let items: String = (0..count).map(item).collect();
            let session = format!(
                "customer|i:{customer};email|{}city|{}newsletter|b:{};cart|a:{count}:{{{items}}}",
                text(&format!("customer-{customer}@example.org")),
                text(CITIES[customer % CITIES.len()]),
                customer % 2,
            );
            let (id, minutes) = (self.random.u128(..), self.random.u16(60..600));
            self.lines.push(format!(
                "set {session_prefix}{id:032x} {} --ttl {minutes}m",
                quote(session.as_bytes())
            ));
            if visit < 90 {
                self.lines.push(format!(
                    "set throttle:203.0.113.{visit} {} --ttl 1h",
                    self.random.u8(1..60)
                ));
            }
        }
    }

    fn add_collections(&mut self) {
        for id in 1..=CUSTOMERS {
            let (city, [one, two, three]) =
                (CITIES[id % CITIES.len()], [(); 3].map(|()| self.product()));
            self.lines.extend([
                format!("hset customer:{id}:account email customer-{id}@example.org city {city} points {one}"),
                format!("sadd customer:{id}:wishlist {one} {two} {three}"),
                format!(r#"rpush customer:{id}:orders {{"product":{one},"total":{}}} {{"product":{two},"total":{}}}"#, price(one), price(two)),
                format!("xadd checkouts {}-0 customer {id} product {two} total {}", 1_700_000_000_000 + id * 61_000, price(two)),
            ]);
        }
        let sale = |id| format!("{} product-{id}", self.random.u16(..900));
        let sales = (1..=PRODUCTS).map(sale).join(" ");
        self.lines.push(format!("zadd bestsellers {sales}"));
    }
}

fn product_name(id: usize) -> String {
    format!("{} {}", FINISHES[id / GOODS.len() % FINISHES.len()], GOODS[id % GOODS.len()])
}

fn price(id: usize) -> String {
    format!("{}.5", 4 + id * 37 % 60)
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    // Writing to memory cannot fail.
    encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish()).unwrap_or_default()
}
