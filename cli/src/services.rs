//! Wires up the long-running commands: `train`, `learner` and `actor`.

use std::io::{Write, stdin, stdout};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use snakepit_actor::Route;
use snakepit_actor::fleet::{self, Link};
use snakepit_common::net::Contact;
use snakepit_learner::{Actors, Learner, Listener, Run, Summary};
use snakepit_network::model;
use snakepit_viewer::dashboard::{self, Feed};
use snakepit_viewer::progress;
use tracing::{info, warn};

use crate::arguments::{Dashboard, LogForm, RunOptions};
use crate::console::Console;
use crate::signals::on_stop;

/// For the runtime, the run's files and a GPU's driver.
const OWN_DESCRIPTORS: usize = 96;
/// Its socket, its pipe, and the handle that tells of its exit.
const DESCRIPTORS_A_CHILD: usize = 3;

pub enum Role {
    /// With local actors; `None` leaves their number to the settings.
    Train {
        actors: Option<u16>,
    },
    Learner {
        stay: bool,
    },
}

pub async fn learn(
    role: Role,
    options: RunOptions,
    listen: Option<Contact>,
    console: &Console,
) -> Result<ExitCode> {
    let shutdown = on_stop()?;
    let actors = if let Role::Train { actors } = role { actors } else { None };
    let folder = options.folder();
    let descriptors = spare_descriptors();
    let listener = match &listen {
        Some(contact) => Some(Listener::bind(contact, descriptors).await?),
        None => None,
    };
    let page = match &options.dashboard {
        Some(Dashboard::Off) => None,
        Some(Dashboard::At(address)) => Some(dashboard::bind(Some(address)).await?),
        None => dashboard::bind(None).await.inspect_err(|error| warn!("{error:#}")).ok(),
    };
    let place = if let Role::Train { .. } = role { Actors::Local } else { Actors::Elsewhere };
    let run = Run::open(&folder, &options.layers(actors), place)?;
    let (settings, local_actors) = (run.settings, run.hardware.local_actors);
    ensure!(
        DESCRIPTORS_A_CHILD * local_actors <= descriptors,
        "{local_actors} actors need more open files than this process may have; raise `ulimit -n`"
    );
    let waiting_for = match (&role, &listener) {
        (Role::Learner { .. }, Some(listener)) => {
            format!("actors: start one with `snakepit actor --learner HOST:{}`", listener.address()?.port())
        }
        _ => "the actors to start".into(),
    };
    let mut learner = Learner::start(run, listener, &shutdown).await?;
    if let Some(page) = page {
        info!("dashboard at http://{}", page.local_addr()?);
        let feed =
            Feed { settings, status: learner.status(), rows: learner.rows(), weights: learner.weights() };
        tokio::spawn(dashboard::serve(page, options.dashboard_host.clone(), feed));
    }

    let (link, child_options) = (Link::Local(learner.local_sockets()), child_options(console));
    let statuses = learner.status();
    let progress = async {
        progress::show(&console.bar, statuses, settings.run.budget, &waiting_for).await;
        Ok(())
    };
    let helping =
        async { tokio::try_join!(fleet::run(local_actors, link, "local", &child_options), progress) };
    let outcome = tokio::select! {
        outcome = learner.outcome() => outcome?,
        Err(error) = helping => {
            shutdown.cancel();
            return learner.outcome().await.and(Err(error));
        }
    };
    console.bar.finish_and_clear();
    let Some(summary) = outcome else {
        info!("stopped and saved; the same command carries on");
        return Ok(options.stopped_status.into());
    };
    let printed = print_result(&summary, &folder);
    match role {
        Role::Learner { stay: true } => shutdown.cancelled().await,
        _ => learner.linger().await,
    }
    printed.map(|()| ExitCode::SUCCESS)
}

/// The file descriptors that the gRPC port may use, and as many again for local actors. The rest
/// are kept for the dashboard and for saving.
fn spare_descriptors() -> usize {
    let limit = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
    let allowed = getrlimit(Resource::Nofile).current.map_or(usize::MAX, |limit| limit as usize);
    (allowed.saturating_sub(dashboard::MAX_CONNECTIONS + OWN_DESCRIPTORS) / 2).max(2 * DESCRIPTORS_A_CHILD)
}

fn print_result(summary: &Summary, folder: &Path) -> Result<()> {
    let (Summary { steps, seconds, steps_per_second, result, .. }, mut out) = (summary, stdout());
    writeln!(out, "Trained for {steps} steps in {seconds:.0} s ({steps_per_second:.0} steps/s).")?;
    writeln!(
        out,
        "On {} fresh games: mean score {:.1}, best {}, {:.2}% wins.",
        result.games,
        result.mean_score,
        result.max_score,
        100.0 * result.win_rate
    )?;
    Ok(writeln!(out, "The model is {}", folder.join(model::BEST).display())?)
}

pub async fn act(route: Route, count: u16, name: Option<String>, console: &Console) -> Result<()> {
    let name = name.unwrap_or_else(|| rustix::system::uname().nodename().to_string_lossy().into_owned());
    match route {
        Route::Network(contact, patience) if count > 1 => {
            // Bad credentials then get one message, not one from each child.
            contact.endpoint()?;
            let mut options = child_options(console);
            options
                .extend(patience.map(|time| format!("--give-up-after={}", humantime::format_duration(time))));
            fleet::run(count.into(), Link::Network(contact), &name, &options).await
        }
        route => snakepit_actor::run(route, &name).await,
    }
}

pub async fn until_stopped(acting: impl Future<Output = Result<()>>, stopped_status: u8) -> Result<ExitCode> {
    let Some(finished) = on_stop()?.run_until_cancelled(acting).await else {
        warn!("stopped before the run finished");
        return Ok(stopped_status.into());
    };
    finished.map(|()| ExitCode::SUCCESS)
}

pub fn inherited_route() -> Result<Route> {
    Ok(Route::Inherited(stdin().as_fd().try_clone_to_owned()?.into()))
}

fn child_options(console: &Console) -> Vec<String> {
    vec![if console.form == LogForm::Json { "--log=json" } else { "--log=text" }.into()]
}
