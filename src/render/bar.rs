//! The bars of a chart.

const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

/// A bar that `whole` would fill to `width` columns. Anything above nothing shows.
pub fn bar(part: f64, whole: f64, width: usize) -> String {
    let share = if whole > 0.0 { part / whole } else { 0.0 };
    let eighths = (share * (width * 8) as f64).ceil() as usize;
    "█".repeat(eighths / 8) + EIGHTHS[eighths % 8]
}
