//! Holds back the rows of a text COPY that the server would load with a value altered.

use bulkwire_core::Fault;

use super::encoder::text_values;
use super::{BadRows, CopyPlan};
use crate::Error;
use crate::form::Form;

pub(super) struct HeldBack<'a> {
    /// Its place among the rows of the COPY, from 1.
    pub(super) number: u64,
    /// Its line, if the plan's rows carry theirs.
    pub(super) line: u64,
    pub(super) row: &'a [u8],
    pub(super) column: usize,
    pub(super) fault: Fault,
}

#[derive(Debug)]
pub(crate) struct Screen {
    /// One for each of the plan's columns.
    forms: Vec<Option<Form>>,
    rows: u64,
    passed: Vec<u8>,
}

impl Screen {
    pub(crate) fn new(forms: Vec<Option<Form>>) -> Self {
        Self { forms, rows: 0, passed: Vec::new() }
    }

    /// The chunk without the rows that were given to `hold_back`.
    pub(super) fn pass<'a>(
        &'a mut self,
        plan: &CopyPlan,
        chunk: &'a [u8],
        mut hold_back: impl FnMut(HeldBack<'_>) -> Result<(), Error>,
    ) -> Result<&'a [u8], Error> {
        if self.forms.iter().all(Option::is_none) {
            return Ok(chunk);
        }
        self.passed.clear();
        for encoded in chunk.split_inclusive(|byte| *byte == b'\n') {
            self.rows += 1;
            let (line, row) = match plan.bad_rows {
                BadRows::Reject => plan.format().take_numbered_row(&mut { encoded })?,
                BadRows::Fail => (0, encoded),
            };
            let mut values = self.forms.iter_mut().zip(text_values(row)).enumerate();
            match values.find_map(|(column, (form, value))| Some((column, form.as_mut()?.check(&value?).err()?))) {
                Some((column, fault)) => hold_back(HeldBack { number: self.rows, line, row, column, fault })?,
                None => self.passed.extend_from_slice(encoded),
            }
        }
        Ok(&self.passed)
    }
}
