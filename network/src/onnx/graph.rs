//! As much of ONNX's Protocol Buffers as a Q-network needs. The tags are those of `onnx.proto`.

use prost::Message;

/// ONNX 1.12, the first with LayerNormalization.
const IR_VERSION: i64 = 8;
const OPERATOR_SET: i64 = 17;
const FLOAT: i32 = 1;

#[derive(Message)]
struct Model {
    #[prost(int64, tag = 1)]
    ir_version: i64,
    #[prost(string, tag = 2)]
    producer_name: String,
    #[prost(message, required, tag = 7)]
    graph: Graph,
    #[prost(message, required, tag = 8)]
    opset_import: OperatorSet,
}

#[derive(Message)]
struct OperatorSet {
    #[prost(int64, tag = 2)]
    version: i64,
}

#[derive(Message)]
pub struct Graph {
    #[prost(message, repeated, tag = 1)]
    nodes: Vec<Node>,
    #[prost(string, tag = 2)]
    name: String,
    #[prost(message, repeated, tag = 5)]
    initializers: Vec<Tensor>,
    #[prost(message, required, tag = 11)]
    input: ValueInfo,
    #[prost(message, required, tag = 12)]
    output: ValueInfo,
}

#[derive(Message)]
struct Node {
    #[prost(string, repeated, tag = 1)]
    inputs: Vec<String>,
    #[prost(string, tag = 2)]
    output: String,
    #[prost(string, tag = 4)]
    operator: String,
    #[prost(message, repeated, tag = 5)]
    attributes: Vec<Attribute>,
}

#[derive(Message)]
pub struct Attribute {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(float, optional, tag = 2)]
    real: Option<f32>,
    #[prost(int64, optional, tag = 3)]
    whole: Option<i64>,
    #[prost(int64, repeated, tag = 8)]
    ints: Vec<i64>,
    #[prost(int32, tag = 20)]
    kind: i32,
}

#[derive(Message)]
struct Tensor {
    #[prost(uint64, repeated, tag = 1)]
    dims: Vec<u64>,
    #[prost(int32, tag = 2)]
    data_type: i32,
    #[prost(float, repeated, tag = 4)]
    numbers: Vec<f32>,
    #[prost(string, tag = 8)]
    name: String,
}

#[derive(Message)]
struct ValueInfo {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(message, required, tag = 2)]
    kind: Type,
}

#[derive(Message)]
struct Type {
    #[prost(message, required, tag = 1)]
    tensor: TensorType,
}

#[derive(Message)]
struct TensorType {
    #[prost(int32, tag = 1)]
    element: i32,
    #[prost(message, required, tag = 2)]
    shape: Shape,
}

#[derive(Message)]
struct Shape {
    #[prost(message, repeated, tag = 1)]
    dimensions: Vec<Dimension>,
}

#[derive(Message)]
struct Dimension {
    #[prost(uint64, optional, tag = 1)]
    size: Option<u64>,
    #[prost(string, optional, tag = 2)]
    name: Option<String>,
}

impl Attribute {
    pub fn float(name: &str, number: f32) -> Self {
        Self { name: name.into(), real: Some(number), kind: 1, ..Self::default() }
    }

    pub fn int(name: &str, number: i64) -> Self {
        Self { name: name.into(), whole: Some(number), kind: 2, ..Self::default() }
    }

    pub fn ints(name: &str, numbers: &[usize]) -> Self {
        let ints = numbers.iter().map(|&number| number as i64).collect();
        Self { name: name.into(), ints, kind: 7, ..Self::default() }
    }
}

impl ValueInfo {
    /// A batch, of any size, of floats in this shape.
    fn batch(name: &str, shape: &[usize]) -> Self {
        let mut dimensions = vec![Dimension { size: None, name: Some("batch".into()) }];
        dimensions.extend(shape.iter().map(|&size| Dimension { size: Some(size as u64), name: None }));
        Self {
            name: name.into(),
            kind: Type { tensor: TensorType { element: FLOAT, shape: Shape { dimensions } } },
        }
    }
}

/// Values go by their names.
impl Graph {
    pub fn new((input, input_shape): (&str, &[usize]), (output, output_shape): (&str, &[usize])) -> Self {
        let (input, output) = (ValueInfo::batch(input, input_shape), ValueInfo::batch(output, output_shape));
        Self { name: "policy".into(), input, output, ..Self::default() }
    }

    pub fn constant(&mut self, name: &str, shape: &[usize], numbers: &[f32]) {
        let dims = shape.iter().map(|&size| size as u64).collect();
        self.initializers.push(Tensor { dims, data_type: FLOAT, numbers: numbers.into(), name: name.into() });
    }

    /// Returns the name of its result.
    pub fn apply<const N: usize>(
        &mut self,
        operator: &str,
        inputs: &[&str],
        attributes: [Attribute; N],
    ) -> String {
        let (inputs, output) =
            (inputs.iter().map(|&name| name.into()).collect(), format!("{operator}{}", self.nodes.len()));
        self.nodes.push(Node {
            inputs,
            output: output.clone(),
            operator: operator.into(),
            attributes: attributes.into(),
        });
        output
    }

    /// The bytes of a model whose output is the last result.
    pub fn finish(mut self) -> Vec<u8> {
        self.nodes.last_mut().into_iter().for_each(|node| node.output.clone_from(&self.output.name));
        let opset_import = OperatorSet { version: OPERATOR_SET };
        Model { ir_version: IR_VERSION, producer_name: "snakepit".into(), graph: self, opset_import }
            .encode_to_vec()
    }
}
