//! Delimited text as a target.

use bulkwire_core::{Encode, Limits, TextEncoder};
use bulkwire_staging::OutputFile;

use crate::attempt::{Attempt, Outcome, State};
use crate::control::{blocking, lock};
use crate::error::Result;
use crate::source::{Inputs, Rows};
use crate::text::{check_syntax, header, text_dialect};
use crate::transfer::{Encoding, Stream, Transfer};
use crate::{Error, FileTarget, TextFormat};

pub(crate) fn check(target: &FileTarget) -> Result<()> {
    let format = TextFormat { delimiter: target.format.delimiter.or(Some(b',')), ..target.format.clone() };
    check_syntax(&format)?;
    let null = format.null.as_deref().unwrap_or_default().as_bytes();
    if format.quote.is_none() && (format.escape.is_none() || null.is_empty()) {
        return Err(Error::usage("without quotes, a file needs --escape for delimiters in values, and --null to tell NULL from the empty string")
            .with_hint(r"pass --escape '\' --null '\N'"));
    }
    // Such a marker would escape the delimiter after it, or read the same as some escaped value.
    let is_escaped = |next: Option<&u8>| next.is_none_or(|next| Some(*next) == format.escape);
    if (0..null.len()).any(|at| Some(null[at]) == format.escape && is_escaped(null.get(at + 1))) {
        return Err(Error::usage("the NULL marker cannot end in the escape character, or hold it twice in a row"));
    }
    match (target.compression, target.level) {
        (None, Some(_)) => Err(Error::usage("--level needs compression")),
        (Some(compression), Some(level)) if !compression.levels().0.contains(&level) => {
            Err(Error::usage(format!("--level must be from 1 to {}", compression.levels().0.end())))
        }
        _ if target.path.is_dir() || target.path.as_os_str().as_encoded_bytes().ends_with(b"/") => {
            Err(Error::usage(format!("{} is a folder; name a file", target.path.display())))
        }
        _ => Ok(()),
    }
}

pub(crate) async fn unload(attempt: Attempt<'_>, target: &FileTarget, state: &mut State) -> Result<()> {
    let Attempt { job, control, books, .. } = attempt;
    let Some((_, connector)) = attempt.source_database else {
        return Err(Error::usage("files can only be loaded into a table"));
    };
    let (path, overwrite) = (target.path.clone(), target.overwrite);
    let create = blocking(move || Ok(OutputFile::create(&path, overwrite)?));
    let file = if job.options.dry_run { None } else { Some(create.await?) };

    let mut no_inputs = Inputs::default();
    let session = attempt.connect_source(state).await?;
    let Rows::Database(mut rows) = attempt.open_source(session, &mut no_inputs).await? else {
        unreachable!("the source is a database")
    };
    let Some(file) = file else {
        state.summary.statements.extend(rows.statements().await?);
        state.summary.statements.extend(attempt.source_post_steps().iter().map(|step| step.statement.sql.clone()));
        return Ok(());
    };

    control.step("unloading");
    let (format, columns) = (&target.format, rows.bind_to_file());
    let null = format.null.clone().unwrap_or_default();
    let dialect = text_dialect(format.delimiter.unwrap_or(b','), format.quote, format.escape, null);
    let encoding = Encoding {
        encoder: &|| Box::new(TextEncoder::new(dialect.clone())) as Box<dyn Encode>,
        columns: &columns,
        limits: Limits::NONE,
        with_ordinals: false,
        compression: target.compression.map(|format| (format, target.level.unwrap_or(format.levels().1))),
    };
    let (chunks, reading) = rows.start();
    let transfer = Transfer::start(chunks, encoding, &job.options, books, control)?;
    let stream = transfer.stream(if format.header == Some(false) { Vec::new() } else { header(&dialect, &columns) })?;
    // What has gone down a pipe cannot be taken back.
    state.is_past_return = !file.is_hidden();
    let ((), file) = tokio::try_join!(biased; reading, write(stream, file))?;

    let written = lock(&books.tally).sent;
    books.close(job, written, &mut state.summary).await?;
    control.committing(blocking(move || Ok(file.finish()?))).await?;
    (state.outcome, state.summary.rows.written) = (Outcome::Committed, written);
    state.summary.committed.push(format!("{written} rows in {}", state.summary.target));

    control.step("running post-SQL");
    for step in attempt.source_post_steps() {
        control.go_on()?;
        step.run(&mut *rows.session, connector, &mut state.summary).await?;
    }
    Ok(())
}

async fn write(mut stream: Stream<'_>, mut file: OutputFile) -> Result<OutputFile> {
    while let Some(bytes) = stream.take().await? {
        let written;
        (file, written) = blocking(move || Ok(file.write(&bytes).map(|()| (file, bytes))?)).await?;
        stream.give_back(written);
    }
    Ok(file)
}
