//! A file that a command was asked to write. It never replaces a model or a part of a run, and is
//! whole or absent.

use std::fs::{File, Metadata, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use snakepit_network::archive::is_archive;
use tempfile::TempPath;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;
/// Whoever opened such a file has its handle, so it must not be replaced.
const DESCRIPTORS: [&str; 3] = ["/dev/fd", "/dev/stderr", "/proc"];

pub struct Output {
    name: PathBuf,
    file: BufWriter<File>,
    /// Where it is being written, and where it belongs. Pipes and devices are written in place.
    moving: Option<(TempPath, PathBuf)>,
    is_stdout: bool,
}

impl Output {
    /// The index of the name's extension among `extensions`; 0 if it has none, as a pipe may not.
    pub fn format(name: &Path, extensions: &[&str]) -> Result<usize> {
        let Some(extension) = name.extension() else { return Ok(0) };
        let format = extensions.iter().position(|known| extension.eq_ignore_ascii_case(known));
        format.with_context(|| {
            format!("cannot write {}: its name must end in .{}", name.display(), extensions.join(" or ."))
        })
    }

    pub fn create(name: &Path) -> Result<Self> {
        Self::open(name).with_context(|| format!("cannot write {}", name.display()))
    }

    fn open(name: &Path) -> Result<Self> {
        let follow = |link: &PathBuf| Some(link.with_file_name("").join(link.read_link().ok()?));
        let links = std::iter::successors(Some(std::path::absolute(name)?), follow);
        let target = links.take(MAX_LINKS).last().unwrap_or_default();
        ensure!(
            !snakepit_learner::is_part_of_a_run(&target) && !is_archive(&target),
            "that would destroy a model or a run's own file; choose another name"
        );
        let stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let identity = |file: &Metadata| (file.dev(), file.ino());
        let existing = name.metadata().ok();
        let is_stdout = existing.as_ref().map(identity) == Some(identity(&stdout.metadata()?));
        let (file, moving) = match existing {
            _ if is_stdout => (stdout, None),
            Some(existing)
                if !existing.is_file() || DESCRIPTORS.iter().any(|path| name.starts_with(path)) =>
            {
                (File::options().append(true).open(name)?, None)
            }
            _ => {
                let permissions = existing.map_or(Permissions::from_mode(0o666), |old| old.permissions());
                let scratch =
                    tempfile::Builder::new().permissions(permissions).tempfile_in(target.with_file_name(""));
                let (file, scratch) = scratch.map_err(|error| io::Error::from(error.kind()))?.into_parts();
                (file, Some((scratch, target)))
            }
        };
        Ok(Self { name: name.into(), file: BufWriter::new(file), moving, is_stdout })
    }

    pub fn finish(&mut self) -> Result<()> {
        let moved = |(scratch, target): (TempPath, PathBuf)| scratch.persist(target).map_err(io::Error::from);
        let finished = self.file.flush().and_then(|()| self.moving.take().map_or(Ok(()), moved));
        finished.with_context(|| format!("cannot write {}", self.name.display()))
    }

    /// Finishes, and says so where that cannot mix with the file's own bytes.
    pub fn announce(mut self, detail: &str) -> Result<()> {
        self.finish()?;
        let line = format!("Wrote {}{detail}\n", self.name.display());
        Ok(if self.is_stdout {
            io::stderr().write_all(line.as_bytes())
        } else {
            io::stdout().write_all(line.as_bytes())
        }?)
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let name = self.name.display();
        self.file
            .write(bytes)
            .map_err(|error| io::Error::new(error.kind(), format!("cannot write {name}: {error}")))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
