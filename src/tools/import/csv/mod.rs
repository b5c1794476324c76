//! Makes a key of each row of CSV.

mod ending;
mod header;
mod rows;
mod template;

use std::time::Duration;

use encoding_rs::Encoding;
use ending::Ending;
use header::Header;
use itertools::Itertools;
use rows::{Row, next_row};
use template::Template;

use super::input::Input;
use super::spool::Spool;
use crate::model::record::{Content, Field, Record, Timestamp};
use crate::model::{Error, Result};
use crate::render::message;
use crate::syntax::{parse_duration, quote_if_needed};

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct CsvOptions {
    /// For CSV: each row's key, in which {NAME} is its cell in that column
    #[arg(long, value_name = "TEMPLATE", value_parser = parse_key)]
    pub key: Option<Template>,
    /// For CSV: store this string, such as '{email}', and not a hash of the row
    #[arg(long, value_name = "TEMPLATE", value_parser = Template::parse, requires = "key")]
    pub value: Option<Template>,
    /// For CSV: expire after this long, such as 90s, 15m or 45d; 0 is never
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, requires = "key")]
    ttl: Option<Duration>,
}

fn parse_key(text: &str) -> Result<Template> {
    let template = Template::parse(text)?;
    if template.columns().next().is_none() {
        return Err(Error::usage("it names no column, as 'user:{id}' does"));
    }
    Ok(template)
}

/// The names of the columns, if the file looks like CSV.
pub fn columns_of(input: &Input) -> Option<String> {
    let start = input.preview(None);
    let header = Header::guess(&start).filter(|_| !start.contains(&0))?;
    (header.width() > 1 || input.name.to_lowercase().contains(".csv")).then(|| header.list())
}

/// How a row becomes a key.
struct Mapping {
    header: Header,
    key: Template<usize>,
    value: Option<Template<usize>>,
    expires_at: Option<Timestamp>,
}

impl CsvOptions {
    /// The TTL counts from `now`.
    pub fn read(
        &self,
        key: &Template,
        input: Input,
        charset: Option<&'static Encoding>,
        now: Timestamp,
        spool: &mut Spool,
    ) -> Result<()> {
        let header = self.find_header(key, &input, charset)?;
        let mut scanner = input.into_scanner(charset)?;
        let (delimiter, header_line) = (header.delimiter, header.line);
        let mapping =
            self.mapping(key, header, now).map_err(|why| scanner.error(header_line, why))?;
        let mut ending = Ending::default();
        while let Some(row) = next_row(&mut scanner, delimiter)? {
            let line = row.line;
            if line < header_line {
                message::note(&format!("line {line} is above the header, and is skipped"));
            } else if row.cells.iter().any(|cell| str::from_utf8(cell).is_err()) {
                return Err(not_utf8(scanner.error(line, "the text is not UTF-8")));
            } else if line > header_line {
                ending.follow(&row, &mapping.header, &mapping.key);
                match mapping.record(row) {
                    Ok(record) => spool.add(line, record)?,
                    Err(why) => {
                        ending.forget(line);
                        spool.reject(line, &why);
                    }
                }
            }
        }
        if let Some((line, why)) = ending.fault() {
            spool.reject(line, why);
        }
        Ok(())
    }

    fn find_header(
        &self,
        key: &Template,
        input: &Input,
        charset: Option<&'static Encoding>,
    ) -> Result<Header> {
        let (name, start) = (&input.name, input.preview(charset));
        if start.starts_with(b"PK\x03\x04") || start.starts_with(b"\xd0\xcf\x11\xe0") {
            return Err(Error::usage(format!("{name} is a workbook or a zip file, and not CSV"))
                .try_this("save the sheet as CSV"));
        }
        let wanted: Vec<_> =
            key.columns().chain(self.value.iter().flat_map(Template::columns)).collect();
        if let Some(header) = Header::find(&start, &wanted) {
            return Ok(header);
        }
        if start.contains(&0) {
            let why = format!("{name} is binary, or UTF-16 with no byte order mark");
            return Err(Error::usage(why).try_this("save it as UTF-8, or add --charset utf-16le"));
        }
        let header = Header::guess(&start).ok_or_else(|| {
            Error::usage(format!("{name} is empty, or its first row has a stray quote"))
        })?;
        if header.names.iter().any(|name| name.contains(char::REPLACEMENT_CHARACTER)) {
            return Err(not_utf8(Error::usage(format!("{name} is not UTF-8"))));
        }
        let missing = wanted.iter().find_map(|name| header.index_of(name).err());
        let why = missing.map(|why| why.to_string()).unwrap_or_default();
        Err(Error::usage(format!("{name}: {why}")).try_this(format!(
            "a header must name the columns; line {} has {}",
            header.line,
            header.list()
        )))
    }

