//! The signals that ask a process to stop.

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// Cancelled by Ctrl-C, a supervisor, a closed terminal, or a scheduler's warning.
pub fn on_stop() -> Result<CancellationToken> {
    let always = [
        SignalKind::interrupt(),
        SignalKind::terminate(),
        SignalKind::user_defined1(),
        SignalKind::user_defined2(),
    ];
    let token = CancellationToken::new();
    for kind in always.into_iter().chain((!is_under_nohup()).then(SignalKind::hangup)) {
        let (mut signals, token) = (signal(kind)?, token.clone());
        tokio::spawn(async move {
            signals.recv().await;
            token.cancel();
        });
    }
    Ok(token)
}

/// A handler would undo `nohup`.
#[allow(unsafe_code)]
fn is_under_nohup() -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only reads into it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
