//! Writes a model as ONNX: from a batch of the Python environment's observations to their Q-values.

mod graph;

use graph::{Attribute, Graph};

use crate::Layout;
use crate::layout::{Affine, NORM_EPSILON};
use crate::model::Model;

const INPUT: &str = "observations";
const OUTPUT: &str = "q_values";

pub fn to_onnx(model: &Model) -> Vec<u8> {
    let (design, layout) = (&model.about.design, Layout::new(&model.about.design));
    let (shape, actions) = (design.view.observation_shape(design.game.grid()), design.game.actions.count());
    let mut graph = Graph::new((INPUT, &shape), (OUTPUT, &[actions]));
    for parameter in &layout.parameters {
        graph.constant(&parameter.name, &parameter.shape, &model.parameters[parameter.range.clone()]);
    }
    let name = |parameter: usize| layout.parameters[parameter].name.as_str();
    let linear = |graph: &mut Graph, x: &str, weight: &str, bias: usize| {
        graph.apply("Gemm", &[x, weight, name(bias)], [Attribute::int("transB", 1)])
    };

    let mut x =
        if design.view.kind.is_picture() { picture_features(&mut graph, &layout) } else { INPUT.into() };
    for (i, layer) in layout.dense.iter().enumerate() {
        let mut weight = name(layer.affine.weight).to_owned();
        if let (0, Some(table)) = (i, layout.lookups) {
            // An observation has a 1 for each row that it picks, so the rows are just more weights.
            let rows = graph.apply("Transpose", &[name(table)], []);
            weight = graph.apply("Concat", &[&weight, &rows], [Attribute::int("axis", 1)]);
        }
        let mut y = linear(&mut graph, &x, &weight, layer.affine.bias);
        if let Some(Affine { weight, bias }) = layer.norm {
            let epsilon = Attribute::float("epsilon", NORM_EPSILON);
            y = graph.apply("LayerNormalization", &[&y, name(weight), name(bias)], [epsilon]);
        }
        y = graph.apply("Relu", &[&y], []);
        x = if i == 0 { y } else { graph.apply("Add", &[&x, &y], []) };
    }
    let head = linear(&mut graph, &x, name(layout.head.weight), layout.head.bias);
    if design.network.dueling {
        // V + A - mean(A), as one product.
        let centring =
            (0..actions * actions).map(|i| f32::from(i / actions == i % actions) - 1.0 / actions as f32);
        let matrix: Vec<f32> = std::iter::repeat_n(1.0, actions).chain(centring).collect();
        graph.constant("dueling", &[1 + actions, actions], &matrix);
        graph.apply("MatMul", &[&head, "dueling"], []);
    }
    graph.finish()
}

/// ONNX has channels second, and our weights have them last.
fn picture_features(graph: &mut Graph, layout: &Layout) -> String {
    let mut x = INPUT.to_owned();
    for layer in &layout.convolutions {
        let [weight, bias] =
            [layer.affine.weight, layer.affine.bias].map(|i| layout.parameters[i].name.as_str());
        let weight = graph.apply("Transpose", &[weight], [Attribute::ints("perm", &[0, 3, 1, 2])]);
        let [before, after] = layer.padding;
        let geometry = [("strides", &[layer.stride; 2][..]), ("pads", &[before, before, after, after])];
        x = graph.apply(
            "Conv",
            &[&x, &weight, bias],
            geometry.map(|(name, sizes)| Attribute::ints(name, sizes)),
        );
        x = graph.apply("Relu", &[&x], []);
        if layer.is_pooled {
            let [kernel, strides] = ["kernel_shape", "strides"].map(|name| Attribute::ints(name, &[2, 2]));
            x = graph.apply("MaxPool", &[&x], [kernel, strides, Attribute::int("ceil_mode", 1)]);
        }
    }
    x = graph.apply("Transpose", &[&x], [Attribute::ints("perm", &[0, 2, 3, 1])]);
    graph.apply("Flatten", &[&x], [])
}
