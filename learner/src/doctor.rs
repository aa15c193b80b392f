//! Checks and times this machine.

use std::fmt;

use anyhow::Result;
use bytesize::ByteSize;
use serde::Serialize;
use snakepit_common::settings::{DeviceChoice, Precision, RunSettings, Settings};
use snakepit_network::{Backend, FLAVOUR, cores};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

use crate::hardware::{Hardware, memory};
use crate::trial::Trial;

/// One of each kind of network.
const PRESETS: [&str; 4] = ["quick", "perfect", "pixels", "classic-dqn"];
/// A GPU's fp32 convolutions may round as TF32, and bf16 keeps eight bits. A wrong result differs by about 1.
const FP32_TOLERANCE: f64 = 0.05;
const BF16_TOLERANCE: f64 = 0.3;

#[derive(Serialize)]
pub struct Diagnosis {
    version: &'static str,
    flavour: &'static str,
    system: String,
    cpu: String,
    vectors: &'static str,
    cores: usize,
    memory_bytes: u64,
    nvidia_driver: Option<String>,
    updates: Vec<Updates>,
    pub problems: Vec<String>,
}

#[derive(Serialize)]
struct Updates {
    preset: &'static str,
    device: String,
    per_second: f64,
    /// Of the gradient, from that of one CPU thread.
    difference: f64,
}

impl Diagnosis {
    pub fn make(device: DeviceChoice) -> Result<Self> {
        let system = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()))?;
        let driver = std::fs::read_to_string("/proc/driver/nvidia/version").ok();
        let mut diagnosis = Self {
            version: env!("CARGO_PKG_VERSION"),
            flavour: FLAVOUR,
            system: format!("{} on {}", std::env::consts::OS, std::env::consts::ARCH),
            cpu: system.cpus().first().map_or(String::new(), |cpu| cpu.brand().trim().into()),
            vectors: snakepit_game::widest_vectors(),
            cores: cores(),
            memory_bytes: memory()?,
            nvidia_driver: driver.and_then(|text| Some(text.lines().next()?.into())),
            updates: Vec::new(),
            problems: Vec::new(),
        };
        for preset in PRESETS {
            if let Err(error) = diagnosis.try_preset(preset, device) {
                diagnosis.problems.push(format!("{error:#}"));
            }
        }
        diagnosis.problems.dedup();
        if diagnosis.nvidia_driver.is_some()
            && device == DeviceChoice::Auto
            && matches!(FLAVOUR, "lite" | "cpu")
        {
            tracing::warn!("the NVIDIA card is not used: {}", Backend::flavour_advice());
        }
        Ok(diagnosis)
    }

    fn try_preset(&mut self, preset: &'static str, device: DeviceChoice) -> Result<()> {
        let settings = Settings::preset(preset, &[])?;
        let reference = Trial::run(&settings, Backend::Cpu { threads: 1 })?;
        let cpu = Hardware::cpu(&settings, cores());
        self.record(preset, cpu.backend, &cpu.install(|| Trial::run(&settings, cpu.backend))?, &reference);
        for (precision, cuda_graphs) in
            [(Precision::Fp32, false), (Precision::Fp32, true), (Precision::Auto, true)]
        {
            let Some(gpu) = Backend::gpu(&RunSettings { device, precision, cuda_graphs, ..settings.run })?
            else {
                break;
            };
            // A card without graphs or bf16 has fewer than three ways.
            if self.updates.last().is_none_or(|last| last.device != gpu.to_string()) {
                self.record(preset, gpu, &Trial::run(&settings, gpu)?, &reference);
            }
        }
        Ok(())
    }

    fn record(&mut self, preset: &'static str, backend: Backend, trial: &Trial, reference: &Trial) {
        let (device, difference) = (backend.to_string(), trial.difference_from(reference));
        let agrees = difference <= if backend.is_bf16() { BF16_TOLERANCE } else { FP32_TOLERANCE };
        if !agrees {
            self.problems.push(format!("the gradients of {preset} on {device} are wrong"));
        }
        self.updates.push(Updates { preset, device, per_second: trial.updates_per_second, difference });
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "snakepit  {}, {} flavour, {}", self.version, self.flavour, self.system)?;
        writeln!(f, "CPU       {}, {} cores, {}", self.cpu, self.cores, self.vectors)?;
        writeln!(f, "memory    {}", ByteSize(self.memory_bytes))?;
        writeln!(f, "driver    {}\n", self.nvidia_driver.as_deref().unwrap_or("no NVIDIA driver"))?;
        write!(f, "{:<13}{:<28}{:>10}{:>12}", "PRESET", "DEVICE", "UPDATES/S", "DIFFERENCE")?;
        for Updates { preset, device, per_second, difference } in &self.updates {
            write!(f, "\n{preset:<13}{device:<28}{per_second:>10.0}{difference:>12.0e}")?;
        }
        if self.problems.is_empty() { write!(f, "\n\nThis machine works.") } else { Ok(()) }
    }
}
