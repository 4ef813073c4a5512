//! Reads all of a source to find its columns' types.

use bulkwire_core::{Batch, Cursor, Spelling, TypeInference};

use super::{Chunk, Chunks};
use crate::error::Result;
use crate::pipeline::{Budget, Pipeline, Work};
use crate::{Control, Options};

pub(super) async fn infer_types(
    chunks: Box<dyn Chunks>,
    columns: usize,
    options: &Options,
    control: &Control,
) -> Result<Vec<TypeInference>> {
    let mut pipeline = Pipeline::start(chunks, Budget::new(options, 0), || Ok(Observer(Batch::default())))?;
    let mut seen = vec![TypeInference::default(); columns];
    while let Some((rows, more)) = pipeline.next().await? {
        seen.iter_mut().zip(&more).for_each(|(seen, more)| seen.merge(more));
        control.add_rows(rows);
    }
    Ok(seen)
}

struct Observer(Batch);

impl Work for Observer {
    type Output = (u64, Vec<TypeInference>);

    fn work(&mut self, chunk: &Chunk, bytes: &[u8]) -> Result<Self::Output> {
        let (reading, batch) = (&chunk.part.reading, &mut self.0);
        let (mut decoder, mut input) = ((reading.decoders)(), Cursor::new(bytes, chunk.ordinal));
        let (mut count, mut seen) = (0, vec![TypeInference::default(); reading.bindings.len()]);
        while !input.bytes.is_empty() {
            decoder.decode(&mut input, batch).map_err(|error| chunk.part.decode_error(error))?;
            count += batch.kept();
            for (seen, binding) in seen.iter_mut().zip(&reading.bindings) {
                let date_format = binding.date_format.clone().or(reading.rules.spelling.date_format.clone());
                let spelling = Spelling { date_format, ..reading.rules.spelling.clone() };
                seen.observe(&batch.rows().column(binding.source), batch.rows().kept(), &spelling);
            }
        }
        Ok((count, seen))
    }
}
