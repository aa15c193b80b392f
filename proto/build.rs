//! Generates the gRPC code with protox, so that no system `protoc` is needed.

use std::{env, error::Error, fs, path::PathBuf};

use prost::Message;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo:rerun-if-changed=snakepit.proto");
    let descriptors = protox::compile(["snakepit.proto"], ["."])?;
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("descriptors.bin"), descriptors.encode_to_vec())?;
    tonic_prost_build::configure()
        .bytes(".snakepit.v1.WeightsChunk.data")
        .message_attribute("StatusReply", "#[derive(serde::Serialize)]")
        .message_attribute("ActorStatus", "#[derive(serde::Serialize)]")
        .compile_fds(descriptors)?;
    Ok(())
}
