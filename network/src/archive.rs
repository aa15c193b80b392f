//! The container of models and checkpoints: a safetensors file whose metadata holds a format name,
//! a version, a JSON description and a checksum.

use std::collections::{BTreeMap, HashMap};
use std::io::{ErrorKind, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use bytemuck::Pod;
use safetensors::{Dtype, SafeTensors, tensor::TensorView};
use serde::{Serialize, de::DeserializeOwned};

/// The metadata lies within so many bytes.
const START: usize = 1 << 16;

#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub name: &'static str,
    pub version: u32,
}

/// Whether a failure to read is the file's own fault, so that doing without it loses nothing.
pub fn is_damage(error: &anyhow::Error) -> bool {
    !error.is::<NewerFormat>() && !error.is::<std::io::Error>()
}

#[derive(Debug)]
struct NewerFormat(u32);

impl std::fmt::Display for NewerFormat {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "it has format version {}, from a later release; upgrade snakepit", self.0)
    }
}

impl std::error::Error for NewerFormat {}

/// What a tensor can hold. Every supported CPU is little-endian, as the files are.
pub trait Element: Pod {
    const DTYPE: Dtype;

    fn is_sound(self) -> bool {
        true
    }
}

impl Element for f32 {
    const DTYPE: Dtype = Dtype::F32;

    fn is_sound(self) -> bool {
        self.is_finite()
    }
}

impl Element for u64 {
    const DTYPE: Dtype = Dtype::U64;
}

impl Element for i32 {
    const DTYPE: Dtype = Dtype::I32;
}

impl Element for i16 {
    const DTYPE: Dtype = Dtype::I16;
}

impl Element for u8 {
    const DTYPE: Dtype = Dtype::U8;
}

struct Tensor {
    dtype: Dtype,
    shape: Vec<usize>,
    bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Tensors(BTreeMap<String, Tensor>);

impl Tensors {
    pub fn insert<T: Element>(&mut self, name: &str, shape: &[usize], numbers: &[T]) {
        self.replace::<T>(name, shape).extend_from_slice(bytemuck::cast_slice(numbers));
    }

    pub fn collect<T: Element>(&mut self, name: &str, shape: &[usize], numbers: impl Iterator<Item = T>) {
        let bytes = self.replace::<T>(name, shape);
        numbers.for_each(|number| bytes.extend_from_slice(bytemuck::bytes_of(&number)));
    }

    /// Has the system hand over the memory for a tensor now, which is most of the cost of filling it.
    pub fn prepare(&mut self, name: &str, bytes: usize) {
        self.replace::<u8>(name, &[bytes]).resize(bytes, 1);
    }

    /// Returns the tensor's bytes: none yet, in the memory of the one that it replaces.
    fn replace<T: Element>(&mut self, name: &str, shape: &[usize]) -> &mut Vec<u8> {
        let mut bytes = self.take_bytes(name);
        bytes.clear();
        let tensor = Tensor { dtype: T::DTYPE, shape: shape.into(), bytes };
        &mut self.0.entry(name.into()).insert_entry(tensor).into_mut().bytes
    }

    /// The length of a tensor's first axis, if there is such a tensor.
    pub fn rows(&self, name: &str) -> Option<usize> {
        self.0.get(name)?.shape.first().copied()
    }

    /// A list of any length; empty if there is none.
    pub fn take_bytes(&mut self, name: &str) -> Vec<u8> {
        self.0.remove(name).map(|tensor| tensor.bytes).unwrap_or_default()
    }

    /// Fails unless the tensor has this kind and shape, and is finite.
    pub fn take<T: Element>(&mut self, name: &str, shape: &[usize]) -> Result<Vec<T>> {
        let tensor = self.0.remove(name).with_context(|| format!("tensor {name} is missing"))?;
        ensure!(
            tensor.dtype == T::DTYPE && tensor.shape == shape,
            "tensor {name} is not {:?} {shape:?}",
            T::DTYPE
        );
        let numbers: Vec<T> = bytemuck::pod_collect_to_vec(&tensor.bytes);
        ensure!(numbers.iter().all(|number| number.is_sound()), "tensor {name} is not finite");
        Ok(numbers)
    }
}

impl Format {
    pub const MODEL: Self = Self { name: "snakepit-model", version: 2 };
    pub const CHECKPOINT: Self = Self { name: "snakepit-checkpoint", version: 2 };

