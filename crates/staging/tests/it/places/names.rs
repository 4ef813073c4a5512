//! Parsing and joining, which ask nothing of a store.

use bulkwire_staging::{Environment, Error, Place};

fn place(text: &str) -> Result<Place, Error> {
    Environment::new([("HOME", "")]).place(text)
}

#[test]
fn a_url_is_shown_as_it_was_written_and_says_whether_it_is_a_folder() {
    for (text, is_folder) in [
        ("s3://bucket/a b/100%.csv", false),
        ("gs://bucket/a/", true),
        ("az://container/", true),
        ("abfss://container@account.dfs.core.windows.net/a", false),
        ("hdfs://name-node:8020/a/", true),
        ("hdfs:///a", false),
    ] {
        let place = place(text).unwrap();
        assert_eq!((place.to_string().as_str(), place.is_folder(), place.is_remote()), (text, is_folder, true));
    }
    assert_eq!(place("S3://bucket").unwrap(), place("s3://bucket/").unwrap());
    assert!(place("-").unwrap().is_stdio() && !place("./-").unwrap().is_stdio());
    assert!(!place("folder/s3://bucket").unwrap().is_remote());
}

#[test]
fn a_bad_url_is_refused_without_being_repeated() {
    for text in [
        "s3://id:hunter2@bucket/a",
        "hdfs://user:hunter2@host/a",
        "abfss://container:hunter2@host/a",
        "az://container/a?sv=1&sig=hunter2",
        "s3://bucket/a?X-Amz-Signature=hunter2",
        "postgres://user:hunter2@host/db",
        "s3:///a",
        "s3://../a",
        "s3://bucket//a",
        "s3://bucket/a/../b",
        "s3://bucket/a\nb",
    ] {
        let error = place(text).unwrap_err();
        assert!(matches!(error, Error::BadPlace { .. }) && !error.to_string().contains("hunter2"), "{text}: {error}");
    }
}

#[test]
fn a_joined_name_stays_one_name() {
    for folder in ["out", "out/", "s3://bucket/out", "hdfs:///out/"] {
        let folder = place(folder).unwrap();
        for name in ["", ".", "..", "a/b", "/etc", "../a", "a\0", "a\n"] {
            assert!(matches!(folder.join(name), Err(Error::BadPlace { .. })), "{name:?}");
        }
        let file = folder.join("..%2F?#").unwrap();
        assert!(file.to_string().ends_with("out/..%2F?#"));
        assert_eq!((file.name(), file.parent().unwrap().join("..%2F?#").unwrap()), (Some("..%2F?#"), file.clone()));
        assert!(folder.join_all("a/../../b").is_err());
    }
    assert!(!place("a").unwrap().parent().unwrap().join("-").unwrap().is_stdio());
}

#[cfg(not(feature = "cloud"))]
#[test]
fn a_build_without_object_stores_says_so() {
    assert!(place("s3://bucket/a").unwrap().stat().unwrap_err().to_string().contains("`cloud`"));
}

#[cfg(not(feature = "hdfs"))]
#[test]
fn a_build_without_hdfs_says_so() {
    assert!(place("hdfs:///a").unwrap().stat().unwrap_err().to_string().contains("`hdfs`"));
}
