//! What holds for every line of a run, and where a line comes from.

use clap::ColorChoice;

use super::plan::{self, Plan, PlanStep};
use crate::commands::Options;
use crate::decode::ValueView;
use crate::model::{Format, Kind, Result};
use crate::render::{Printer, Style};
use crate::syntax::Word;
use crate::target::{Flags, Target, Timeouts};
use crate::tools::Stdin;

/// Where a line comes from.
#[derive(Clone, Copy)]
pub struct Source {
    pub stdin: Stdin,
    /// More replies follow, so each must end its own line.
    pub one_line: bool,
    /// Its number in a script.
    pub line: Option<u64>,
}

#[derive(Clone)]
pub struct Settings {
    pub flags: Flags,
    /// The options given before the command, as `format` and `trace` have changed them since.
    pub defaults: Options,
    pub timing: bool,
    wants_color: bool,
}

impl Settings {
    pub fn new(flags: Flags, defaults: Options, out: &Printer) -> Self {
        let unset = |name| std::env::var_os(name).is_none_or(|value| value.is_empty());
        let wants_color = out.is_terminal()
            && unset("NO_COLOR")
            && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
        Self { flags, defaults, timing: false, wants_color }
    }

    /// A `--node all` before the command holds for each line that names no node of its own.
    pub fn plan(&self, words: Vec<Word>, kind: Kind, stdin: Stdin) -> Result<Plan> {
        let mut plan = plan::plan(words, kind, stdin)?;
        let step = match &mut plan.step {
            PlanStep::Every(every) => &mut every.plan.step,
            step => step,
        };
        if let PlanStep::Call(call) = step
            && self.defaults.names_every_node()
        {
            let node = &mut call.options.get_or_insert_default().node;
            *node = node.take().or_else(|| self.defaults.node.clone());
        }
        Ok(plan)
    }

    /// Sets the output style from the defaults and the options of one line.
    pub fn set_style(&self, out: &mut Printer, line: Option<&Options>, source: Source) {
        self.set_style_for(out, line, source, true);
    }

    /// Unless the command `prints_value`, the options for decoding leave the format as it is.
    pub fn set_style_for(
        &self,
        out: &mut Printer,
        line: Option<&Options>,
        source: Source,
        prints_value: bool,
    ) {
        let (defaults, line) = (&self.defaults, line.unwrap_or(&self.defaults));
        let (view, null) = (ValueView::merge(line.view, defaults.view), line.null || defaults.null);
        let format = line.format.or(defaults.format).unwrap_or(match view {
            _ if null => Format::Plain,
            _ if out.is_terminal() => Format::Table,
            Some(ValueView::Decoded(_)) if prints_value => Format::Json,
            _ => Format::Plain,
        });
        let color = match line.color.or(defaults.color) {
            Some(ColorChoice::Always) => true,
            Some(ColorChoice::Never) => false,
            Some(ColorChoice::Auto) | None => self.wants_color && out.is_terminal(),
        };
        out.set_style(Style { format, view, color, null, one_line: source.one_line });
    }

    /// For the commands of a view that draws their output and asks their questions itself.
    pub fn for_view(&self, options: &Options) -> Self {
        let old = &self.defaults;
        let defaults = Options {
            color: options.color.or(old.color),
            view: ValueView::merge(options.view, old.view),
            timeout: options.timeout.or(old.timeout),
            prefix: [&old.prefix[..], &options.prefix].concat(),
            read_only: old.read_only || options.read_only,
            ..Options::default()
        };
        Self { defaults, timing: false, ..self.clone() }
    }

    /// A second server, under the same guards. `--node` names a node of the first one only.
    pub fn other_target(&self, name: &str, line: Option<&Options>) -> Result<Target> {
        let mut options = [&self.defaults].into_iter().chain(line);
        options.try_fold(self.flags.other_target(name)?, |target, options| {
            with_options(target, &Options { node: None, ..options.clone() })
        })
    }
}

/// The target with the options that concern a connection. They can add a guard, but never lift one.
pub fn with_options(mut target: Target, options: &Options) -> Result<Target> {
    target.read_only |= options.read_only;
    target.prefix.extend(&options.prefix);
    target.trace |= options.trace;
    target.timeouts = options.timeout.map_or(target.timeouts, Timeouts::both);
    match &options.node {
        Some(node) if !options.names_every_node() => target.narrowed(node),
        _ => Ok(target),
    }
}
