//! Lessons in the sandbox: each sets tasks at the REPL, and checks them against the server.

mod caching;
mod checker;

mod faults;
mod operations;
mod redis_types;
mod task;

use std::ops::ControlFlow;

use itertools::Itertools;

use checker::Checker;

use faults::Application;
use task::{Goal, Lesson, Task};

use super::repl::{LineOutcome, Repl};
use crate::engine::help::Page;
use crate::engine::{Session, Status};
use crate::model::{Error, ErrorKind, Exit, Result};
use crate::render::message;
use crate::target::Origin;

const CONTROLS: &str = "Type `hint` for a nudge, `answer` for a solution, `skip` to move on, `task` to start a task again, `lessons` for the list and `exit` to leave. `lesson NUMBER` goes to a lesson, and `found NAME` answers a task that asks for a name.";

#[derive(Clone, Copy, PartialEq)]
pub enum Course {
    /// How applications use a store.
    Basics,
    /// How to find and fix faults.
    Operations,
}

pub fn run(session: &mut Session, course: Course) -> Result<Exit> {
    let (kind, client) = (session.target().kind, session.reopen_untraced());
    let lessons = match course {
        Course::Basics if client.capabilities().native_commands => {
            [caching::LESSONS, redis_types::LESSONS]
        }
        Course::Basics => [caching::LESSONS, &[]],
        Course::Operations => [operations::LESSONS, &[]],
    };
    let mut tutorial = Tutorial {
        lessons: lessons.into_iter().flatten().collect(),
        lesson: 0,
        task: 0,
        checker: Checker(client),
        application: Application::default(),
        repl: Repl::start(session)?,
    };
    tutorial.say(|page| {
        page.paragraph(&format!("This is a real {kind} that is removed when you leave, so nothing can be harmed. Every command but `connect` works, and Tab completes."));
        page.paragraph(CONTROLS);
    })?;
    tutorial.set_task()?;
    while let Some(line) = tutorial.repl.next_line()? {
        match tutorial.run_line(&line) {
            Ok(ControlFlow::Break(())) => break,
            Ok(ControlFlow::Continue(())) => {}
            Err(error) if error.is_connection() => message::error(
                &error.try_this("if the server was stopped, `exit` and start the tutorial again"),
                None,
            ),
            Err(error) => message::error(&error, None),
        }
    }
    Ok(Exit::Done)
}

struct Tutorial<'a> {
    repl: Repl<'a>,
    checker: Checker,
    application: Application,
    lessons: Vec<&'static Lesson>,
    /// Past the last one when all are done.
    lesson: usize,
    task: usize,
}

