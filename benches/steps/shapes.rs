//! Seeded inputs of different shapes.

use bulkwire_core::{Column, Length, Type};
use fastrand::Rng;

const BYTES: usize = 4 << 20;

pub(crate) struct Shape {
    pub(crate) name: &'static str,
    pub(crate) columns: Vec<Column>,
    pub(crate) csv: Vec<u8>,
}

type Field = (Type, fn(&mut Rng) -> String);

fn shape(name: &'static str, line_end: &str, fields: &[Field]) -> Shape {
    let (mut rng, mut csv) = (Rng::with_seed(1), Vec::new());
    while csv.len() < BYTES {
        let values: Vec<_> = fields.iter().map(|(_, value)| value(&mut rng)).collect();
        csv.extend((values.join(",") + line_end).into_bytes());
    }
    let columns = fields.iter().enumerate().map(|(at, (ty, _))| Column::new(format!("c{at}"), ty.clone())).collect();
    Shape { name, columns, csv }
}

fn words(rng: &mut Rng, count: std::ops::Range<usize>, choices: &[&str]) -> String {
    (0..rng.usize(count)).map(|_| choices[rng.usize(..choices.len())]).collect::<Vec<_>>().join(" ")
}

fn date(rng: &mut Rng) -> String {
    format!("{}-{:02}-{:02}", rng.u32(1992..2030), rng.u32(1..=12), rng.u32(1..=28))
}

pub(crate) fn all() -> [Shape; 4] {
    const PLAIN: [&str; 6] = ["final", "deposits", "sleep", "quickly", "above", "the"];
    const AWKWARD: [&str; 9] =
        ["plain", "words", "mostly", "here", "a,b", "\"\"q\"\"", "C:\\tmp", "größer", "two\nlines"];
    let text = |bytes| Type::varchar(Length::Bytes(bytes));
    let id: Field = (Type::BIGINT, |rng| rng.u32(..3_000_000).to_string());
    let money: Field =
        (Type::Decimal { precision: 15, scale: 2 }, |rng| format!("{}.{:02}", rng.u32(..100_000), rng.u32(..100)));
    let (day, label): (Field, Field) = ((Type::Date, date), (text(44), |rng| words(rng, 1..5, &PLAIN)));
    let prose: Field = (text(4000), |rng| format!("\"{}\"", words(rng, 10..120, &AWKWARD)));
    let sparse: Field = (Type::BIGINT, |rng| if rng.u8(..10) == 0 { rng.u8(..).to_string() } else { String::new() });
    let float: Field = (Type::Float64, |rng| format!("\"{}\"", rng.f64() * 1000.0));
    let time: Field = (Type::Timestamp { digits: 6 }, |rng| {
        format!("\"{} 12:{:02}:07.{:03}\"", date(rng), rng.u32(..60), rng.u32(..1000))
    });
    let orders = [&id, &id, &id, &money, &money, &money, &day, &day, &label, &label].map(Field::clone);
    [
        shape("orders", "\n", &orders),
        shape("prose", "\n", &[id, prose]),
        shape("sparse", "\n", &vec![sparse; 500]),
        shape("readings", "\r\n", &[time.clone(), time, float.clone(), float]),
    ]
}
