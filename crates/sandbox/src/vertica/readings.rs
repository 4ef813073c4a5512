//! The switches for what is not known about the real server.

/// One switch for each point on which the evidence about Vertica is missing or divided.
///
/// A loader is right only if it works under every setting. Each default is the reading that is hardest on a client,
/// unless the vendor's own driver would fail under it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Readings {
    /// `REJECTMAX n` fails the load at the nth reject (default), rather than at the one after.
    pub rejectmax_fails_at_limit: bool,
    /// NULL in the data for a NOT NULL column fails the load (default), rather than rejecting the row.
    pub null_in_not_null_aborts: bool,
    /// A COPY LOCAL that fails says so at once, rather than after it has acknowledged the batch (default).
    pub error_before_end_of_batch: bool,
    /// Rejects are sent while data is still arriving (default), rather than held until the batch ends.
    pub rejects_sent_during_upload: bool,
    /// The reject files' names come back with `.1` added, rather than as they were given (default).
    pub reject_names_gain_suffix: bool,
    /// Record numbers start again with each batch or file (default), rather than run on.
    pub numbering_restarts_each_batch: bool,
    /// An enclosed, non-empty NULL marker is NULL (default), rather than data.
    pub enclosed_null_marker_is_null: bool,
    /// An unescaped record terminator inside an enclosure ends the record (default), rather than being data.
    pub enclosed_terminator_ends_record: bool,
    /// Spaces around a field are dropped, rather than kept in strings and refused in other types (default).
    pub spaces_are_trimmed: bool,
    /// One extra delimiter at the end of a record is tolerated, rather than rejected (default).
    pub trailing_delimiter_allowed: bool,
    /// A record of just `\.` silently ends the input (default), rather than being data.
    pub backslash_dot_ends_input: bool,
    /// COPY LOCAL takes the NATIVE format, rather than refusing it (default).
    pub native_with_local: bool,
    /// The NATIVE format takes UUIDs and year-month intervals, rather than refusing them (default).
    pub native_undocumented_types: bool,
    /// `GET_NUM_ACCEPTED_ROWS` and `GET_NUM_REJECTED_ROWS` outlast later statements, rather than being 0 (default).
    pub load_counts_outlast_statements: bool,
    /// The largest CopyData message that is taken. By default there is no limit.
    pub max_copy_data_bytes: Option<usize>,
}

impl Default for Readings {
    fn default() -> Self {
        Self {
            rejectmax_fails_at_limit: true,
            null_in_not_null_aborts: true,
            error_before_end_of_batch: false,
            rejects_sent_during_upload: true,
            reject_names_gain_suffix: false,
            numbering_restarts_each_batch: true,
            enclosed_null_marker_is_null: true,
            enclosed_terminator_ends_record: true,
            spaces_are_trimmed: false,
            trailing_delimiter_allowed: false,
            backslash_dot_ends_input: true,
            native_with_local: false,
            native_undocumented_types: false,
            load_counts_outlast_statements: false,
            max_copy_data_bytes: None,
        }
    }
}

impl Readings {
    /// Every switch the other way from its default, and CopyData limited to the 128 KiB that the drivers send.
    pub fn opposite() -> Self {
        Self {
            rejectmax_fails_at_limit: false,
            null_in_not_null_aborts: false,
            error_before_end_of_batch: true,
            rejects_sent_during_upload: false,
            reject_names_gain_suffix: true,
            numbering_restarts_each_batch: false,
            enclosed_null_marker_is_null: false,
            enclosed_terminator_ends_record: false,
            spaces_are_trimmed: true,
            trailing_delimiter_allowed: true,
            backslash_dot_ends_input: false,
            native_with_local: true,
            native_undocumented_types: true,
            load_counts_outlast_statements: true,
            max_copy_data_bytes: Some(128 * 1024),
        }
    }
}
