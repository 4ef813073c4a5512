//! A load's nzlog and nzbad. Both grow on disk, since any number of rows may be bad.

use std::io::{self, BufWriter, Read, Seek, Write};

use tempfile::SpooledTempFile;

use super::fields::Reject;
use super::options::Options;
use crate::db::Relation;
use crate::error::{Error, Result};
use crate::netezza::types;
use crate::netezza::wire::Link;
use crate::value::{Type, time};
use crate::wire::Body;

const BLOCK_BYTES: usize = 32 * 1024;
const NZLOG: i32 = 1;
const NZBAD: i32 = 2;

const BAD_RECORDS_HEADING: &str = "bad #: input row #(byte offset to last char examined) [field #, declaration] \
                                   diagnostic, \"text consumed\"[last char examined]";

pub(super) struct Log {
    /// A place on the client.
    directory: String,
    base_name: String,
    nzlog: BufWriter<SpooledTempFile>,
    nzbad: BufWriter<SpooledTempFile>,
    pub(super) records_read: u64,
    pub(super) bytes_read: u64,
    pub(super) bad_records: u64,
}

impl Log {
    pub(super) fn start(database: &str, table: &Relation, file: &str, options: &Options) -> Result<Self> {
        let spool = || BufWriter::new(SpooledTempFile::new(BLOCK_BYTES));
        let Relation { schema, name, .. } = table;
        let mut log = Self {
            directory: options.log_dir.clone(),
            base_name: format!("{name}.{schema}.{database}"),
            nzlog: spool(),
            nzbad: spool(),
            records_read: 0,
            bytes_read: 0,
            bad_records: 0,
        };
        let mut head = format!("Load started at:{}\n\n", now());
        let labels = ["Database:", "Schema:", "Tablename:", "Datafile:", "Host:"];
        for (label, value) in labels.into_iter().zip([database, schema, name, file, "localhost"]) {
            head += &format!("  {label:18}{value}\n");
        }
        head += "\nLoad Options\n\n";
        for pair in listed(options).chunks(2) {
            let cells: String = pair.iter().map(|(label, value)| format!("{label:23}{value:19}")).collect();
            head += &format!("  {}\n", cells.trim_end());
        }
        log.write(head.as_bytes()).map(|()| log)
    }

    /// Notes the row that was read last. `line` is that row as it was sent, with its line end.
    pub(super) fn reject(&mut self, line: &[u8], reject: &Reject, ty: Type) -> Result<()> {
        if self.bad_records == 0 {
            let rule = "-".repeat(BAD_RECORDS_HEADING.len());
            self.write(format!("\nFound bad records\n\n{BAD_RECORDS_HEADING}\n{rule}\n").as_bytes())?;
        }
        self.bad_records += 1;
        let &Reject { field, start, last, reason } = reject;
        let (number, row, declaration) = (self.bad_records, self.records_read, types::short_name(ty));
        let entry = format!("{number}: {row}({last}) [{}, {declaration}] {reason}, \"", field + 1);
        let examined = line.get(last..=last).unwrap_or_default();
        self.write(&[entry.as_bytes(), &line[start..last], b"\"[", examined, b"]\n"].concat())?;
        self.nzbad.write_all(line).map_err(Error::storage)
    }

    pub(super) fn finish(&mut self, loaded: u64) -> Result<()> {
        let count = |label: &str, count: u64| format!("  {:29}{count}", format!("number of {label}:"));
        let lines = [
            "\nStatistics\n".to_owned(),
            count("records read", self.records_read),
            count("bytes read", self.bytes_read),
            count("bad records", self.bad_records),
            format!("  {}", "-".repeat(49)),
            count("records loaded", loaded),
            format!("\n{}\nLoad completed at: {} \n{}\n", "-".repeat(77), now(), "=".repeat(77)),
        ];
        self.write(lines.join("\n").as_bytes())
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.nzlog.write_all(bytes).map_err(Error::storage)
    }

    pub(super) fn send(self, link: &mut Link) -> Result<()> {
        let Self { directory, base_name, nzlog, nzbad, bad_records, .. } = self;
        for (kind, file) in [(NZLOG, nzlog)].into_iter().chain((bad_records > 0).then_some((NZBAD, nzbad))) {
            let mut file = rewound(file).map_err(Error::storage)?;
            // The length is that of the directory alone, on which IBM's drivers rely.
            link.send_as(b'e', directory.len() + 1, Body::new().string(&directory).string(&base_name).i32(kind))?;
            let (mut block, mut length) = ([0; BLOCK_BYTES], BLOCK_BYTES);
            while length > 0 {
                length = file.read(&mut block).map_err(|_| Error::Disconnected)?;
                link.send_bare(Body::new().counted(&block[..length]))?;
            }
        }
        if bad_records > 0 { link.notice(&format!("Found {bad_records} bad records")) } else { Ok(()) }
    }
}

fn rewound(file: BufWriter<SpooledTempFile>) -> io::Result<SpooledTempFile> {
    let mut file = file.into_inner()?;
    file.rewind().map(|()| file)
}

fn listed(options: &Options) -> [(&'static str, String); 16] {
    let yes_no = |on| if on { "Yes" } else { "No" }.to_owned();
    let quoted = |byte: u8| format!("'{}'", byte.escape_ascii());
    [
        ("Field delimiter:", quoted(options.delimiter)),
        ("NULL value:", options.null.clone()),
        ("Encoding:", options.encoding.to_owned()),
        ("Max errors:", options.max_errors.to_string()),
        ("Skip records:", options.skip_rows.to_string()),
        ("Max rows:", options.max_rows.to_string()),
        ("FillRecord:", yes_no(options.fill_record)),
        ("Truncate String:", yes_no(options.truncate_strings)),
        ("Escape Char:", options.escape.map_or("None", |_| r"'\'").to_owned()),
        ("Accept Control Chars:", yes_no(options.control_characters)),
        ("Allow CR in string:", yes_no(options.cr_in_string)),
        ("Ignore Zero:", yes_no(options.ignore_zero)),
        ("BoolStyle:", options.style.booleans.to_owned()),
        ("Decimal Delimiter:", quoted(options.style.decimal_delimiter)),
        ("Date Style:", options.style.date_order.to_owned()),
        ("Date Delim:", quoted(options.style.date_delimiter)),
    ]
}

/// Such as `03-Apr-20 06:12:43 UTC`.
fn now() -> String {
    const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    let now = time::now() / time::SECOND * time::SECOND;
    let ((year, month, day), clock) = (time::civil(now / time::DAY), time::print_time(now % time::DAY));
    format!("{day:02}-{}-{:02} {clock} UTC", MONTHS[month as usize - 1], year % 100)
}
