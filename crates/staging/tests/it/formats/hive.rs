use bulkwire_core::{Column, Type};
use bulkwire_staging::format::hive::{Storage, Table};

#[test]
fn names_and_places_stay_text_in_statements() {
    let table =
        Table::new("a.b`; c", &[Column::new("it`s", Type::Date)], Storage::Sequence).unwrap().partitioned().unwrap();
    let create = table.create("/x'; drop ${y}\\");
    assert!(create.contains("`a_b___c` (\n  `it``s` DATE\n)\nPARTITIONED BY (`partition_name` STRING)\n"), "{create}");
    assert!(create.ends_with("STORED AS SEQUENCEFILE\nLOCATION '/x\\047\\073 drop \\044{y}\\134'"), "{create}");
    assert_eq!(
        table.add_partition("p'", "/x/p'"),
        "ALTER TABLE `a_b___c` ADD IF NOT EXISTS PARTITION (`partition_name` = 'p\\047') LOCATION '/x/p\\047'"
    );
}

#[test]
fn column_names_that_hive_cannot_have_are_refused() {
    for names in [&["a,b"][..], &["a;b"], &["${a}"], &["a\nb"], &[""], &["id", "ID"]] {
        let columns: Vec<_> = names.iter().map(|name| Column::new(*name, Type::TEXT)).collect();
        let error = Table::new("t", &columns, Storage::Text).unwrap_err().to_string();
        assert!(error.starts_with(&format!("column {:?}: ", names.last().unwrap())), "{error}");
    }
}
