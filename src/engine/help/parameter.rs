//! What clap knows of a command's options and arguments, in one form for help and completion.

use std::any::TypeId;

use itertools::Itertools;

use crate::commands::Opt;
use crate::model::KeyType;
use crate::syntax::option_name;

/// The placeholder for the name of a file.
pub const FILE: &str = "file";

/// An option or a positional argument.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// The short and the long name, with their dashes. A positional argument has neither.
    pub names: Vec<String>,
    /// The placeholder for a value that is a word of its own.
    pub value: Option<String>,
    /// Its value may be the name of a file.
    pub takes_file: bool,
    /// The values to offer for completion.
    pub choices: Vec<String>,
    /// As it is typed, such as `-n, --db N`.
    pub label: String,
    pub summary: String,
    /// All of its help, with its choices and its default.
    pub help: String,
    pub heading: String,
    is_required: bool,
    repeats: bool,
}

impl Parameter {
    /// Those that are not hidden.
    pub fn all_of(command: clap::Command) -> Vec<Self> {
        let mut command = command.disable_help_flag(true);
        command.build();
        command.get_arguments().filter(|arg| !arg.is_hide_set()).map(Self::of).collect()
    }

    pub fn of_options<'a>(options: impl IntoIterator<Item = &'a Opt>) -> Vec<Self> {
        Self::all_of(clap::Command::default().args(options.into_iter().map(Opt::to_clap)))
    }

    fn of(arg: &clap::Arg) -> Self {
        let short = arg.get_short().map(|short| format!("-{short}"));
        let names: Vec<_> =
            short.into_iter().chain(arg.get_long().map(|long| format!("--{long}"))).collect();
        let takes_value = arg.get_num_args().is_some_and(|count| count.takes_values());
        let value_name = arg.get_value_names().and_then(<[_]>::first).filter(|_| takes_value);
        let label = match (names.join(", "), value_name) {
            (names, None) => names,
            (names, Some(value)) if arg.is_require_equals_set() => format!("{names}[={value}]"),
            (names, Some(value)) => format!("{names} {value}").trim_start().into(),
        };
        let is_path = arg.get_value_hint() == clap::ValueHint::AnyPath;
        let value = (takes_value && !arg.is_require_equals_set()).then(|| {
            match &*value_name.map_or(arg.get_id().as_str(), |name| name).to_lowercase() {
                "destination" | "other" | "target" => "target".into(),
                _ if is_path => FILE.into(),
                name => name.into(),
            }
        });
        let values = arg.get_possible_values().into_iter().filter(|value| !value.is_hide_set());
        let mut choices: Vec<String> = values.map(|value| value.get_name().into()).collect();
        let summary = arg.get_help().unwrap_or_default().to_string();
        let help = arg.get_long_help().map_or(summary.clone(), ToString::to_string);
        let mut help = paragraphs(&help).join(". ");
        if !choices.iter().all(|choice| help.contains(choice)) {
            help += &format!(" [{}]", choices.join(", "));
        }
        if let Some(default) = arg.get_default_values().first().filter(|_| takes_value) {
            help += &format!(" [default: {}]", default.display());
        }
        // Those of an `Opt` may be only suggestions, so help leaves them out.
        let opt = Opt::named(arg.get_id().as_str().as_bytes());
        choices.extend(opt.iter().flat_map(|opt| opt.choices).map(ToString::to_string));
        // A module's type is valid too, so clap has no list of these.
        if arg.get_value_parser().type_id() == TypeId::of::<KeyType>() {
            choices.extend(KeyType::KNOWN.iter().map(|known| known.name().to_owned()));
        }
        let heading = arg.get_help_heading().unwrap_or("Options").into();
        let (is_required, repeats) =
            (arg.is_required_set(), matches!(arg.get_action(), clap::ArgAction::Append));
        let takes_file = is_path || value.as_deref() == Some(FILE);
        Self {
            names,
            value,
            takes_file,
            choices,
            label,
            summary,
            help,
            heading,
            is_required,
            repeats,
        }
    }

    pub fn long(&self) -> Option<&String> {
        self.names.last().filter(|name| name.starts_with("--"))
    }

    /// Whether a word such as `-n`, `--db` or `--db=3` is this option.
    pub fn matches(&self, word: &[u8]) -> bool {
        self.names.iter().any(|name| name.as_bytes() == option_name(word))
    }

    /// A positional argument in the notation of `Command::usage`.
    pub fn usage(&self) -> Option<String> {
        let word = match self.value.as_ref().filter(|_| self.names.is_empty())? {
            placeholder if self.choices.is_empty() => placeholder.clone(),
            _ => format!("<{}>", self.choices.join("|").to_uppercase()),
        };
        Some(notation(&word, self.repeats.then_some(&word), self.is_required))
    }
}

/// An argument in the notation of `Command::usage`. `again` is what may be repeated after it.
pub fn notation(once: &str, again: Option<&str>, is_required: bool) -> String {
    let text = match again {
        None => once.into(),
        Some(again) if again == once && !is_required => format!("{once} ..."),
        Some(again) => format!("{once} [{again} ...]"),
    };
    if is_required { text } else { format!("[{text}]") }
}

pub fn paragraphs(text: &str) -> impl Iterator<Item = String> {
    text.split("\n\n").filter(|paragraph| !paragraph.is_empty()).map(String::from)
}
