//! A database for one test, with a scratch folder to run the program in.

use bulkwire_sandbox::{Config, Sandbox};

use super::{Outcome, Scratch};

/// The only tables that tests may make, since on a real warehouse these are dropped before each test.
const TABLES: [&str; 5] = ["bw_t", "bw_u", "bw_log", "bulkwire_loads", "bulkwire_loads_bw_t"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Vertica,
    Netezza,
    Postgres,
}

impl Kind {
    pub(crate) fn list_tables(self) -> &'static str {
        match self {
            Kind::Vertica => "SELECT table_name FROM v_catalog.tables",
            Kind::Netezza => "SELECT tablename FROM _v_table",
            Kind::Postgres => "SELECT tablename FROM pg_tables WHERE schemaname = 'public'",
        }
    }
}

/// A PostgreSQL user.
pub(crate) struct Role {
    pub(crate) name: String,
    pub(crate) url: String,
}

pub(crate) struct Db {
    pub(crate) kind: Kind,
    pub(crate) url: String,
    pub(crate) scratch: Scratch,
    server: Option<Sandbox>,
}

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} must hold the server's URL"))
}

impl Db {
    pub(crate) fn sandbox(kind: Kind) -> Db {
        Db::sandbox_with(kind, Config::default())
    }

    pub(crate) fn sandbox_with(kind: Kind, config: Config) -> Db {
        let (scheme, server) = match kind {
            Kind::Vertica => ("vertica", Sandbox::vertica(config).unwrap()),
            Kind::Netezza => ("netezza", Sandbox::netezza(config).unwrap()),
            Kind::Postgres => panic!("PostgreSQL has no stand-in"),
        };
        let url = format!("{scheme}://tester@127.0.0.1:{}/TEST", server.port());
        Db { kind, url, scratch: Scratch::new(), server: Some(server) }
    }

    /// A new database on the throwaway server.
    pub(crate) fn postgres() -> Db {
        let (server, scratch) = (variable("BULKWIRE_TEST_POSTGRES"), Scratch::new());
        let name = format!("test_{:016x}", fastrand::u64(..));
        scratch.run(&["sql", &server, &format!("CREATE DATABASE {name}")]).succeeds();
        let url = format!("{}/{name}", server.rsplit_once('/').unwrap().0);
        Db { kind: Kind::Postgres, url, scratch, server: None }
    }

    /// Tests that use one must run one at a time.
    pub(crate) fn real(kind: Kind) -> Db {
        let url = variable(if kind == Kind::Vertica { "BULKWIRE_TEST_VERTICA" } else { "BULKWIRE_TEST_NETEZZA" });
        let db = Db { kind, url, scratch: Scratch::new(), server: None };
        for table in TABLES {
            db.run(&["sql", &db.url, &format!("DROP TABLE {table}")]);
        }
        db
    }

    /// A new user of PostgreSQL, with only this privilege on the schema.
    pub(crate) fn new_role(&self, privilege: &str) -> Role {
        // The password "dummy", hashed once. The usual 4,096 rounds would be most of a debug build's time to log in.
        const VERIFIER: &str = "SCRAM-SHA-256$1:c2FsdA==$Jyzo2wXUVcJutaG0McRaacOUTotvk7MBAJhgp9+fDT8=:\
                                QfYJuMDzv+pYWsDVgtjZ7rnaxW9eFv5toWvWOTbFHZg=";
        let name = format!("role_{:016x}", fastrand::u64(..));
        self.sql(&format!(
            "CREATE ROLE {name} LOGIN PASSWORD '{VERIFIER}';
             REVOKE CREATE ON SCHEMA public FROM PUBLIC; GRANT {privilege} ON SCHEMA public TO {name}"
        ));
        Role { url: format!("postgres://{name}:dummy@{}", self.url.rsplit_once('@').unwrap().1), name }
    }

    pub(crate) fn server(&self) -> &Sandbox {
        self.server.as_ref().expect("this database is a stand-in")
    }

    pub(crate) fn run(&self, args: &[&str]) -> Outcome {
        self.scratch.run(args)
    }

    /// Runs statements, and gives the last result without its header.
    #[track_caller]
    pub(crate) fn sql(&self, statements: &str) -> String {
        let printed = self.run(&["sql", &self.url, statements]).succeeds().stdout;
        printed.split_once('\n').map_or(String::new(), |(_, rows)| rows.to_owned())
    }

    /// Makes `bw_t`. `STRING(n)` stands for the database's type for any `n` characters of ASCII or fewer of others.
    #[track_caller]
    pub(crate) fn create(&self, columns: &str) -> &Db {
        let string = if self.kind == Kind::Netezza { "NVARCHAR(" } else { "VARCHAR(" };
        self.sql(&format!("CREATE TABLE bw_t ({})", columns.replace("STRING(", string)));
        self
    }

    /// Makes `bw_t` with a number and a short string.
    #[track_caller]
    pub(crate) fn create_simple(&self) -> &Db {
        self.create("id INT, s STRING(20)")
    }

    /// The rows of `bw_t` as CSV, by their first column.
    #[track_caller]
    pub(crate) fn rows(&self) -> String {
        self.sql("SELECT * FROM bw_t ORDER BY 1")
    }

    pub(crate) fn load_args<'a>(&'a self, file: &'a str, options: &[&'a str]) -> Vec<&'a str> {
        [&["load", file, "--to", &self.url, "--table", "bw_t", "--json"], options].concat()
    }

    /// Loads `in.csv`, with this content, into `bw_t`.
    pub(crate) fn load(&self, content: impl AsRef<[u8]>, options: &[&str]) -> Outcome {
        self.scratch.write("in.csv", content);
        self.run(&self.load_args("in.csv", options))
    }

    /// The name of `bw_t`'s ledger.
    pub(crate) fn ledger(&self) -> &str {
        if self.kind == Kind::Netezza { "bulkwire_loads_bw_t" } else { "bulkwire_loads" }
    }

    /// The names of the tables, in lower case and sorted.
    pub(crate) fn tables(&self) -> Vec<String> {
        let names = self.sql(self.kind.list_tables());
        let is_ours = |name: &&str| name.starts_with("bw_") || name.starts_with("bulkwire_");
        let mut names: Vec<_> = names.to_lowercase().lines().filter(is_ours).map(str::to_owned).collect();
        names.sort();
        names
    }
}
