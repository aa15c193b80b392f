//! Why a call to the learner failed, in words for people, and whether trying again can help.

use std::error::Error;

use tonic::{Code, Status};

pub struct Failure {
    pub reason: String,
    pub is_lasting: bool,
}

impl Failure {
    pub fn of(status: &Status) -> Self {
        let reason = root_cause(status);
        // h2 keeps only the text of an I/O error, so rustls' verdicts are known by their words.
        let lasting = |advice: &str| Self { reason: format!("{reason}; {advice}"), is_lasting: true };
        if ["peer certificate", "fatal alert"].iter().any(|words| reason.contains(words)) {
            lasting("use the DIR/actor and DIR/learner of one `snakepit credentials DIR`")
        } else if reason.contains("corrupt message") {
            lasting("the learner has no credentials, so give both sides `--credentials`, or neither")
        } else {
            let refusals =
                [Code::FailedPrecondition, Code::InvalidArgument, Code::OutOfRange, Code::Unimplemented];
            Self { reason, is_lasting: refusals.contains(&status.code()) }
        }
    }

    pub fn into_error(self, learner: &str) -> anyhow::Error {
        anyhow::anyhow!("cannot work with {learner}: {}", self.reason)
    }
}

pub fn root_cause(status: &Status) -> String {
    let causes = std::iter::successors(status.source(), |&error| error.source());
    causes.last().map_or(status.message().into(), ToString::to_string)
}
