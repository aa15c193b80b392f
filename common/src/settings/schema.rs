//! Reads each setting's name, meaning and range off the structs, so that they are stated once.

use anyhow::{Result, ensure};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::Serialize;
use serde_json::Value;

pub struct Key {
    /// `section.field`
    pub name: String,
    schema: Value,
}

pub fn keys<T: JsonSchema>() -> Vec<Key> {
    let generator = SchemaSettings::default().with(|s| s.inline_subschemas = true).into_generator();
    let root = generator.into_root_schema_for::<T>().to_value();
    let properties = |schema: &Value| schema["properties"].as_object().cloned().unwrap_or_default();
    let fields = |(section, schema): (String, Value)| {
        let key = move |(field, schema)| Key { name: format!("{section}.{field}"), schema };
        properties(&schema).into_iter().map(key)
    };
    properties(&root).into_iter().flat_map(fields).collect()
}

pub fn check_ranges<T: JsonSchema + Serialize>(settings: &T) -> Result<()> {
    let tree = serde_json::to_value(settings)?;
    keys::<T>().iter().try_for_each(|key| key.check(key.value_in(&tree)))
}

impl Key {
    pub fn value_in<'a>(&self, tree: &'a Value) -> &'a Value {
        self.name.split('.').fold(tree, |branch, part| &branch[part])
    }

    /// `KEY=VALUE`, as `--set` takes it.
    pub fn assignment(&self, tree: &Value) -> String {
        match self.value_in(tree) {
            Value::String(text) => format!("{}={text}", self.name),
            Value::Number(number) if number.is_f64() => {
                format!("{}={}", self.name, number.as_f64().unwrap_or_default())
            }
            other => format!("{}={other}", self.name),
        }
    }

    pub fn description(&self) -> String {
        self.schema["description"].as_str().unwrap_or_default().replace('\n', " ")
    }

    /// What the key accepts, in words; `None` where the description says it.
    pub fn accepts(&self) -> Option<String> {
        if let Some(choices) = self.schema["enum"].as_array() {
            return Some(choices.iter().map(Value::to_string).collect::<Vec<_>>().join(" or "));
        }
        let kind = match self.schema["type"].as_str()? {
            "boolean" => return Some("true or false".into()),
            "integer" => "a whole number",
            "number" => "a number",
            _ => return None,
        };
        Some(match (self.schema["minimum"].as_f64()?, self.schema["maximum"].as_f64()) {
            (least, Some(most)) => format!("{kind} from {least} to {most}"),
            (least, None) => format!("{kind} from {least} up"),
        })
    }

    pub fn check(&self, value: &Value) -> Result<()> {
        let bound = |name: &str, otherwise| self.schema[name].as_f64().unwrap_or(otherwise);
        let range = bound("minimum", f64::MIN)..=bound("maximum", f64::MAX);
        let in_range = value.as_f64().is_some_and(|number| range.contains(&number));
        let fits = match (self.schema["enum"].as_array(), self.schema["type"].as_str()) {
            (Some(choices), _) => choices.contains(value),
            (_, Some("boolean")) => value.is_boolean(),
            (_, Some("integer")) => in_range && value.is_u64(),
            (_, Some("number")) => in_range,
            _ => true,
        };
        ensure!(fits, "{} is {value}, but must be {}", self.name, self.accepts().unwrap_or_default());
        Ok(())
    }
}
