//! The `snakepit` command: arguments and wiring. It is a library so that `legacy/` can build it too.

mod arguments;
mod console;
mod services;

use std::io::{Write, stdout};
use std::process::ExitCode;

use anyhow::{Context, Result};
use arguments::{Cli, Command};
use clap::{CommandFactory, Parser};
use console::Console;
use services::Role;
use snakepit_actor::{Route, fleet};
use snakepit_common::net::{Contact, credentials};
use snakepit_network::archive::replace_file;
use snakepit_network::model::Model;
use snakepit_network::{cores, to_torchscript};
use snakepit_viewer::{eval, record, status, watch};

pub fn main() -> ExitCode {
    let Cli { command, log } = Cli::parse();
    let shows_progress =
        matches!(command, Command::Train { .. } | Command::Learner { .. } | Command::Eval { .. });
    let console = Console::start(log, shows_progress);
    match run(command, &console) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            console.fail(&error);
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command, console: &Console) -> Result<()> {
    let mut out = stdout();
    match command {
        Command::Train { run, actors, listen, credentials } => {
            let listen = listen.map(|address| Contact { address, credentials });
            on_network_threads(services::learn(Role::Train { actors }, run, listen, console))?;
        }
        Command::Learner { run, listen, credentials, stay } => {
            let listen = Some(Contact { address: listen, credentials });
            on_network_threads(services::learn(Role::Learner { stay }, run, listen, console))?;
        }
        Command::Actor { contact, count, name, parent, inherited } => {
            parent.map(fleet::die_with).transpose()?;
            let route = if inherited { services::inherited_route()? } else { Route::Network(contact.into()) };
            on_this_thread(services::act(route, count, name, console))?;
        }
        Command::Eval { games, count, json, transcripts } => {
            let model = games.load()?;
            let report =
                eval::evaluate(&model, count as usize, games.seed, transcripts.as_deref(), &console.bar)?;
            writeln!(out, "{}", if json { serde_json::to_string(&report)? } else { report.to_string() })?;
        }
        Command::Watch { games, speed } => watch::watch(&games.load()?, games.seed, speed)?,
        Command::Record { games, out: file, speed, view } => {
            let game = record::record(&games.load()?, &file, games.seed, speed, view)?;
            writeln!(out, "Wrote {}: {game}", file.display())?;
        }
        Command::Export { model, out: file } => {
            let script = to_torchscript(&Model::load(&model)?)?;
            replace_file(&file, &script, None).with_context(|| format!("cannot write {}", file.display()))?;
            writeln!(out, "Wrote {}", file.display())?;
        }
        Command::Status { contact, json } => {
            let status = on_this_thread(status::fetch(&contact.into()))?;
            if json {
                writeln!(out, "{}", serde_json::to_string(&status)?)?
            } else {
                status::print(&status, out)?
            }
        }
        Command::Credentials { dir } => {
            let verb = if credentials::create(&dir)? { "Wrote" } else { "Kept the existing" };
            writeln!(out, "{verb} {} and {}", dir.join("learner").display(), dir.join("actor").display())?;
        }
        Command::Config(options) => write!(out, "{}", options.layers().resolve()?.to_toml()?)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "snakepit", &mut script);
            out.write_all(&script)?;
        }
    }
    Ok(())
}

/// The learner checks every actor's ticks on these threads; a quarter of the cores is ample.
fn on_network_threads<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let threads = cores().div_ceil(4);
    tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?.block_on(work)
}

fn on_this_thread<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}
