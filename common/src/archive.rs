//! The container of models and checkpoints: a safetensors file whose metadata holds a format name,
//! a version, a JSON description and a checksum.

use std::collections::{BTreeMap, HashMap};
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use safetensors::{Dtype, SafeTensors, tensor::TensorView};
use serde::{Serialize, de::DeserializeOwned};
use tch::{Device, Kind, Tensor};

const KINDS: [(Kind, Dtype); 4] =
    [(Kind::Float, Dtype::F32), (Kind::Int, Dtype::I32), (Kind::Int16, Dtype::I16), (Kind::Uint8, Dtype::U8)];

#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub name: &'static str,
    pub version: u32,
}

/// The one failure to read that does not mean damage.
#[derive(Debug)]
pub struct NewerFormat(u32);

impl std::fmt::Display for NewerFormat {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "it has format version {}, from a later release; upgrade snakepit", self.0)
    }
}

impl std::error::Error for NewerFormat {}

#[derive(Default)]
pub struct Tensors(BTreeMap<String, Tensor>);

impl Tensors {
    pub fn insert(&mut self, name: &str, tensor: Tensor) {
        self.0.insert(name.into(), tensor);
    }

    /// For a tensor that will go on changing.
    pub fn insert_copy(&mut self, name: &str, tensor: &Tensor) {
        self.insert(name, host_copy(tensor));
    }

    /// Fails unless the tensor has this kind and shape, and is finite.
    pub fn take(&mut self, name: &str, kind: Kind, shape: &[i64]) -> Result<Tensor> {
        let tensor = self.0.remove(name).with_context(|| format!("tensor {name} is missing"))?;
        ensure!(tensor.kind() == kind && tensor.size() == shape, "tensor {name} is not {kind:?} {shape:?}");
        ensure!(kind != Kind::Float || is_finite(&tensor), "tensor {name} is not finite");
        Ok(tensor)
    }
}

impl Format {
    pub fn encode(self, about: &impl Serialize, tensors: &Tensors) -> Result<Vec<u8>> {
        let about = serde_json::to_string(about)?;
        let contents: Vec<Vec<u8>> = tensors.0.values().map(bytes_of).collect();
        let mut views = BTreeMap::new();
        for ((name, tensor), bytes) in tensors.0.iter().zip(&contents) {
            let (_, dtype) = KINDS.iter().find(|(kind, _)| *kind == tensor.kind()).context("unknown kind")?;
            let shape = tensor.size().iter().map(|&side| side as usize).collect();
            views.insert(name.as_str(), TensorView::new(*dtype, shape, bytes)?);
        }
        let metadata = HashMap::from([
            ("format".into(), self.name.into()),
            ("version".into(), self.version.to_string()),
            ("crc32c".into(), checksum(&about, &views)),
            ("about".into(), about),
        ]);
        Ok(safetensors::serialize(views, Some(metadata))?)
    }

    pub fn decode<T: DeserializeOwned>(self, bytes: &[u8]) -> Result<(T, Tensors)> {
        const DAMAGED: &str = "it is truncated or damaged";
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

        let mut tensors = Tensors::default();
        for (name, view) in views {
            let (kind, _) = KINDS.iter().find(|(_, dtype)| *dtype == view.dtype()).context(DAMAGED)?;
            let shape = view.shape().iter().map(|&side| side.try_into()).collect::<Result<Vec<i64>, _>>()?;
            tensors.insert(name, Tensor::f_from_data_size(view.data(), &shape, *kind)?);
        }
        Ok((serde_json::from_str(metadata("about")?)?, tensors))
    }

    /// Reads a file's bytes, unless its start shows it to be something else, of whatever size.
    pub fn read(self, path: &Path) -> Result<Vec<u8>> {
        let mut file = std::fs::File::open(path)?;
        let mut bytes = Vec::new();
        Read::by_ref(&mut file).take(1 << 16).read_to_end(&mut bytes)?;
        if !String::from_utf8_lossy(&bytes).contains(self.name) {
            bail!("it is not a {} file, or is truncated", self.name);
        }
        file.read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

fn checksum(about: &str, views: &BTreeMap<&str, TensorView>) -> String {
    let parts = views.iter().flat_map(|(name, view)| [name.as_bytes(), view.data()]);
    format!("{:08x}", parts.fold(crc32c::crc32c(about.as_bytes()), crc32c::crc32c_append))
}

pub fn host_copy(tensor: &Tensor) -> Tensor {
    tensor.to_device_(Device::Cpu, tensor.kind(), false, true)
}

pub fn bytes_of(tensor: &Tensor) -> Vec<u8> {
    let mut bytes = vec![0; tensor.numel() * tensor.kind().elt_size_in_bytes()];
    tensor.copy_data_u8(&mut bytes, tensor.numel());
    bytes
}

pub fn is_finite(tensor: &Tensor) -> bool {
    // Zero times infinity is NaN too, and a sum of zeros cannot overflow.
    (tensor * 0.0).sum(Kind::Float).double_value(&[]) == 0.0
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
    Ok(fs_err::File::open(std::path::absolute(path)?.with_file_name(""))?.sync_all()?)
}
