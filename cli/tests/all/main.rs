//! The binary as users run it: real processes, and real sockets on loopback.

mod access;
mod bad_actors;
mod commands;
mod experiments;
mod faults;
mod harness;
mod lifetime;
mod outputs;
mod resume;
mod stopping;
mod training;
