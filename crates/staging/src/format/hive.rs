//! Hive's delimited text, and the statements that make a table of it.

use bulkwire_core::calendar::{MICROS_PER_DAY, days_from_date};
use bulkwire_core::print::{BinaryStyle, Style};
use bulkwire_core::{Column, Encode, Limits, Quoting, Rows, TextDialect, TextEncoder, Type};

use super::{check_distinct, refusal};
use crate::Error;

const FIRST_DAY: i64 = days_from_date(1, 1, 1);
const LAST_DAY: i64 = days_from_date(9999, 12, 31);

/// What Hive holds. It reads anything else as NULL, or as another value, without a word.
pub const LIMITS: Limits = Limits {
    dates: FIRST_DAY..=LAST_DAY,
    timestamps: FIRST_DAY * MICROS_PER_DAY..=(LAST_DAY + 1) * MICROS_PER_DAY - 1,
    reform_days: false,
    infinite_dates: false,
    infinite_timestamps: false,
    decimal_nan: false,
    ..Limits::NONE
};

/// A type that Hive lacks is a STRING, spelled as in our CSV.
fn type_name(ty: &Type) -> String {
    match *ty {
        Type::Boolean => "BOOLEAN",
        Type::Integer { bits: 8 } => "TINYINT",
        Type::Integer { bits: 16 } => "SMALLINT",
        Type::Integer { bits: 32 } => "INT",
        Type::Integer { .. } => "BIGINT",
        Type::Float32 => "FLOAT",
        Type::Float64 => "DOUBLE",
        Type::Decimal { precision: precision @ ..=38, scale } => return format!("DECIMAL({precision},{scale})"),
        Type::Binary { .. } => "BINARY",
        Type::Date => "DATE",
        Type::Timestamp { .. } => "TIMESTAMP",
        // An instant is among these: as a TIMESTAMP, it would be read in the zone of whoever asks.
        _ => "STRING",
    }
    .into()
}

/// Writes rows as the table of [`Table::create`] reads them: one line each, whatever their values hold.
#[derive(Clone, Debug)]
pub struct Encoder(TextEncoder);

impl Default for Encoder {
    fn default() -> Encoder {
        Encoder(TextEncoder::new(TextDialect {
            delimiter: 1,
            null: b"\\N".to_vec(),
            // A backslash before a real line break would not keep Hadoop from ending the row there.
            quoting: Quoting::Escaped { escape: b'\\', line_breaks_as_letters: true },
            style: Style { binaries: BinaryStyle::Base64, ..Style::ISO },
            ..TextDialect::csv()
        }))
    }
}

impl Encode for Encoder {
    fn encode(&mut self, rows: &Rows<'_>, out: &mut Vec<u8>) {
        let start = out.len();
        self.0.encode(rows, out);
        // Any batch may start a file, where Hadoop would take this character for a byte order mark and drop it.
        if out[start..].starts_with("\u{feff}".as_bytes()) {
            out.insert(start, b'\\');
        }
    }
}

/// How a table's files hold its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// As lines.
    Text,
    /// As the records of [SequenceFiles](super::sequence).
    Sequence,
}

/// An external table over a folder of our files.
///
/// ```
/// use bulkwire_core::{Column, Type};
/// use bulkwire_staging::format::hive::{Storage, Table};
///
/// let table = Table::new("orders", &[Column::new("id", Type::BIGINT)], Storage::Text)?;
/// assert!(table.create("hdfs://nn/orders").starts_with("CREATE EXTERNAL TABLE IF NOT EXISTS `orders` (\n  `id` BIGINT\n)"));
/// # Ok::<(), bulkwire_staging::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Table {
    name: String,
    columns: Vec<Column>,
    storage: Storage,
    is_partitioned: bool,
}

impl Table {
    /// The column that names a row's partition. It is not in the files.
    pub const PARTITION_COLUMN: &str = "partition_name";

    /// Each character of `name` that Hive allows in no table's name becomes `_`. Fails for a column's name that Hive
    /// cannot have.
    pub fn new(name: &str, columns: &[Column], storage: Storage) -> Result<Table, Error> {
        check_distinct(columns, "Hive", str::to_lowercase)?;
        // The metastore keeps lists of names with commas and colons, and Hive's shells cut at `;` and expand `${`
        // before they look at quotes.
        let is_unfit = |name: &str| {
            name.is_empty() || name.contains("${") || name.contains(|c: char| c.is_control() || ",:;".contains(c))
        };
        if let Some(column) = columns.iter().find(|column| is_unfit(&column.name)) {
            return Err(refusal(
                &column.name,
                "a name in Hive cannot be empty, or hold , : ; ${ or a control character",
            ));
        }
        let name = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
        Ok(Table { name, columns: columns.to_vec(), storage, is_partitioned: false })
    }

    /// The same table with its files in sub-folders, each of which is added by [`Table::add_partition`].
    pub fn partitioned(self) -> Result<Table, Error> {
        match self.columns.iter().find(|column| column.name.eq_ignore_ascii_case(Table::PARTITION_COLUMN)) {
            Some(column) => Err(refusal(&column.name, "that name is taken by the partitions of the Hive table")),
            None => Ok(Table { is_partitioned: true, ..self }),
        }
    }

    /// The statement that declares it over the folder at `location`, as Hadoop spells that.
    pub fn create(&self, location: &str) -> String {
        let define = |column: &Column| format!("  {} {}", identifier(&column.name), type_name(&column.ty));
        let columns = self.columns.iter().map(define).collect::<Vec<_>>().join(",\n");
        let mut sql = format!("CREATE EXTERNAL TABLE IF NOT EXISTS {} (\n{columns}\n)\n", identifier(&self.name));
        if self.is_partitioned {
            sql += &format!("PARTITIONED BY ({} STRING)\n", identifier(Table::PARTITION_COLUMN));
        }
        // Ctrl-A between fields and \N for NULL are the defaults of this SerDe.
        sql += "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe'\n";
        sql += "WITH SERDEPROPERTIES ('escape.delim' = '\\\\', 'serialization.escape.crlf' = 'true')\n";
        let storage = if self.storage == Storage::Text { "TEXTFILE" } else { "SEQUENCEFILE" };
        sql + &format!("STORED AS {storage}\nLOCATION {}", literal(location))
    }

    /// The statement that adds the folder at `location` as the partition `name`.
    pub fn add_partition(&self, name: &str, location: &str) -> String {
        let (table, column) = (identifier(&self.name), identifier(Table::PARTITION_COLUMN));
        let (name, location) = (literal(name), literal(location));
        format!("ALTER TABLE {table} ADD IF NOT EXISTS PARTITION ({column} = {name}) LOCATION {location}")
    }
}

fn identifier(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// Octal escapes keep a quote, `;` and `$` from the shells that handle a statement before Hive's parser does.
fn literal(text: &str) -> String {
    let spell = |c: char| {
        if c.is_ascii_control() || "'\"`\\;$".contains(c) { format!("\\{:03o}", u32::from(c)) } else { c.into() }
    };
    format!("'{}'", text.chars().map(spell).collect::<String>())
}
