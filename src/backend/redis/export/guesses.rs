//! What the keys read so far suggest about the next ones. A wrong guess costs a further step.

use super::step::{Next, ReadStep};
use super::whole::Found;
use crate::model::record::Content;

/// The range of the length up to which a string is read without asking for its own.
const SHORTEST_STRING: usize = 100;
const LONGEST_STRING: usize = 1000;
/// The answers that a guess rests on.
const SAMPLE: usize = 1000;

pub struct Guesses {
    /// Nearly all keys are strings, so TYPE is not worth asking.
    expects_strings: bool,
    /// The shorter it is, the more strings can be in flight.
    pub string_length: usize,
    sample: Sample,
}

#[derive(Default)]
struct Sample {
    answers: usize,
    other_types: usize,
    longest_string: Option<usize>,
}

impl Guesses {
    pub fn new() -> Self {
        Self { expects_strings: false, string_length: LONGEST_STRING, sample: Sample::default() }
    }

    pub fn first_step(&self) -> ReadStep {
        if self.expects_strings {
            ReadStep::GuessedString(self.string_length)
        } else {
            ReadStep::Type
        }
    }

    /// Counts one answer, by the step that follows it.
    pub fn note(&mut self, next: &Next) {
        let sample = &mut self.sample;
        let mut note_string =
            |length| sample.longest_string = sample.longest_string.max(Some(length));
        match next {
            Next::Found(Found::Value { content: Content::String { value, .. }, .. }) => {
                note_string(value.len())
            }
            Next::Step(ReadStep::StringLength) => note_string(LONGEST_STRING),
            Next::Step(ReadStep::GuessedString(_) | ReadStep::MeasuredString(_))
            | Next::Found(Found::Nothing) => {}
            _ => sample.other_types += 1,
        }
        sample.answers += 1;
        if sample.answers == SAMPLE {
            let Sample { other_types, longest_string, .. } = std::mem::take(sample);
            self.expects_strings = other_types * 100 < SAMPLE;
            if let Some(longest) = longest_string {
                self.string_length = (longest + longest / 4).clamp(SHORTEST_STRING, LONGEST_STRING);
            }
        }
    }
}
