//! Mutual TLS: making a run's certificates, and loading one side's.

use std::fs::{DirBuilder, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use tonic::transport::{Certificate, ClientTlsConfig, Identity, ServerTlsConfig};

use super::HANDSHAKE_TIMEOUT;

/// Actors check this name, not the address they dialled, so the learner may have any address.
pub const LEARNER_NAME: &str = "snakepit-learner";

const FILES: [&str; 3] = ["ca.crt", "tls.crt", "tls.key"];

/// Writes `learner/` and `actor/` under `folder`, and returns false if they are there already.
/// The authority's key is thrown away, so nobody can issue more.
pub fn create(folder: &Path) -> Result<bool> {
    let sides = [
        ("learner", LEARNER_NAME, ExtendedKeyUsagePurpose::ServerAuth),
        ("actor", "snakepit-actor", ExtendedKeyUsagePurpose::ClientAuth),
    ];
    let paths = sides.iter().flat_map(|(side, ..)| FILES.map(|file| folder.join(side).join(file)));
    let present = paths.filter(|path| path.exists()).count();
    if present == sides.len() * FILES.len() {
        return Ok(false);
    }
    ensure!(
        present == 0,
        "{} holds part of a set of credentials; empty it or name another",
        folder.display()
    );

    let mut authority = certificate("snakepit-authority")?;
    authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
    for (side, name, purpose) in sides {
        let (mut leaf, key) = (certificate(name)?, KeyPair::generate()?);
        leaf.extended_key_usages = vec![purpose];
        leaf.use_authority_key_identifier_extension = true;
        let contents = [authority.pem(), leaf.signed_by(&key, &authority)?.pem(), key.serialize_pem()];
        let side = folder.join(side);
        write_private(&side, contents).with_context(|| format!("cannot write to {}", side.display()))?;
    }
    Ok(true)
}

fn certificate(name: &str) -> Result<CertificateParams> {
    let mut params = CertificateParams::new([name.to_string()])?;
    params.distinguished_name.push(DnType::CommonName, name);
    Ok(params)
}

fn write_private(folder: &Path, contents: [String; 3]) -> std::io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    FILES.iter().zip(contents).try_for_each(|(name, text)| {
        let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(folder.join(name))?;
        file.write_all(text.as_bytes())?;
        file.sync_all()
    })
}

pub fn for_learner(folder: &Path) -> Result<ServerTlsConfig> {
    let (authority, identity) = load(folder, "learner")?;
    Ok(ServerTlsConfig::new().client_ca_root(authority).identity(identity).timeout(HANDSHAKE_TIMEOUT))
}

pub fn for_actor(folder: &Path) -> Result<ClientTlsConfig> {
    let (authority, identity) = load(folder, "actor")?;
    let config = ClientTlsConfig::new().ca_certificate(authority).identity(identity);
    Ok(config.domain_name(LEARNER_NAME).timeout(HANDSHAKE_TIMEOUT))
}

fn load(folder: &Path, side: &str) -> Result<(Certificate, Identity)> {
    let [authority, certificate, key] = FILES.map(|name| {
        fs_err::read(folder.join(name))
            .with_context(|| format!("--credentials must be the DIR/{side} of `snakepit credentials DIR`"))
    });
    Ok((Certificate::from_pem(authority?), Identity::from_pem(certificate?, key?)))
}