    pub fn encode(self, about: &impl Serialize, tensors: &Tensors) -> Result<Vec<u8>> {
        let (about, mut views) = (serde_json::to_string(about)?, BTreeMap::new());
        for (name, tensor) in &tensors.0 {
            views.insert(name.as_str(), TensorView::new(tensor.dtype, tensor.shape.clone(), &tensor.bytes)?);
        }
        let metadata = HashMap::from([
            ("format".into(), self.name.into()),
            ("version".into(), self.version.to_string()),
            ("crc32c".into(), checksum(&about, &views)),
            ("about".into(), about),
        ]);
        let mut bytes = safetensors::serialize(views, Some(metadata))?;
        sort_metadata(&mut bytes)?;
        Ok(bytes)
    }

    pub fn decode<T: DeserializeOwned>(self, bytes: &[u8]) -> Result<(T, Tensors)> {
        const DAMAGED: &str = "it is truncated or damaged";
        ensure!(self.is_start_of(bytes), "it is not a {} file, or is truncated", self.name);
        let (_, header) = SafeTensors::read_metadata(bytes).context(DAMAGED)?;
        let metadata = |key| header.metadata().as_ref().and_then(|map| map.get(key)).context(DAMAGED);
        ensure!(metadata("format")? == self.name, "it is not a {} file", self.name);
        let file = SafeTensors::deserialize(bytes).context(DAMAGED)?;
        let version: u32 = metadata("version")?.parse().context(DAMAGED)?;
        ensure!(version <= self.version, NewerFormat(version));
        let views: BTreeMap<&str, TensorView> = file.iter().collect();
        // A fuzzer cannot guess checksums, and should reach what lies behind them.
        let is_whole = *metadata("crc32c")? == checksum(metadata("about")?, &views) || cfg!(fuzzing);
        ensure!(is_whole, "{DAMAGED}: wrong checksum");

        let owned = |view: TensorView| Tensor {
            dtype: view.dtype(),
            shape: view.shape().into(),
            bytes: view.data().into(),
        };
        let tensors = views.into_iter().map(|(name, view)| (name.into(), owned(view))).collect();
        Ok((serde_json::from_str(metadata("about")?)?, Tensors(tensors)))
    }

    /// Goes by the first bytes of a file.
    pub fn is_start_of(self, bytes: &[u8]) -> bool {
        String::from_utf8_lossy(&bytes[..bytes.len().min(START)])
            .contains(&format!(r#""format":"{}""#, self.name))
    }
}

/// Reads a file's bytes, or only its start if that shows it to be something else, of whatever size.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let (mut file, mut bytes) = read_start(path)?;
    if has_archive_start(&bytes) {
        file.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

pub fn is_archive(path: &Path) -> bool {
    path.is_file() && read_start(path).is_ok_and(|(_, bytes)| has_archive_start(&bytes))
}

fn has_archive_start(bytes: &[u8]) -> bool {
    [Format::MODEL, Format::CHECKPOINT].iter().any(|format| format.is_start_of(bytes))
}

fn read_start(path: &Path) -> std::io::Result<(std::fs::File, Vec<u8>)> {
    let (mut file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
    Read::by_ref(&mut file).take(START as u64).read_to_end(&mut bytes)?;
    Ok((file, bytes))
}

/// The library writes the metadata in a random order, and equal models should be equal files.
fn sort_metadata(file: &mut [u8]) -> Result<()> {
    let (length, rest) = file.split_first_chunk_mut().context("there is no header")?;
    let header = &mut rest[..u64::from_le_bytes(*length) as usize];
    let mut json: serde_json::Value = serde_json::from_slice(header)?;
    json["__metadata__"].sort_all_objects();
    Ok(serde_json::to_writer(header, &json)?)
}

fn checksum(about: &str, views: &BTreeMap<&str, TensorView>) -> String {
    let parts = views.iter().flat_map(|(name, view)| [name.as_bytes(), view.data()]);
    format!("{:08x}", parts.fold(crc32c::crc32c(about.as_bytes()), crc32c::crc32c_append))
}

/// Replaces a file atomically and durably: after a crash or a full disk it is whole, old or new.
/// With `keep_old_as`, the old one moves there once the new one is safely written.
pub fn replace_file(path: &Path, bytes: &[u8], keep_old_as: Option<&Path>) -> Result<()> {
    let partial = path.with_added_extension("partial");
    let write = |mut file: fs_err::File| file.write_all(bytes).and_then(|()| file.sync_all());
    fs_err::File::create(&partial).and_then(write).inspect_err(|_| drop(fs_err::remove_file(&partial)))?;
    if let Some(old) = keep_old_as.filter(|_| path.exists()) {
        fs_err::rename(path, old)?;
    }
    fs_err::rename(&partial, path)?;
    match fs_err::File::open(std::path::absolute(path)?.with_file_name(""))?.sync_all() {
        // Some network file systems cannot sync a folder, and need not: their server has the rename.
        Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => Ok(()),
        synced => Ok(synced?),
    }
}
