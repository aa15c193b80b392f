//! `eval`'s games as a file.

use std::io::{self, Write};

use serde_json::json;
use snakepit_game::Transcript;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Lines,
    Array,
    /// Each game's result, without its moves.
    Table,
}

const FORMS: [(&str, Form); 5] = [
    ("jsonl", Form::Lines),
    ("ndjson", Form::Lines),
    ("txt", Form::Lines),
    ("json", Form::Array),
    ("csv", Form::Table),
];

pub struct Transcripts<'a> {
    out: &'a mut dyn Write,
    form: Form,
}

impl<'a> Transcripts<'a> {
    pub fn extensions() -> [&'static str; FORMS.len()] {
        FORMS.map(|form| form.0)
    }

    /// `format` is an index into [`Self::extensions`].
    pub fn new(out: &'a mut dyn Write, format: usize) -> Self {
        Self { out, form: FORMS[format].1 }
    }

    /// Games must come in the order of their numbers.
    pub(crate) fn write(&mut self, number: usize, games: usize, game: &Transcript) -> io::Result<()> {
        let (is_first, is_last) = (number == 0, number + 1 == games);
        match self.form {
            Form::Lines => writeln!(self.out, "{}", json!(game)),
            Form::Array => {
                writeln!(
                    self.out,
                    "{}{}{}",
                    if is_first { "[" } else { " " },
                    json!(game),
                    if is_last { "]" } else { "," }
                )
            }
            Form::Table => {
                let (header, end) = (if is_first { "game,score,moves,end\n" } else { "" }, json!(game.end));
                writeln!(
                    self.out,
                    "{header}{number},{},{},{}",
                    game.score,
                    game.moves.len(),
                    end.as_str().unwrap_or_default()
                )
            }
        }
    }
}
