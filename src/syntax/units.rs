//! Durations, sizes and counts, read and written.

use std::time::Duration;

use bytesize::ByteSize;

use crate::model::{Error, Result};

/// Past this, adding a duration to a clock could overflow.
const LONGEST: Duration = Duration::from_secs(1 << 53);

/// Seconds, or amounts with units: `90`, `15m`, `1h30m`.
pub fn parse_duration(text: &str) -> Result<Duration> {
    let invalid = |why: &str| {
        Error::usage(format!("`{text}` {why}; write a duration as 90, 90s, 15m, 2h, 45d or 1h30m"))
    };
    if text.split(|character: char| !character.is_alphabetic()).any(|unit| unit == "M") {
        return Err(invalid("could mean minutes or months"));
    }
    let ends_in_digit = text.ends_with(|last: char| last.is_ascii_digit());
    let unit = if ends_in_digit && !text.contains(char::is_alphabetic) { "s" } else { "" };
    match humantime::parse_duration(&(text.to_lowercase() + unit)) {
        Ok(duration) if duration <= LONGEST => Ok(duration),
        Ok(_) | Err(humantime::DurationError::NumberOverflow) => Err(invalid("is out of range")),
        Err(_) => Err(invalid("is not a duration")),
    }
}

pub fn parse_positive_duration(text: &str) -> Result<Duration> {
    Some(parse_duration(text)?)
        .filter(|duration| !duration.is_zero())
        .ok_or_else(|| Error::usage("it must be longer than 0"))
}

/// Bytes, or an amount with a unit: `512`, `10kb`, `1MiB`.
pub fn parse_size(text: &str) -> Result<u64> {
    text.parse()
        .map(|size: ByteSize| size.as_u64())
        .map_err(|_| Error::usage(format!("`{text}` is not a size; write it as 512, 10kb or 1MiB")))
}

/// The two largest units, such as `2h 5m`.
pub fn format_duration(duration: Duration) -> String {
    let seconds = duration.as_secs();
    let pair = |major: u64, major_unit: &str, minor: u64, minor_unit: &str| match minor {
        0 => format!("{major}{major_unit}"),
        _ => format!("{major}{major_unit} {minor}{minor_unit}"),
    };
    match seconds {
        86_400.. => pair(seconds / 86_400, "d", seconds % 86_400 / 3600, "h"),
        3600.. => pair(seconds / 3600, "h", seconds % 3600 / 60, "m"),
        60.. => pair(seconds / 60, "m", seconds % 60, "s"),
        _ => match duration.as_micros() {
            0 => "0s".into(),
            micros @ ..1000 => format!("{micros}µs"),
            micros @ ..1_000_000 => format!("{}ms", (micros / 100) as f64 / 10.0),
            micros => format!("{}s", (micros / 100_000) as f64 / 10.0),
        },
    }
}

pub fn format_size(bytes: u64) -> String {
    ByteSize(bytes).display().si().to_string()
}

/// A count with thousands separators.
pub fn format_count(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", format_count(count / 1000), count % 1000),
    }
}

pub fn format_keys(count: u64) -> String {
    format!("{} {}", format_count(count), if count == 1 { "key" } else { "keys" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_seconds_or_have_units() {
        for (text, millis) in [
            ("90", 90_000),
            ("0", 0),
            ("0.5", 500),
            ("1h30m", 5_400_000),
            ("2H", 7_200_000),
            ("5MS", 5),
        ] {
            assert_eq!(parse_duration(text), Ok(Duration::from_millis(millis)), "{text}");
        }
        for text in
            ["", "15M", "-5", "1h30", "soon", "1e3", "99999999999999999999", "18446744073709551615"]
        {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn figures_are_short() {
        assert_eq!(format_duration(Duration::from_secs(7530)), "2h 5m");
        assert_eq!(format_duration(Duration::from_secs(45 * 86_400)), "45d");
        assert_eq!(format_duration(Duration::from_micros(1250)), "1.2ms");
        assert_eq!(format_count(1_002_003), "1,002,003");
        assert_eq!(parse_size("1MiB"), Ok(1 << 20));
    }
}
