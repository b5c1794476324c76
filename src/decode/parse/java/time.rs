//! The `java.time` classes, which all travel as `java.time.Ser`, in ISO 8601.

use jiff::SignedDuration;

use super::text::read_text;
use crate::decode::cursor::ByteCursor;
use crate::decode::error::Result;
use crate::decode::parse::scalar;

const DURATION: u8 = 1;
const INSTANT: u8 = 2;
const LOCAL_DATE: u8 = 3;
const LOCAL_TIME: u8 = 4;
const LOCAL_DATE_TIME: u8 = 5;
const ZONED_DATE_TIME: u8 = 6;
const ZONE_REGION: u8 = 7;
const ZONE_OFFSET: u8 = 8;
const OFFSET_TIME: u8 = 9;
const OFFSET_DATE_TIME: u8 = 10;
const YEAR: u8 = 11;
const YEAR_MONTH: u8 = 12;
const MONTH_DAY: u8 = 13;
const PERIOD: u8 = 14;

pub fn read(input: &mut ByteCursor) -> Result<String> {
    Ok(match input.byte()? {
        DURATION => {
            let duration = SignedDuration::from_secs(input.signed(8)?)
                .checked_add(SignedDuration::from_nanos(input.signed(4)?));
            duration.ok_or_else(|| input.fault("a duration out of range"))?.to_string()
        }
        INSTANT => scalar::timestamp(input.signed(8)?, input.signed(4)?)
            .ok_or_else(|| input.fault("a time out of range"))?,
        LOCAL_DATE => date(input)?,
        LOCAL_TIME => time(input)?,
        LOCAL_DATE_TIME => date_time(input)?,
        ZONED_DATE_TIME => {
            let time = date_time(input)? + &offset(input)?;
            if input.skip(&[ZONE_REGION]) {
                format!("{time}[{}]", read_text(input, 2)?)
            } else {
                time
            }
        }
        ZONE_REGION => read_text(input, 2)?,
        ZONE_OFFSET => offset(input)?,
        OFFSET_TIME => time(input)? + &offset(input)?,
        OFFSET_DATE_TIME => date_time(input)? + &offset(input)?,
        YEAR => format!("{:04}", input.signed(4)?),
        YEAR_MONTH => format!("{:04}-{:02}", input.signed(4)?, input.byte()?),
        MONTH_DAY => format!("--{:02}-{:02}", input.byte()?, input.byte()?),
        PERIOD => format!("P{}Y{}M{}D", input.signed(4)?, input.signed(4)?, input.signed(4)?),
        _ => return Err(input.fault("an unknown type")),
    })
}

fn date(input: &mut ByteCursor) -> Result<String> {
    Ok(scalar::date(input.signed(4)?, input.byte()?, input.byte()?))
}

/// An inverted hour, minute or second says that all the rest is zero.
fn time(input: &mut ByteCursor) -> Result<String> {
    let mut clock = [0; 3];
    for position in 0..clock.len() {
        let byte = input.byte()?;
        if byte >= 0x80 {
            clock[position] = !byte;
            return Ok(scalar::time(clock, 0));
        }
        clock[position] = byte;
    }
    Ok(scalar::time(clock, input.big_endian(4)?))
}

fn date_time(input: &mut ByteCursor) -> Result<String> {
    Ok(format!("{}T{}", date(input)?, time(input)?))
}

/// In quarters of an hour, or after 127 in seconds.
fn offset(input: &mut ByteCursor) -> Result<String> {
    let seconds = if input.skip(&[127]) { input.signed(4)? } else { input.signed(1)? * 900 };
    Ok(scalar::utc_offset(seconds))
}
