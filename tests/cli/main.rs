//! Runs the real binary against real servers. One test program, so that it is linked once.

mod support;

mod browse;
mod deployments;
mod diagnosing;
mod docs;
mod dumps;
mod edges;
mod edit;
mod engine;
mod faults;
mod guards;
mod live;
mod loading;
mod logins;
mod manual;
mod moving_data;
mod output;
mod patterns;
mod redis_commands;
mod relatives;
mod repl;
mod sandbox;
mod scans;
mod scripts;
mod search;
mod survey;
mod values;
mod verbs;
