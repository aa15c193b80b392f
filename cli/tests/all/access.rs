use std::os::unix::fs::PermissionsExt;

use crate::harness::{Scratch, TINY, number};

#[test]
fn only_the_matching_actor_credentials_get_in() {
    let scratch = Scratch::new();
    scratch.run("credentials keys");
    scratch.run("credentials strangers");
    let (learner, address) = scratch.learner("--credentials keys/learner");
    // Trusts the right learner, but is not known to it.
    std::fs::copy(scratch.path("keys/actor/ca.crt"), scratch.path("strangers/learner/ca.crt")).unwrap();
    for wrong in ["strangers/actor", "strangers/learner", "keys/learner"] {
        scratch
            .refuses(&format!("actor --learner {address} --credentials {wrong}"), "snakepit credentials DIR");
    }
    scratch.refuses(&format!("actor --learner {address}"), "expects TLS");
    scratch.refuses(&format!("actor --learner {address} --count 2"), "expects TLS");
    assert!(!learner.log().contains("joined"));

    let contact = format!("{} --credentials keys/actor", address.replace("127.0.0.1", "localhost"));
    let _actor = scratch.start(&format!("actor --learner {contact}"));
    scratch.status(&contact, |status| number(&status["updates"]) > 0.0);
}

#[test]
fn an_actor_refuses_a_learner_that_has_an_actors_credentials_or_none() {
    for (options, because) in [("--credentials keys/actor", "certificate"), ("", "has no credentials")] {
        let scratch = Scratch::new();
        scratch.run("credentials keys");
        let (_impostor, address) = scratch.learner(options);
        scratch.refuses(&format!("actor --learner {address} --credentials keys/actor"), because);
    }
}

#[test]
fn plain_text_stays_on_loopback() {
    let scratch = Scratch::new();
    for command in [format!("learner {TINY} --listen"), "actor --learner".into(), "status --learner".into()] {
        scratch.refuses(&format!("{command} 0.0.0.0:0"), "run `snakepit credentials DIR`");
    }
    assert!(!scratch.path("run").exists());
}

#[test]
fn credentials_are_private_and_never_replaced() {
    let scratch = Scratch::new();
    scratch.run("credentials keys");
    let mode = |name| std::fs::metadata(scratch.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!(["keys/actor", "keys/actor/tls.key", "keys/learner/tls.key"].map(mode), [0o700, 0o600, 0o600]);
    let key = scratch.read("keys/learner/tls.key");
    scratch.run("credentials keys");
    std::fs::remove_dir_all(scratch.path("keys/actor")).unwrap();
    scratch.refuses("credentials keys", "part of a set");
    assert_eq!(scratch.read("keys/learner/tls.key"), key);
}
