//! What is particular to HDFS.

mod stores {
    use bulkwire_test_stores::TestStore;

    use crate::places::{content, folder_in, read};

    #[test]
    #[ignore = "needs object stores"]
    fn a_file_that_is_being_written_is_not_read_as_empty() {
        let folder = folder_in(&TestStore::hdfs());
        let mut output = folder.join("file").unwrap().create(true).unwrap();
        output.write(&content(3 << 20)).unwrap();
        let hidden = folder.list().unwrap().remove(0);
        let error = hidden.place.open(&hidden.metadata).err().expect("a refusal");
        assert!(error.to_string().contains("still open for writing"), "{error}");
    }

    #[test]
    #[ignore = "needs object stores"]
    fn a_file_that_was_swept_away_is_not_taken_for_published() {
        let folder = folder_in(&TestStore::hdfs());
        let file = folder.join("file").unwrap();
        let sealed = file.create(true).unwrap().seal().unwrap();
        folder.list().unwrap()[0].place.delete().unwrap();
        file.put(b"a rival's").unwrap();
        assert!(sealed.publish().is_err());
        assert_eq!(read(&file), b"a rival's");
    }
}