impl Tutorial<'_> {
    fn current(&self) -> Option<&'static Task> {
        self.lessons.get(self.lesson).map(|lesson| &lesson.tasks[self.task])
    }

    fn run_line(&mut self, line: &str) -> Result<ControlFlow<()>> {
        let lower_case = line.to_lowercase();
        match (&lower_case.split_whitespace().collect::<Vec<_>>()[..], self.current()) {
            (["hint", ..], Some(task)) => self.tell(&format!("Hint: {}", task.hint))?,
            (["answer", ..], Some(task)) => {
                let answer = faults::complete_answer(task.answer, &mut self.checker)?;
                self.say(|page| page.verbatim(&format!("Type: {answer}")))?
            }
            (["found", name @ ..], Some(task)) => self.check_name(task, &name.join(" "))?,
            (["skip" | "next", ..], Some(_)) => self.advance()?,
            (["task" | "hint" | "answer" | "skip" | "next", ..], _) => self.set_task()?,
            (
                [
                    "help" | "?",
                    "task" | "hint" | "answer" | "skip" | "next" | "lesson" | "lessons" | "found",
                ],
                _,
            ) => self.tell(CONTROLS)?,
            (["lesson"] | ["lessons", ..], _) => self.list_lessons()?,
            (["lesson", wanted @ ..], _) => {
                (self.lesson, self.task) = (self.find_lesson(&wanted.join(" "))?, 0);
                self.set_task()?;
            }
            (["connect", _, ..], _) => {
                self.repl.drop_pasted_lines();
                return Err(Error::refused("the tutorial stays on its own server")
                    .try_this("leave it with `exit`"));
            }
            _ => {
                let ControlFlow::Continue(ran) = self.repl.run_line(line) else {
                    return Ok(ControlFlow::Break(()));
                };
                // The next task might ask for a key to be deleted.
                if self.repl.session.target().origin != Origin::Sandbox {
                    message::note("That left the tutorial's own server, so the tutorial ends.");
                    return Ok(ControlFlow::Break(()));
                }
                if matches!(lower_case.trim(), "help" | "?") {
                    self.tell(CONTROLS)?;
                }
                self.check_task(&ran)?;
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn check_task(&mut self, ran: &LineOutcome) -> Result<()> {
        let session = &*self.repl.session;
        let Some(task) =
            self.current().filter(|_| ran.exit <= Exit::No && session.status() == Status::Ready)
        else {
            return Ok(());
        };
        let mut unmet_goals =
            task.goals.iter().map(|goal| match self.checker.unmet(goal, ran.name) {
                Err(error) if error.kind() == ErrorKind::Server => Ok(Some(error.to_string())),
                other => other,
            });
        let Some(unmet) = unmet_goals.find_map(Result::transpose).transpose()? else {
            return self.pass();
        };
        if let Some(fault) = self.lessons[self.lesson].fault {
            self.application.keep_running(fault, &mut self.checker)?;
        }
        // Looking around is not an attempt.
        let is_expected_command = task
            .goals
            .iter()
            .any(|goal| matches!(goal, Goal::Uses(names) if names.contains(&ran.name)));
        let advice = match session.target().database {
            _ if !ran.writes && !is_expected_command => return Ok(()),
            0 => "`hint` helps, and `task` starts again",
            _ => "The lessons use database 0: `select 0`",
        };
        self.tell(&format!("Not yet: {unmet}. {advice}."))
    }

    fn check_name(&mut self, task: &Task, name: &str) -> Result<()> {
        // A prefix may be typed as a pattern.
        let name = name.trim_matches(['\'', '"', ':', '*']);
        match task.goals {
            [Goal::Names(wanted)] if name == *wanted => self.pass(),
            [Goal::Names(_)] => self.tell("Not yet: that is not the cause. `hint` helps."),
            _ => self.tell(&format!("There is nothing to name. Task: {}", task.instruction)),
        }
    }

    fn pass(&mut self) -> Result<()> {
        self.say(|page| page.heading("✓ Well done."))?;
        self.advance()
    }

    fn advance(&mut self) -> Result<()> {
        self.task += 1;
        if self.task == self.lessons[self.lesson].tasks.len() {
            (self.lesson, self.task) = (self.lesson + 1, 0);
        }
        self.set_task()
    }

    fn set_task(&mut self) -> Result<()> {
        let Some(task) = self.current() else {
            return self.say(|page| {
                page.heading("\nThat was the last lesson.");
                page.paragraph("The server is yours until `exit`. `help` lists the commands, and `cachectl sandbox` opens a fresh one.");
            });
        };
        let Lesson { title, fault, tasks } = self.lessons[self.lesson];
        if let Some(fault) = fault {
            self.application.cause(*fault, &mut self.checker)?;
        }
        self.checker.ask_all(task.setup)?;
        self.repl.forget_keys();
        let heading = format!(
            "\nLesson {} of {}: {title} ({}/{})",
            self.lesson + 1,
            self.lessons.len(),
            self.task + 1,
            tasks.len()
        );
        self.say(|page| {
            page.heading(&heading);
            page.paragraph(task.background);
            page.paragraph(&format!("Task: {}", task.instruction));
        })
    }

    /// The position of the lesson with this number, or this start of a title.
    fn find_lesson(&self, wanted: &str) -> Result<usize> {
        let is_wanted = |(at, lesson): (usize, &&Lesson)| {
            wanted.parse() == Ok(at + 1) || lesson.title.to_lowercase().starts_with(wanted)
        };
        self.lessons.iter().enumerate().position(is_wanted).ok_or_else(|| {
            Error::usage(format!("the lessons go from 1 to {}", self.lessons.len()))
                .try_this("`lessons` lists them")
        })
    }

    fn list_lessons(&mut self) -> Result<()> {
        let mut rows = self.lessons.iter().enumerate().map(|(at, lesson)| {
            format!("{} {:2}  {}", if at == self.lesson { '>' } else { ' ' }, at + 1, lesson.title)
        });
        let rows = rows.join("\n");
        self.say(|page| {
            page.verbatim(&rows);
            page.paragraph("`lesson NUMBER` goes to one.");
        })
    }

    fn tell(&mut self, text: &str) -> Result<()> {
        self.say(|page| page.paragraph(text))
    }

    fn say(&mut self, write: impl FnOnce(&mut Page)) -> Result<()> {
        self.repl.session.use_style(None);
        let out = &mut self.repl.session.out;
        let mut page = Page::new(out.width());
        write(&mut page);
        out.print_text(&page.finish()).and_then(|()| out.flush())
    }
}
