//! Writes a model as TorchScript, traced from the one network definition, view included.

use std::path::Path;

use anyhow::{Context, Result};
use snakepit_common::archive::replace_file;
use snakepit_common::{model::Model, policy::Player};
use tch::{CModule, Tensor};

/// The module's `forward` maps int16 frames `[batch, stack, frame]` to Q-values `[batch, actions]`.
pub fn export(model: &Model, out: &Path) -> Result<()> {
    let policy = model.policy();
    let example = policy.frames([&Player::start(&model.about.design, 0)]);
    let mut forward = |inputs: &[Tensor]| vec![policy.forward(&inputs[0])];
    let module = CModule::create_by_tracing("Snakepit", "forward", &[example], &mut forward)?;
    // libtorch reports a path that it cannot write with a stack trace, and ends the process on a
    // full disk, so it writes elsewhere.
    let scratch = tempfile::Builder::new().prefix("policy").suffix(".pt").tempfile()?;
    module.save(scratch.path())?;
    replace_file(out, &fs_err::read(scratch.path())?, None)
        .with_context(|| format!("cannot write {}", out.display()))
}
