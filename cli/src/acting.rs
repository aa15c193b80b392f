//! Wires up `actor`.

use std::io::stdin;
use std::os::fd::AsFd;
use std::process::ExitCode;

use anyhow::Result;
use snakepit_actor::Route;
use snakepit_actor::fleet::{self, Link};
use tracing::warn;

use crate::console::Console;
use crate::signals::on_stop;

pub async fn act(route: Route, count: u16, name: Option<String>, console: &Console) -> Result<()> {
    let name = name.unwrap_or_else(|| rustix::system::uname().nodename().to_string_lossy().into_owned());
    match route {
        Route::Network(contact, patience) if count > 1 => {
            // Bad credentials then get one message, not one from each child.
            contact.endpoint()?;
            let mut options = console.child_options();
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
