//! The command that runs for each file once it is in.

use std::process::{Command, Stdio};
use std::str::FromStr;

use crate::{Error, Place};

const URL: &str = "{url}";

/// A program and its arguments, in which `{url}` stands for the data file. No shell ever reads it.
#[derive(Clone, Debug)]
pub struct PostUpload {
    program: String,
    arguments: Vec<String>,
}

/// Splits the text into words, with a shell's rules for quotes and none of its expansions.
impl FromStr for PostUpload {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<PostUpload, &'static str> {
        let mut words = shlex::split(text).ok_or("a quote is not closed")?.into_iter();
        match words.next() {
            Some(program) if !program.is_empty() && !program.contains(URL) => {
                Ok(PostUpload { program, arguments: words.collect() })
            }
            _ => Err("expected a program and its arguments, such as \"notify --file {url}\""),
        }
    }
}

impl PostUpload {
    /// Its output goes to standard error, since standard output may be carrying the summary.
    pub(super) fn run(&self, file: &Place) -> Result<(), Error> {
        let name = file.to_string();
        let arguments = self.arguments.iter().map(|argument| argument.replace(URL, &name));
        let status =
            Command::new(&self.program).args(arguments).stdin(Stdio::null()).stdout(std::io::stderr()).status();
        let reason = match status {
            Ok(status) if status.success() => return Ok(()),
            Ok(status) => status.to_string(),
            Err(error) => format!("{}: {error}", self.program),
        };
        Err(Error::PostUpload { name, reason })
    }
}