    fn mapping(&self, key: &Template, header: Header, now: Timestamp) -> Result<Mapping> {
        let resolve = |template: &Template| template.resolve(|name| header.index_of(name));
        let names = header.names.iter().filter(|name| !name.is_empty());
        if let Some(name) = names.duplicates().min().filter(|_| self.value.is_none()) {
            let name = quote_if_needed(name.as_bytes());
            return Err(Error::usage(format!("two columns are named `{name}`")));
        }
        Ok(Mapping {
            key: resolve(key)?,
            value: self.value.as_ref().map(resolve).transpose()?,
            expires_at: self.ttl.filter(|ttl| !ttl.is_zero()).map(|ttl| now.after(ttl)),
            header,
        })
    }
}

impl Mapping {
    /// The key, or why the row is bad.
    fn record(&self, row: Row) -> Result<Record, String> {
        self.check(&row)?;
        let key = self.key.fill(&row.cells);
        let content = match &self.value {
            Some(value) => Content::String { value: value.fill(&row.cells), flags: 0 },
            None => {
                let mut fields = Vec::with_capacity(row.cells.len());
                for (index, (name, value)) in self.header.names.iter().zip(row.cells).enumerate() {
                    if !name.is_empty() {
                        fields.push(Field { name: name.as_str().into(), value, expires_at: None });
                    } else if !value.trim_ascii().is_empty() {
                        return Err(format!("column {} has a value but no name", index + 1));
                    }
                }
                Content::Hash(fields)
            }
        };
        Ok(Record::whole(key, self.expires_at, content))
    }

    fn check(&self, Row { cells, is_misquoted, .. }: &Row) -> Result<(), String> {
        let names = &self.header.names;
        if *is_misquoted {
            return Err("a quoted cell has text after its closing quote".into());
        }
        // A spreadsheet may end some rows in empty cells, which have no name.
        let named = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        if !(named..=names.len()).contains(&cells.len()) {
            let (count, width) = (cells.len(), names.len());
            let plural = if count == 1 { "" } else { "s" };
            return Err(format!("the row has {count} cell{plural}, and the header has {width}"));
        }
        let cell = |index: usize| cells[index].trim_ascii();
        // Where files were joined, a byte order mark may come before it.
        let is_name = |index| {
            let cell = cell(index);
            cell.strip_prefix("\u{feff}".as_bytes()).unwrap_or(cell) == names[index].as_bytes()
        };
        if (0..named).all(is_name) {
            return Err("the row repeats the header".into());
        }
        self.key.columns().try_for_each(|&index| {
            let name = || quote_if_needed(names[index].as_bytes());
            let text = str::from_utf8(&cells[index]).unwrap_or_default();
            let mut ends = text.chars().next().into_iter().chain(text.chars().next_back());
            match text.trim_matches(is_space).as_bytes() {
                [] => Err(format!("`{}` is empty, and the key needs it", name())),
                number if is_rounded(number) => Err(format!(
                    "`{}` is {}, a number that a spreadsheet has rounded; save that column as text",
                    name(),
                    quote_if_needed(number)
                )),
                error if is_formula_error(error) => Err(format!(
                    "`{}` is {}, the error of a spreadsheet's formula",
                    name(),
                    quote_if_needed(error)
                )),
                _ if let Some(space) = ends.find(|end| is_space(*end)) => Err(format!(
                    "`{}` has a space around it (U+{:04X}), which would be part of the key",
                    name(),
                    u32::from(space)
                )),
                _ => Ok(()),
            }
        })
    }
}

/// A spreadsheet writes a long number as in `1.23457E+11`, with its last digits lost.
fn is_rounded(cell: &[u8]) -> bool {
    let [b'1'..=b'9', fraction @ .., b'E', b'+', b'1'..=b'9', b'0'..=b'9'] = cell else {
        return false;
    };
    match fraction {
        [b'.' | b',', digits @ ..] => digits.iter().all(u8::is_ascii_digit),
        other => other.is_empty(),
    }
}

fn is_formula_error(cell: &[u8]) -> bool {
    const ERRORS: &str = "#N/A #REF! #VALUE! #DIV/0! #NAME? #NUM! #NULL! #SPILL! #CALC! #ERROR!";
    cell.starts_with(b"#") && ERRORS.split(' ').any(|error| cell == error.as_bytes())
}

/// Also the no-break and zero-width spaces that come with text from a web page.
fn is_space(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{200b}' | '\u{2060}' | '\u{feff}')
}

fn not_utf8(error: Error) -> Error {
    error.try_this("save it as UTF-8, or name its character set, as in --charset windows-1252")
}
