//! The parts of a report that only a terminal shows.

const HEIGHTS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// One column for each value, on a scale from zero to the highest, with a gap for an unknown one.
pub fn sparkline(values: &[Option<f64>]) -> String {
    let highest =
        values.iter().flatten().fold(f64::MIN_POSITIVE, |highest, value| value.max(highest));
    let column = |value: f64| HEIGHTS[((value / highest * 7.0).round() as usize).min(7)];
    values.iter().map(|value| value.map_or(' ', column)).collect()
}
