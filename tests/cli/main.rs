//! Runs the real binary against real servers. One test program, so that it is linked once.

mod support;

mod browse;
mod caching;
mod command_line;
mod compatibility;
mod deployments;
mod diagnosing;
mod docs;
mod dumps;
mod edit;
mod engine;
mod faults;
mod guards;
mod inspecting;
mod live;
mod loading;
mod logins;
mod manual;
mod moving_data;
mod output;
mod redis_commands;
mod repl;
mod sandbox;
mod scans;
mod scripts;
mod search;
mod values;
mod verbs;
