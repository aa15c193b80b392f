//! Adam (Kingma and Ba, 2015) over one flat tensor. Unlike libtorch's, its state can be saved, and
//! its step count and rate live on the device, so that a CUDA graph can replay it.

use tch::{Device, Kind, Tensor};

use super::helper::Helper;

const BETA1: f64 = 0.9;
const BETA2: f64 = 0.999;

/// Parameters in one piece of a CPU step. Its passes then find their operands in the L2 cache.
const CPU_PIECE: i64 = 49_152;

pub struct Adam {
    pub first_moment: Tensor,
    pub second_moment: Tensor,
    /// A scalar; in fp64, which counts exactly however long the run.
    pub steps: Tensor,
    /// A scalar.
    pub rate: Tensor,
    epsilon: f64,
    /// Added to each squared gradient. It is far too small to matter, but MKL's square root is
    /// eight times slower on the zeros that dead units would leave.
    floor: Tensor,
}

impl Adam {
    pub fn new(parameters: &Tensor, epsilon: f64) -> Self {
        let scalar = || Tensor::scalar_tensor(0.0, (Kind::Double, parameters.device()));
        let (first_moment, second_moment) = (parameters.zeros_like(), parameters.zeros_like());
        let floor = Tensor::scalar_tensor(1e-30, (Kind::Float, parameters.device()));
        Self { first_moment, second_moment, steps: scalar(), rate: scalar(), epsilon, floor }
    }

    /// `gradient` is the whole gradient in consecutive parts, each of any shape and precision. It is
    /// overwritten.
    pub fn step(&mut self, parameters: &Tensor, gradient: &[Tensor], helper: Option<&Helper>) {
        self.steps += 1;
        let unbiased = |beta: f64| -(&self.steps * beta.ln()).expm1();
        // The bias corrections and the rate all move into the denominator, which saves two passes.
        let root = unbiased(BETA2).sqrt();
        let scale = (-unbiased(BETA1) / (&self.rate * &root)).to_kind(Kind::Float);
        let epsilon = (root * self.epsilon).to_kind(Kind::Float);

        let is_cpu = parameters.device() == Device::Cpu;
        let length =
            if is_cpu { CPU_PIECE * i64::from(tch::get_num_threads()) } else { parameters.size()[0] };
        let gradients = regrouped(gradient, length);
        let lengths: Vec<i64> = gradients.iter().map(|piece| piece.size()[0]).collect();
        let [parameters, first, second] = [parameters, &self.first_moment, &self.second_moment]
            .map(|all| all.split_with_sizes(lengths.as_slice(), 0));
        let mut pieces: Vec<Piece> = gradients
            .into_iter()
            .zip(parameters)
            .zip(first.into_iter().zip(second))
            .map(|((gradient, parameters), (first, second))| Piece { gradient, parameters, first, second })
            .collect();

        let scalars = || [&self.floor, &epsilon, &scale].map(Tensor::shallow_clone);
        let step_all =
            |(pieces, scalars): (Vec<Piece>, _)| pieces.into_iter().for_each(|piece| piece.step(&scalars));
        match helper {
            None => step_all((pieces, scalars())),
            Some(helper) => {
                let later = pieces.split_off(pieces.len() / 2);
                helper.share([(pieces, scalars()), (later, scalars())], step_all);
            }
        }
    }
}

/// The same numbers in flat pieces of at most `length`. Short parts are joined, to save operations,
/// and long ones are cut in place, to save a copy.
fn regrouped(parts: &[Tensor], length: i64) -> Vec<Tensor> {
    let flat: Vec<Tensor> = parts.iter().map(|part| part.flatten(0, -1)).collect();
    let is_short = |part: &Tensor| part.size()[0] < length;
    flat.chunk_by(|a, b| is_short(a) && is_short(b) && a.kind() == b.kind())
        .map(|group| if let [part] = group { part.shallow_clone() } else { Tensor::cat(group, 0) })
        .flat_map(|group| group.split(length, 0))
        .collect()
}

/// The same stretch of each flat tensor.
struct Piece {
    gradient: Tensor,
    parameters: Tensor,
    first: Tensor,
    second: Tensor,
}

impl Piece {
    fn step(mut self, [floor, epsilon, scale]: &[Tensor; 3]) {
        let scratch = self.gradient.to_kind(Kind::Float);
        let _ = self.first.lerp_(&scratch, 1.0 - BETA1);
        let _ = self.second.lerp_(&floor.addcmul_out(&scratch, &scratch, &scratch), 1.0 - BETA2);
        let denominator = self.second.sqrt_out(&scratch).g_add_(epsilon).g_mul_(scale);
        let _ = self.parameters.addcdiv_(&self.first, &denominator);
    }
}

#[cfg(test)]
mod tests {
    use tch::nn::{self, OptimizerConfig};

    use super::*;

    #[test]
    fn follows_libtorch_through_changing_rates_and_tiny_gradients() {
        tch::set_num_threads(1);
        let size = 3 * CPU_PIECE + 5;
        let helper = Helper::start(1).unwrap();
        let wave = |frequency: f64| (Tensor::arange(size, (Kind::Float, Device::Cpu)) * frequency).sin();
        let ours = wave(1.0);
        let store = nn::VarStore::new(Device::Cpu);
        let theirs = store.root().var_copy("x", &ours);
        let mut reference = nn::Adam { eps: 1e-6, ..nn::Adam::default() }.build(&store, 0.0).unwrap();
        let mut adam = Adam::new(&ours, 1e-6);
        for step in 1..=30 {
            let (gradient, rate) =
                (wave(0.37 * f64::from(step)) * (wave(0.01) * 10.0 - 8.0).exp(), 0.1 / f64::from(step));
            reference.set_lr(rate);
            reference.backward_step(&(&theirs * &gradient).sum(Kind::Float));
            let _ = adam.rate.fill_(rate);
            adam.step(
                &ours,
                &gradient.split_with_sizes([70, 30, size - 200, 100], 0),
                (step % 2 == 0).then_some(&helper),
            );
        }
        assert!((&ours - wave(1.0)).abs().max().double_value(&[]) > 0.1);
        assert!(ours.allclose(&theirs, 0.0, 1e-5, false));
    }
}
