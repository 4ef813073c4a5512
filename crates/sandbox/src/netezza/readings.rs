//! The switches for what is not known about the real server.

use std::time::Duration;

/// One switch for each point on which the evidence about Netezza is missing or divided, or on which sites differ.
///
/// A loader is right only if it works under every setting. IBM's own driver works under the defaults.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NetezzaReadings {
    /// A load that fails sends its logs and its error at once, and then reads nothing for so long. By default it
    /// first reads the rest of the data.
    pub stops_reading_after_failure: Option<Duration>,
    /// When a load that fails sends the `x` message.
    pub parser_abort: ParserAbort,
    /// A load's logs and notice come after its tag or error, rather than before (default).
    pub logs_come_last: bool,
    /// The client's abort frame ends the session (default), rather than just the statement.
    pub abort_ends_session: bool,
    /// The largest block of a load or an unload. By default a load follows SocketBufSize, and an unload sends 64 KiB.
    pub block_bytes: Option<u32>,
    /// The null token matches in any letter case (default), rather than exactly.
    pub null_token_ignores_case: bool,
    /// An empty line is passed over, rather than being a row of one empty field (default).
    pub empty_lines_are_skipped: bool,
    /// An unload keeps the padding of CHAR and NCHAR (default), rather than trimming it.
    pub unload_pads_char: bool,
    /// An unload escapes CR (default), rather than writing it bare.
    pub unload_escapes_cr: bool,
    /// An unload escapes text that equals the null token (default), rather than writing it just like NULL.
    pub unload_escapes_token_text: bool,
    /// An unload rounds REAL to 6 digits and DOUBLE PRECISION to 15 (default), rather than keeping every bit.
    pub unload_rounds_floats: bool,
    /// An unload that fails ends its data with the ERROR status, rather than with DONE before the error (default).
    pub unload_fails_in_band: bool,
    /// TRUNCATE may run inside a transaction (default), as it may since release 7.2.
    pub truncate_in_transaction: bool,
    /// The site folds names to lower case, rather than to upper case (default).
    pub lower_case: bool,
    /// The site has `enable_schema_dbo_check` at 0, which ignores the schema in a name, rather than at 2 (default).
    pub ignores_schemas: bool,
}

/// When the message comes that says that the parser of a load has given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParserAbort {
    /// While the client may still be sending. This is the default.
    AtOnce,
    /// Just before the logs and the error.
    WithError,
    /// Not at all.
    Never,
}

impl Default for NetezzaReadings {
    fn default() -> Self {
        Self {
            stops_reading_after_failure: None,
            parser_abort: ParserAbort::AtOnce,
            logs_come_last: false,
            abort_ends_session: true,
            block_bytes: None,
            null_token_ignores_case: true,
            empty_lines_are_skipped: false,
            unload_pads_char: true,
            unload_escapes_cr: true,
            unload_escapes_token_text: true,
            unload_rounds_floats: true,
            unload_fails_in_band: false,
            truncate_in_transaction: true,
            lower_case: false,
            ignores_schemas: false,
        }
    }
}

impl NetezzaReadings {
    /// Every switch about loads and unloads the other way from its default. The last three change which SQL is valid,
    /// and are left as they are.
    pub fn opposite() -> Self {
        Self {
            stops_reading_after_failure: Some(Duration::from_secs(1)),
            parser_abort: ParserAbort::Never,
            logs_come_last: true,
            abort_ends_session: false,
            block_bytes: Some(509),
            null_token_ignores_case: false,
            empty_lines_are_skipped: true,
            unload_pads_char: false,
            unload_escapes_cr: false,
            unload_escapes_token_text: false,
            unload_rounds_floats: false,
            unload_fails_in_band: true,
            ..Self::default()
        }
    }
}
