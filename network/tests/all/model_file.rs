use std::path::Path;

use proptest::prelude::*;
use snakepit_network::archive::{Format, Tensors, replace_file};
use snakepit_network::model::Model;

use crate::seeded;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/format-1/best.safetensors");

pub fn fixture() -> Model {
    Model::load(Path::new(FIXTURE)).unwrap()
}

fn complaint(bytes: &[u8]) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    format!("{:#}", Model::load(file.path()).err().unwrap())
}

#[test]
fn a_model_comes_back_whole_from_its_run_folder() {
    let (model, folder) = (fixture(), tempfile::tempdir().unwrap());
    model.save(&folder.path().join("best.safetensors")).unwrap();
    let loaded = Model::load(folder.path()).unwrap();
    assert_eq!((loaded.about.design, loaded.parameters), (model.about.design, model.parameters));
}

#[test]
fn each_kind_of_wrong_file_is_named() {
    let (model, sound) = (fixture(), std::fs::read(FIXTURE).unwrap());
    let written = |version, about: &serde_json::Value| {
        Format { name: "snakepit-model", version }.encode(about, &Tensors::default()).unwrap()
    };
    let mut about = serde_json::json!(model.about);
    assert!(complaint(b"GIF89a").contains("not a snakepit-model file"));
    assert!(complaint(&sound[..sound.len() - 1]).contains("truncated"));
    assert!(complaint(&written(3, &about)).contains("upgrade snakepit"));
    assert!(complaint(&written(1, &about)).contains("dense0.weight is missing"));
    about["design"]["game"]["width"] = 1_000_000.into();
    assert!(complaint(&written(1, &about)).contains("game.width is 1000000"));
}

#[test]
fn a_failed_write_leaves_the_old_files_alone() {
    let folder = tempfile::tempdir().unwrap();
    let [path, previous, partial] = ["file", "previous", "file.partial"].map(|name| folder.path().join(name));
    replace_file(&path, b"first", Some(&previous)).unwrap();
    replace_file(&path, b"second", Some(&previous)).unwrap();
    std::os::unix::fs::symlink("/dev/full", &partial).unwrap();
    assert!(
        format!("{:#}", replace_file(&path, b"third", Some(&previous)).unwrap_err()).contains("No space")
    );
    assert_eq!([path, previous].map(|path| std::fs::read_to_string(path).unwrap()), ["second", "first"]);
    assert!(!partial.exists());
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_flipped_bit_is_noticed_or_harmless(at: usize, in_header: bool, bit in 0..8u8) {
        let mut bytes = std::fs::read(FIXTURE).unwrap();
        let at = at % if in_header { 1500 } else { bytes.len() };
        bytes[at] ^= 1 << bit;
        if let Ok(model) = Model::decode(&bytes) {
            let sound = fixture();
            prop_assert_eq!((model.about.design, model.parameters), (sound.about.design, sound.parameters));
        }
    }
}
