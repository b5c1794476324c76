//! What clap knows of an option or an argument, for help and for completion.

use crate::commands::Opt;

/// An option or an argument, as it is typed and what it means.
#[derive(Clone, Debug)]
pub struct Parameter {
    pub label: String,
    pub help: String,
}

impl From<&clap::Arg> for Parameter {
    fn from(arg: &clap::Arg) -> Self {
        let (flags, takes_value) = (flags(arg).join(", "), takes_value(arg));
        let label = match arg.get_value_names().and_then(<[_]>::first).filter(|_| takes_value) {
            None => flags,
            Some(value) if arg.is_require_equals_set() => format!("{flags}[={value}]"),
            Some(value) => format!("{flags} {value}").trim_start().into(),
        };
        let help = arg.get_long_help().or(arg.get_help()).unwrap_or_default().to_string();
        let mut help = paragraphs(&help).collect::<Vec<_>>().join(". ");
        let choices = choices(arg);
        if !choices.iter().all(|choice| help.contains(choice)) {
            help += &format!(" [{}]", choices.join(", "));
        }
        if let Some(default) = arg.get_default_values().first().filter(|_| takes_value) {
            help += &format!(" [default: {}]", default.display());
        }
        Self { label, help }
    }
}

pub fn options_of<'a>(options: impl IntoIterator<Item = &'a Opt>) -> clap::Command {
    clap::Command::default().args(options.into_iter().map(Opt::to_clap))
}

/// The visible arguments and options, with all that clap infers about them filled in.
pub fn arguments(command: clap::Command) -> Vec<clap::Arg> {
    let mut command = command.disable_help_flag(true);
    command.build();
    command.get_arguments().filter(|arg| !arg.is_hide_set()).cloned().collect()
}

pub fn parameters(command: clap::Command) -> Vec<Parameter> {
    arguments(command).iter().map(Parameter::from).collect()
}

/// An option's names, with their dashes.
pub fn flags(arg: &clap::Arg) -> Vec<String> {
    let short = arg.get_short().map(|short| format!("-{short}"));
    short.into_iter().chain(arg.get_long().map(|long| format!("--{long}"))).collect()
}

/// Whether a value follows the option as a word of its own.
pub fn takes_next_word(arg: &clap::Arg) -> bool {
    takes_value(arg) && !arg.is_require_equals_set()
}

/// The values that an argument is limited to, if it is.
pub fn choices(arg: &clap::Arg) -> Vec<String> {
    let values = arg.get_possible_values().into_iter().filter(|value| !value.is_hide_set());
    values.map(|value| value.get_name().into()).collect()
}

fn takes_value(arg: &clap::Arg) -> bool {
    arg.get_num_args().is_some_and(|count| count.takes_values())
}

pub fn paragraphs(text: &str) -> impl Iterator<Item = String> {
    text.split("\n\n").filter(|paragraph| !paragraph.is_empty()).map(String::from)
}
